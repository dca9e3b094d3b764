// Exports `fm_tools`.

#include <stdlib.h>

#include "host.h"

#define EXPORT(name) exports_folkmoot_plugin_tools_##name

void EXPORT(definitions)(EXPORT(list_tool_definition_t) *list) {
  list->len = 0;
  while (fm_tools[list->len].name) list->len++;
  list->ptr = calloc(list->len + 1, sizeof *list->ptr);
  if (!list->ptr) abort();
  for (size_t index = 0; index < list->len; index++) {
    fm_tool tool = fm_tools[index];
    fm_json parameters = tool.parameters ? tool.parameters : FM_JSON({"type": "object", "properties": {}});
    list->ptr[index].name = fm_to_wit(tool.name);
    list->ptr[index].description = fm_to_wit(tool.description);
    list->ptr[index].parameters = fm_to_wit(parameters);
  }
}

bool EXPORT(run)(EXPORT(own_tool_call_t) owned, EXPORT(list_part_t) *parts, guest_string_t *error) {
  HOST(borrow_tool_call_t) handle = HOST(borrow_tool_call)(owned);
  guest_string_t name, arguments, caller, key, user, session;
  HOST(method_tool_call_name)(handle, &name);
  HOST(method_tool_call_arguments)(handle, &arguments);
  HOST(method_tool_call_caller)(handle, &caller);
  HOST(method_tool_call_idempotency_key)(handle, &key);
  fm_call call = {fm_from_wit(&arguments), fm_from_wit(&caller), fm_from_wit(&key), NULL, NULL};
  if (HOST(method_tool_call_user)(handle, &user)) call.user = fm_from_wit(&user);
  if (HOST(method_tool_call_session)(handle, &session)) call.session = fm_from_wit(&session);

  fm_result result = fm_run_tool(fm_tools, fm_from_wit(&name), &call);
  if (result.failed) {
    *error = fm_to_wit(result.text);
    return false;
  }
  HOST(list_part_t) content = fm_parts_of(result.text, result.images);
  *parts = (EXPORT(list_part_t)){content.ptr, content.len};
  return true;
}
