// Declarations that only the SDK's own files use.

#ifndef FOLKMOOT_INTERNAL_H
#define FOLKMOOT_INTERNAL_H

#include "folkmoot.h"

// Allocates zeroed memory that lasts as long as the program. Aborts if memory has run out.
void *fm_allocate(size_t count, size_t size);
// Copies the bytes, and adds a zero byte after them.
char *fm_copy(const void *bytes, size_t length);
fm_result fm_run_tool(const fm_tool *tools, const char *name, const fm_call *call);
// component/host.c defines this for the real host, and testing/host.c for the fake one.
void fm_write_log(fm_level level, const char *text);

#endif
