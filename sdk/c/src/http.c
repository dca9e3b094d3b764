// The part of the HTTP client that works the same with the real host and the fake one.

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "internal.h"

#define REDIRECT_LIMIT 5

static bool starts_with_any_case(const char *text, const char *prefix) {
  for (; *prefix; text++, prefix++) {
    if (tolower((unsigned char)*text) != tolower((unsigned char)*prefix)) return false;
  }
  return true;
}

const char *fm_header_get(const fm_header *headers, const char *name) {
  for (const fm_header *header = headers; header && header->name; header++) {
    if (strlen(header->name) == strlen(name) && starts_with_any_case(header->name, name)) {
      return header->value;
    }
  }
  return NULL;
}

const char *fm_url_escape(const char *text) {
  char *escaped = fm_allocate(strlen(text) + 1, 3);
  char *out = escaped;
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    if (*at < 0x80 && (isalnum(*at) || strchr("-_.~", *at))) *out++ = (char)*at;
    else out += snprintf(out, 4, "%%%02X", *at);
  }
  return escaped;
}

fm_http_response fm_http_failure(const char *error) {
  return (fm_http_response){.error = error, .headers = fm_allocate(1, sizeof(fm_header)), .body = ""};
}

static bool parse_url(const char *text, fm_url *url) {
  url->is_https = starts_with_any_case(text, "https://");
  if (!url->is_https && !starts_with_any_case(text, "http://")) return false;
  const char *authority = strstr(text, "//") + 2;
  const char *path = authority + strcspn(authority, "/?#");
  url->authority = fm_copy(authority, (size_t)(path - authority));
  url->path_with_query = fm_format("%s%.*s", *path == '/' ? "" : "/", (int)strcspn(path, "#"), path);
  return *url->authority;
}

static const char *origin_of(fm_url url) {
  return fm_format("%s://%s", url.is_https ? "https" : "http", url.authority);
}

// Returns the URL that a `Location` header names.
static const char *resolve(fm_url base, const char *location) {
  if (location[strcspn(location, ":/?#")] == ':') return location;
  if (strncmp(location, "//", 2) == 0) return fm_format("%s:%s", base.is_https ? "https" : "http", location);
  const char *path = base.path_with_query;
  size_t kept = *location == '/' ? 0 : strcspn(path, "?");
  while (*location != '?' && kept && path[kept - 1] != '/') kept--;
  return fm_format("%s%.*s%s", origin_of(base), (int)kept, path, location);
}

static bool is_redirect(int status) {
  return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

fm_http_response fm_http(fm_http_request request) {
  if (!request.method) request.method = "GET";
  if (request.body && !request.body_size) request.body_size = strlen(request.body);
  const char *origin = NULL;
  for (int redirects = 0; redirects <= REDIRECT_LIMIT; redirects++) {
    fm_url url;
    if (!request.url || !parse_url(request.url, &url)) {
      return fm_http_failure("a URL must start with http:// or https://, and name a host");
    }
    // The headers and the body may hold a credential that was meant for the first host.
    if (origin && strcmp(origin, origin_of(url)) != 0) {
      request = (fm_http_request){.method = request.method, .url = request.url};
    }
    origin = origin_of(url);

    fm_http_response response = fm_send(request, url);
    const char *location = fm_header_get(response.headers, "location");
    if (strcmp(request.method, "GET") != 0 || !is_redirect(response.status) || !location) return response;
    request.url = resolve(url, location);
  }
  return fm_http_failure("there are too many redirects");
}
