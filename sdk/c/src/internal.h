// Shared by the SDK's own files.

#ifndef FOLKMOOT_INTERNAL_H
#define FOLKMOOT_INTERNAL_H

#include "folkmoot.h"

// Zeroed memory that lasts as long as the program. Aborts if there is none.
void *fm_allocate(size_t count, size_t size);
// A copy with a zero byte after it.
char *fm_copy(const void *bytes, size_t length);
fm_result fm_run_tool(const fm_tool *tools, const char *name, const fm_call *call);
// The real host defines this, or a test's.
void fm_write_log(fm_level level, const char *text);

#endif
