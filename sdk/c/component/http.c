// Sends one request through wasi:http. The host allows only a few handles, so each is dropped, a
// child before its parent.

#include <stdlib.h>
#include <string.h>

#include "host.h"

#define HTTP(name) wasi_http_types_##name
#define STREAMS(name) wasi_io_streams_##name

#define WRITE_SIZE 4096 // The most that WASI takes in one blocking write.
#define READ_SIZE (1 << 20)

static const char *error_text(HTTP(error_code_t) *code) {
  switch (code->tag) {
  case WASI_HTTP_TYPES_ERROR_CODE_HTTP_REQUEST_DENIED: return "the request was denied";
  case WASI_HTTP_TYPES_ERROR_CODE_HTTP_REQUEST_URI_INVALID: return "the URL is malformed";
  case WASI_HTTP_TYPES_ERROR_CODE_HTTP_REQUEST_BODY_SIZE: return "the request's body is too large";
  case WASI_HTTP_TYPES_ERROR_CODE_INTERNAL_ERROR:
    if (!code->val.internal_error.is_some) return "the request failed";
    return fm_format("the request failed: %s", fm_from_wit(&code->val.internal_error.val));
  default: return fm_format("the request failed with wasi:http's error code %d", code->tag);
  }
}

// Returns an error, or NULL.
static const char *append_headers(HTTP(borrow_fields_t) fields, const fm_header *headers) {
  for (const fm_header *header = headers; header && header->name; header++) {
    guest_string_t name;
    guest_string_set(&name, header->name);
    HTTP(field_value_t) value = {(uint8_t *)header->value, header->value ? strlen(header->value) : 0};
    HTTP(header_error_t) error;
    if (HTTP(method_fields_append)(fields, &name, &value, &error)) continue;
    // The host sets the headers that WASI forbids, such as Connection.
    if (error.tag != WASI_HTTP_TYPES_HEADER_ERROR_FORBIDDEN) {
      return fm_format("the header %s is malformed", fm_json_quote(header->name));
    }
  }
  return NULL;
}

static bool set_target(HTTP(borrow_outgoing_request_t) request, const char *method_name, fm_url url) {
  HTTP(method_t) method = {.tag = WASI_HTTP_TYPES_METHOD_OTHER};
  guest_string_set(&method.val.other, method_name);
  HTTP(scheme_t) scheme = {.tag = url.is_https ? WASI_HTTP_TYPES_SCHEME_HTTPS : WASI_HTTP_TYPES_SCHEME_HTTP};
  guest_string_t authority, path;
  guest_string_set(&authority, url.authority);
  guest_string_set(&path, url.path_with_query);
  return HTTP(method_outgoing_request_set_method)(request, &method) &&
         HTTP(method_outgoing_request_set_scheme)(request, &scheme) &&
         HTTP(method_outgoing_request_set_authority)(request, &authority) &&
         HTTP(method_outgoing_request_set_path_with_query)(request, &path);
}

// Errors are ignored. A refused request closes its body, and the response says why.
static void write_body(HTTP(own_outgoing_body_t) body, const uint8_t *bytes, size_t size) {
  HTTP(own_output_stream_t) stream;
  if (!HTTP(method_outgoing_body_write)(HTTP(borrow_outgoing_body)(body), &stream)) abort();
  for (size_t at = 0; at < size; at += WRITE_SIZE) {
    guest_list_u8_t chunk = {(uint8_t *)bytes + at, size - at < WRITE_SIZE ? size - at : WRITE_SIZE};
    STREAMS(stream_error_t) error;
    if (!STREAMS(method_output_stream_blocking_write_and_flush)(STREAMS(borrow_output_stream)(stream), &chunk, &error)) {
      break;
    }
  }
  STREAMS(output_stream_drop_own)(stream);
  HTTP(error_code_t) error;
  HTTP(static_outgoing_body_finish)(body, NULL, &error);
}

