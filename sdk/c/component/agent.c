// Exports `fm_take_turn`, and lets it call the agent's model and tools.

#include "host.h"

#define EXPORT(name) exports_folkmoot_plugin_agent_##name

// An instance takes only one turn, so the handle can live here and not in the public struct.
static HOST(borrow_turn_t) current_turn;

fm_result fm_ask(const fm_turn *turn, fm_request request) {
  if (!request.instructions) request.instructions = turn->instructions;
  HOST(list_part_t) parts;
  guest_string_t error;
  bool is_ok = HOST(method_turn_ask)(current_turn, fm_request_to_wit(request), &parts, &error);
  return fm_result_of(is_ok, &parts, &error);
}

fm_result fm_call_tool(const fm_turn *turn, const char *name, fm_json arguments) {
  (void)turn;
  guest_string_t tool, json, error;
  guest_string_set(&tool, name);
  guest_string_set(&json, arguments ? arguments : "{}");
  HOST(list_part_t) parts;
  bool is_ok = HOST(method_turn_call_tool)(current_turn, &tool, &json, &parts, &error);
  return fm_result_of(is_ok, &parts, &error);
}

static const fm_tool *agent_tools(void) {
  HOST(list_tool_definition_t) list;
  HOST(method_turn_tools)(current_turn, &list);
  fm_tool *tools = fm_allocate(list.len + 1, sizeof *tools);
  for (size_t index = 0; index < list.len; index++) {
    tools[index].name = fm_from_wit(&list.ptr[index].name);
    tools[index].description = fm_from_wit(&list.ptr[index].description);
    tools[index].parameters = fm_from_wit(&list.ptr[index].parameters);
  }
  return tools;
}

bool EXPORT(take_turn)(EXPORT(own_turn_t) handle, EXPORT(list_part_t) *parts, guest_string_t *error) {
  current_turn = HOST(borrow_turn)(handle);
  guest_string_t name, instructions;
  HOST(method_turn_name)(current_turn, &name);
  HOST(method_turn_instructions)(current_turn, &instructions);
  fm_chat *chat = fm_chat_of(HOST(method_turn_get_chat)(current_turn));
  fm_turn turn = {chat, fm_from_wit(&name), fm_from_wit(&instructions), agent_tools()};

  fm_result result = fm_take_turn(&turn);
  if (result.failed) {
    *error = fm_to_wit(result.text);
    return false;
  }
  HOST(list_part_t) content = fm_parts_of(result.text, result.images);
  *parts = (EXPORT(list_part_t)){content.ptr, content.len};
  return true;
}
