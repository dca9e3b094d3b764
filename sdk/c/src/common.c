// The parts of the SDK that work the same with the real host and the fake one.

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

// The header of an allocation.
typedef union block {
  union block *previous;
  max_align_t alignment;
} block;

// This list keeps every block reachable, so that a leak checker reports only the plugin's own leaks.
static block *volatile latest;

void *fm_allocate(size_t count, size_t size) {
  if (size && count > (SIZE_MAX - sizeof(block)) / size) abort();
  block *header = calloc(1, sizeof(block) + count * size);
  if (!header) abort();
  header->previous = latest;
  latest = header;
  return header + 1;
}

char *fm_copy(const void *bytes, size_t length) {
  char *copy = fm_allocate(length + 1, 1);
  if (length) memcpy(copy, bytes, length);
  return copy;
}

const char *fm_copy_text(const char *text) { return text ? fm_copy(text, strlen(text)) : NULL; }

fm_images fm_append_image(fm_images images, fm_image image) {
  fm_image *items = fm_allocate(images.count + 1, sizeof *items);
  if (images.count) memcpy(items, images.items, images.count * sizeof *items);
  items[images.count] =
      (fm_image){fm_copy_text(image.media_type), fm_copy(image.data, image.size), image.size};
  return (fm_images){items, images.count + 1};
}

static const char *format_list(const char *format, va_list values) {
  va_list copy;
  va_copy(copy, values);
  int length = vsnprintf(NULL, 0, format, copy);
  va_end(copy);
  if (length < 0) abort();
  char *text = fm_allocate((size_t)length + 1, 1);
  vsnprintf(text, (size_t)length + 1, format, values);
  return text;
}

// Declares `text`, and formats the variadic arguments of the enclosing function into it.
#define FORMAT(text, format)                                                                       \
  va_list values;                                                                                  \
  va_start(values, format);                                                                        \
  const char *text = format_list(format, values);                                                  \
  va_end(values)

const char *fm_format(const char *format, ...) {
  FORMAT(text, format);
  return text;
}

fm_result fm_ok(const char *format, ...) {
  FORMAT(text, format);
  return (fm_result){.text = text};
}

fm_result fm_fail(const char *format, ...) {
  FORMAT(text, format);
  return (fm_result){.text = text, .failed = true};
}

fm_result fm_with_image(fm_result result, fm_image image) {
  result.images = fm_append_image(result.images, image);
  return result;
}

void fm_log(fm_level level, const char *format, ...) {
  FORMAT(text, format);
  fm_write_log(level, text);
}

fm_choice fm_speaker(const char *name, const char *reason) {
  const char **names = fm_allocate(1, sizeof *names);
  names[0] = fm_format("%s", name);
  return (fm_choice){FM_SPEAK, names, 1, reason};
}

fm_verdict fm_rewrite(const fm_moment *moment, size_t index, const char *text) {
  if (index >= moment->text_count) {
    const char *error = fm_format("there is no text %zu among %zu", index, moment->text_count);
    return (fm_verdict){.kind = FM_HOOK_FAILED, .text = error};
  }
  const char **texts = fm_allocate(moment->text_count, sizeof *texts);
  memcpy(texts, moment->texts, moment->text_count * sizeof *texts);
  texts[index] = fm_copy_text(text);
  return (fm_verdict){.kind = FM_REWRITE, .texts = texts};
}

fm_result fm_run_tool(const fm_tool *tools, const char *name, const fm_call *call) {
  for (const fm_tool *tool = tools; tool->name; tool++) {
    if (strcmp(tool->name, name) == 0 && tool->run) return tool->run(call);
  }
  return fm_fail("There is no tool `%s`.", name);
}