static const fm_header *read_headers(HTTP(borrow_incoming_response_t) response) {
  HTTP(own_fields_t) fields = HTTP(method_incoming_response_headers)(response);
  HTTP(list_tuple2_field_name_field_value_t) entries;
  HTTP(method_fields_entries)(HTTP(borrow_fields)(fields), &entries);
  fm_header *headers = fm_allocate(entries.len + 1, sizeof *headers);
  for (size_t index = 0; index < entries.len; index++) {
    headers[index].name = fm_copy(entries.ptr[index].f0.ptr, entries.ptr[index].f0.len);
    headers[index].value = fm_copy(entries.ptr[index].f1.ptr, entries.ptr[index].f1.len);
  }
  HTTP(list_tuple2_field_name_field_value_free)(&entries);
  HTTP(fields_drop_own)(fields);
  return headers;
}

static fm_http_response read_body(STREAMS(borrow_input_stream_t) stream) {
  size_t size = 0, capacity = 1;
  char *bytes = malloc(capacity);
  guest_list_u8_t chunk;
  STREAMS(stream_error_t) error;
  while (bytes && STREAMS(method_input_stream_blocking_read)(stream, READ_SIZE, &chunk, &error)) {
    if (size + chunk.len >= capacity) {
      capacity = size + size / 2 + chunk.len + 1;
      bytes = realloc(bytes, capacity);
    }
    if (bytes) memcpy(bytes + size, chunk.ptr, chunk.len);
    size += chunk.len;
    guest_list_u8_free(&chunk);
  }
  if (!bytes) abort();
  if (error.tag != WASI_IO_STREAMS_STREAM_ERROR_CLOSED) return fm_http_failure("the response was cut short");
  bytes[size] = '\0';
  return (fm_http_response){.body = bytes, .body_size = size};
}

static fm_http_response read_response(HTTP(borrow_incoming_response_t) incoming) {
  HTTP(own_incoming_body_t) body;
  HTTP(own_input_stream_t) stream;
  if (!HTTP(method_incoming_response_consume)(incoming, &body)) abort();
  if (!HTTP(method_incoming_body_stream)(HTTP(borrow_incoming_body)(body), &stream)) abort();
  fm_http_response response = read_body(STREAMS(borrow_input_stream)(stream));
  STREAMS(input_stream_drop_own)(stream);
  HTTP(incoming_body_drop_own)(body);
  if (response.error) return response;
  response.status = HTTP(method_incoming_response_status)(incoming);
  response.headers = read_headers(incoming);
  return response;
}

static fm_http_response await_response(HTTP(borrow_future_incoming_response_t) pending) {
  HTTP(own_pollable_t) pollable = HTTP(method_future_incoming_response_subscribe)(pending);
  wasi_io_poll_method_pollable_block(wasi_io_poll_borrow_pollable(pollable));
  wasi_io_poll_pollable_drop_own(pollable);
  HTTP(result_result_own_incoming_response_error_code_void_t) result;
  if (!HTTP(method_future_incoming_response_get)(pending, &result) || result.is_err) abort();
  if (result.val.ok.is_err) return fm_http_failure(error_text(&result.val.ok.val.err));
  fm_http_response response = read_response(HTTP(borrow_incoming_response)(result.val.ok.val.ok));
  HTTP(incoming_response_drop_own)(result.val.ok.val.ok);
  return response;
}

fm_http_response fm_send(fm_http_request request, fm_url url) {
  HTTP(own_fields_t) fields = HTTP(constructor_fields)();
  const char *header_error = append_headers(HTTP(borrow_fields)(fields), request.headers);
  if (header_error) {
    HTTP(fields_drop_own)(fields);
    return fm_http_failure(header_error);
  }
  HTTP(own_outgoing_request_t) outgoing = HTTP(constructor_outgoing_request)(fields);
  if (!set_target(HTTP(borrow_outgoing_request)(outgoing), request.method, url)) {
    HTTP(outgoing_request_drop_own)(outgoing);
    return fm_http_failure("the method or the URL is malformed");
  }

  HTTP(own_outgoing_body_t) body;
  if (!HTTP(method_outgoing_request_body)(HTTP(borrow_outgoing_request)(outgoing), &body)) abort();
  HTTP(own_future_incoming_response_t) pending;
  HTTP(error_code_t) error;
  if (!wasi_http_outgoing_handler_handle(outgoing, NULL, &pending, &error)) {
    HTTP(outgoing_body_drop_own)(body);
    return fm_http_failure(error_text(&error));
  }
  write_body(body, request.body, request.body_size);
  fm_http_response response = await_response(HTTP(borrow_future_incoming_response)(pending));
  HTTP(future_incoming_response_drop_own)(pending);
  return response;
}
