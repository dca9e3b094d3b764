// Between the SDK's types and those of guest.h, which `folkmoot plugin build` makes from the WIT.

#ifndef FOLKMOOT_HOST_H
#define FOLKMOOT_HOST_H

#include "../src/internal.h"
#include "guest.h"

#define HOST(name) folkmoot_plugin_host_##name

struct fm_chat {
  HOST(borrow_chat_t) handle;
};

fm_chat *fm_chat_of(HOST(own_chat_t) chat);
// A copy, since the bindings free what a plugin returns. NULL is the empty string.
guest_string_t fm_to_wit(const char *text);
// Frees the string.
const char *fm_from_wit(guest_string_t *text);
// Frees the parts.
const char *fm_text_of(HOST(list_part_t) *parts);
// A list of one part.
folkmoot_plugin_types_part_t *fm_part_of(const char *text);

#endif
