// Exports `fm_select`.

#include <stdlib.h>

#include "host.h"

#define EXPORT(name) exports_folkmoot_plugin_selector_##name

static guest_list_string_t names_of(fm_choice choice) {
  guest_list_string_t names = {calloc(choice.name_count + 1, sizeof *names.ptr), choice.name_count};
  if (!names.ptr) abort();
  for (size_t index = 0; index < names.len; index++) {
    names.ptr[index] = fm_to_wit(choice.names[index]);
  }
  return names;
}

bool EXPORT(select)(EXPORT(own_selection_t) own, EXPORT(choice_t) *answer, guest_string_t *error) {
  HOST(borrow_selection_t) handle = HOST(borrow_selection)(own);
  guest_list_string_t list;
  HOST(method_selection_candidates)(handle, &list);
  const char **candidates = fm_allocate(list.len + 1, sizeof *candidates);
  for (size_t index = 0; index < list.len; index++) {
    candidates[index] = fm_from_wit(&list.ptr[index]);
  }
  fm_chat *chat = fm_chat_of(HOST(method_selection_get_chat)(handle));
  fm_selection selection = {chat, candidates, list.len};

  fm_choice choice = fm_select(&selection);
  guest_string_t reason = fm_to_wit(choice.reason);
  switch (choice.kind) {
  case FM_DEFER: answer->tag = FOLKMOOT_PLUGIN_TYPES_CHOICE_DEFER; break;
  case FM_END: answer->tag = FOLKMOOT_PLUGIN_TYPES_CHOICE_END; break;
  case FM_SPEAK:
    answer->tag = FOLKMOOT_PLUGIN_TYPES_CHOICE_SPEAK;
    answer->val.speak = names_of(choice);
    break;
  case FM_NARROW:
    answer->tag = FOLKMOOT_PLUGIN_TYPES_CHOICE_NARROW;
    answer->val.narrow = names_of(choice);
    break;
  default: *error = reason; return false;
  }
  if (choice.reason) HOST(method_selection_explain)(handle, &reason);
  return true;
}
