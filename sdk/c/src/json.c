// Reads JSON directly from its text, without building a tree. The host's JSON is always valid. On
// invalid JSON the results are unspecified, but nothing reads past the zero byte.

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static const char *skip_space(const char *at) { return at ? at + strspn(at, " \t\r\n") : ""; }

static const char *skip_string(const char *at) {
  for (at++; *at && *at != '"'; at++) {
    if (*at == '\\' && at[1]) at++;
  }
  return *at ? at + 1 : at;
}

static const char *skip_value(const char *at) {
  if (*at == '"') return skip_string(at);
  if (*at != '{' && *at != '[') return at + strcspn(at, ",]} \t\r\n");
  size_t depth = 0;
  do {
    if (*at == '{' || *at == '[') depth++;
    if (*at == '}' || *at == ']') depth--;
    at = *at == '"' ? skip_string(at) : at + 1;
  } while (*at && depth);
  return at;
}

// Copies one value out of the text around it, so that it can be printed or stored as state.
static fm_json copy_value(const char *at) {
  size_t length = (size_t)(skip_value(at) - at);
  return length ? fm_copy(at, length) : NULL;
}

fm_json fm_json_get(fm_json object, const char *key) {
  const char *at = skip_space(object);
  if (*at != '{') return NULL;
  do {
    const char *name = skip_space(at + 1);
    if (*name != '"') return NULL;
    at = skip_space(skip_string(name));
    if (*at != ':') return NULL;
    at = skip_space(at + 1);
    if (strcmp(fm_json_string(name, ""), key) == 0) return copy_value(at);
    at = skip_space(skip_value(at));
  } while (*at == ',');
  return NULL;
}

fm_json fm_json_at(fm_json array, size_t index) {
  const char *at = skip_space(array);
  if (*at != '[') return NULL;
  do {
    at = skip_space(at + 1);
    if (index-- == 0) return copy_value(at);
    at = skip_space(skip_value(at));
  } while (*at == ',');
  return NULL;
}

// Returns the UTF-16 code unit of a `\u` escape, or -1 if there is no such escape here.
static long code_unit(const char *at) {
  if (at[0] != '\\' || at[1] != 'u') return -1;
  char digits[5] = {0};
  for (int index = 0; index < 4; index++) {
    if (!isxdigit((unsigned char)at[2 + index])) return -1;
    digits[index] = at[2 + index];
  }
  return strtol(digits, NULL, 16);
}

static char *put_utf8(char *out, long code) {
  static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
  int continuations = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *out++ = (char)(leads[continuations] | (code >> (6 * continuations)));
  while (continuations--) *out++ = (char)(0x80 | ((code >> (6 * continuations)) & 0x3f));
  return out;
}

const char *fm_json_string(fm_json value, const char *otherwise) {
  static const char letters[] = "bfnrt";
  static const char controls[] = "\b\f\n\r\t";
  const char *at = skip_space(value);
  if (*at != '"') return otherwise;
  char *text = fm_allocate((size_t)(skip_string(at) - at), 1);
  char *out = text;
  for (at++; *at && *at != '"';) {
    long code = code_unit(at);
    if (code >= 0) {
      at += 6;
      long low = code_unit(at);
      if (code >= 0xd800 && code <= 0xdbff && low >= 0xdc00 && low <= 0xdfff) {
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
        at += 6;
      }
      // A zero would end the string early, and a lone surrogate is not valid UTF-8.
      out = put_utf8(out, code == 0 || (code >= 0xd800 && code <= 0xdfff) ? 0xfffd : code);
    } else if (*at == '\\' && at[1]) {
      const char *letter = strchr(letters, at[1]);
      *out++ = letter ? controls[letter - letters] : at[1];
      at += 2;
    } else {
      *out++ = *at++;
    }
  }
  return text;
}

static bool is_number(const char *at) { return isdigit((unsigned char)at[*at == '-']); }

double fm_json_number(fm_json value, double otherwise) {
  const char *at = skip_space(value);
  return is_number(at) ? strtod(at, NULL) : otherwise;
}

int64_t fm_json_integer(fm_json value, int64_t otherwise) {
  const char *at = skip_space(value);
  if (!is_number(at)) return otherwise;
  char *end;
  errno = 0;
  long long whole = strtoll(at, &end, 10);
  if (end == skip_value(at)) return errno ? otherwise : whole;
  // JSON Schema's `integer` also accepts numbers such as 2.0 and 1e3.
  double number = strtod(at, NULL);
  bool fits = number >= -0x1p63 && number < 0x1p63 && number == (double)(int64_t)number;
  return fits ? (int64_t)number : otherwise;
}

bool fm_json_bool(fm_json value, bool otherwise) {
  const char *at = skip_space(value);
  if (strncmp(at, "true", 4) == 0) return true;
  if (strncmp(at, "false", 5) == 0) return false;
  return otherwise;
}

fm_json fm_json_quote(const char *text) {
  if (!text) return "null";
  char *quoted = fm_allocate(strlen(text) + 1, 6);
  char *out = quoted;
  *out++ = '"';
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    if (*at < 0x20) {
      out += snprintf(out, 7, "\\u%04x", *at);
    } else {
      if (*at == '"' || *at == '\\') *out++ = '\\';
      *out++ = (char)*at;
    }
  }
  *out = '"';
  return quoted;
}
