// Converts between the SDK's types and those of guest.h, which `folkmoot plugin build` generates.

#ifndef FOLKMOOT_HOST_H
#define FOLKMOOT_HOST_H

#include "../src/internal.h"
#include "guest.h"

#define HOST(name) folkmoot_plugin_host_##name

struct fm_chat {
  HOST(borrow_chat_t) handle;
};

fm_chat *fm_chat_of(HOST(own_chat_t) chat);
// Copies the text, since the bindings free what a plugin returns. NULL becomes the empty string.
guest_string_t fm_to_wit(const char *text);
// Returns a copy that ends in a zero byte, and frees the original.
const char *fm_from_wit(guest_string_t *text);
// Copies the text and the images, since the bindings free what a plugin returns.
HOST(list_part_t) fm_parts_of(const char *text, fm_images images);
// Copies the texts, for the same reason.
guest_list_string_t fm_texts_to_wit(const char *const *texts, size_t count);
// Returns copies of the texts, ending in NULL.
const char *const *fm_texts_from_wit(guest_list_string_t *texts);
// Converts what a host function returned, and frees it.
fm_result fm_result_of(bool is_ok, HOST(list_part_t) *parts, guest_string_t *error);
// Builds the request on the host. The call that sends the request takes ownership of the handle.
HOST(own_model_request_t) fm_request_to_wit(fm_request request);

#endif
