// Declarations that only the SDK's own files use.

#ifndef FOLKMOOT_INTERNAL_H
#define FOLKMOOT_INTERNAL_H

#include "folkmoot.h"

// Allocates zeroed memory that lasts as long as the program. Aborts if memory has run out.
void *fm_allocate(size_t count, size_t size);
// Copies the bytes, and adds a zero byte after them.
char *fm_copy(const void *bytes, size_t length);
// Copies a string. NULL stays NULL.
const char *fm_copy_text(const char *text);
// Returns a longer list, with a copy of the image at its end.
fm_images fm_append_image(fm_images images, fm_image image);
fm_result fm_run_tool(const fm_tool *tools, const char *name, const fm_call *call);

// The parts of a URL that wasi:http takes.
typedef struct {
  bool is_https;
  const char *authority;
  const char *path_with_query;
} fm_url;

// Returns a response that has only this error.
fm_http_response fm_http_failure(const char *error);

// The files in component/ define these for the real host, and those in testing/ for the fake one.
void fm_write_log(fm_level level, const char *text);
// Sends a request whose method and body size are filled in, and follows no redirect.
fm_http_response fm_send(fm_http_request request, fm_url url);

#endif
