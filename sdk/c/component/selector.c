// Exports `fm_select`, and lets it call the selector's model.

#include "host.h"

#define EXPORT(name) exports_folkmoot_plugin_selector_##name

// An instance makes only one choice, so the handle can live here and not in the public struct.
static HOST(borrow_selection_t) current_selection;

fm_result fm_selection_ask(const fm_selection *selection, fm_request request) {
  (void)selection;
  HOST(list_part_t) parts;
  guest_string_t error;
  bool is_ok = HOST(method_selection_ask)(current_selection, fm_request_to_wit(request), &parts, &error);
  return fm_result_of(is_ok, &parts, &error);
}

bool EXPORT(select)(EXPORT(own_selection_t) handle, EXPORT(choice_t) *result, guest_string_t *error) {
  current_selection = HOST(borrow_selection)(handle);
  guest_list_string_t list;
  HOST(method_selection_candidates)(current_selection, &list);
  fm_chat *chat = fm_chat_of(HOST(method_selection_get_chat)(current_selection));
  fm_selection selection = {chat, fm_texts_from_wit(&list), list.len};

  fm_choice choice = fm_select(&selection);
  guest_string_t reason = fm_to_wit(choice.reason);
  switch (choice.kind) {
  case FM_DEFER: result->tag = FOLKMOOT_PLUGIN_TYPES_CHOICE_DEFER; break;
  case FM_END: result->tag = FOLKMOOT_PLUGIN_TYPES_CHOICE_END; break;
  case FM_SPEAK:
    result->tag = FOLKMOOT_PLUGIN_TYPES_CHOICE_SPEAK;
    result->val.speak = fm_texts_to_wit(choice.names, choice.name_count);
    break;
  case FM_NARROW:
    result->tag = FOLKMOOT_PLUGIN_TYPES_CHOICE_NARROW;
    result->val.narrow = fm_texts_to_wit(choice.names, choice.name_count);
    break;
  default: *error = reason; return false;
  }
  if (choice.reason) HOST(method_selection_explain)(current_selection, &reason);
  return true;
}
