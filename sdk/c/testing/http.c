// Scripted HTTP responses for native tests.

#include <string.h>

#include "../src/internal.h"
#include "folkmoot_testing.h"

typedef struct scripted {
  const char *url;
  fm_http_response response;
  struct scripted *earlier;
} scripted;

typedef struct sent {
  fm_http_request request;
  struct sent *next;
} sent;

static scripted *latest_response;
static sent *first_request;

static const fm_header *copy_headers(const fm_header *headers) {
  size_t count = 0;
  while (headers && headers[count].name) count++;
  fm_header *copies = fm_allocate(count + 1, sizeof *copies);
  for (size_t index = 0; index < count; index++) {
    copies[index] = (fm_header){fm_copy_text(headers[index].name), fm_copy_text(headers[index].value)};
  }
  return copies;
}

void fm_test_respond(const char *url, fm_http_response response) {
  if (!response.status && !response.error) response.status = 200;
  if (response.body && !response.body_size) response.body_size = strlen(response.body);
  response.error = fm_copy_text(response.error);
  response.headers = copy_headers(response.headers);
  response.body = fm_copy(response.body, response.body_size);
  scripted *entry = fm_allocate(1, sizeof *entry);
  *entry = (scripted){fm_copy_text(url), response, latest_response};
  latest_response = entry;
}

fm_http_request fm_test_http_request_at(size_t index) {
  sent *entry = first_request;
  while (entry && index--) entry = entry->next;
  return entry ? entry->request : (fm_http_request){0};
}

fm_http_response fm_send(fm_http_request request, fm_url url) {
  (void)url;
  sent **end = &first_request;
  while (*end) end = &(*end)->next;
  *end = fm_allocate(1, sizeof **end);
  (*end)->request = (fm_http_request){fm_copy_text(request.method), fm_copy_text(request.url),
                                      copy_headers(request.headers),
                                      fm_copy(request.body, request.body_size), request.body_size};

  for (scripted *entry = latest_response; entry; entry = entry->earlier) {
    if (strcmp(entry->url, request.url) == 0) return entry->response;
  }
  return fm_http_failure(fm_format("%s has no scripted response\nhint: add one with fm_test_respond", request.url));
}
