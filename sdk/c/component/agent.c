// Exports `fm_take_turn`, and gives it its model and tools.

#include "host.h"

#define EXPORT(name) exports_folkmoot_plugin_agent_##name

// An instance takes one turn, so the public struct need not carry this.
static HOST(borrow_turn_t) current;

static fm_result result_of(bool is_ok, HOST(list_part_t) *parts, guest_string_t *error) {
  return (fm_result){is_ok ? fm_text_of(parts) : fm_from_wit(error), !is_ok};
}

static void add(HOST(borrow_model_request_t) request, bool is_models, const char *text) {
  HOST(list_part_t) parts = {fm_part_of(text), 1};
  if (is_models) HOST(method_model_request_add_assistant)(request, &parts);
  else HOST(method_model_request_add_user)(request, &parts);
  HOST(list_part_free)(&parts);
}

fm_result fm_ask(const fm_turn *turn, fm_request request) {
  HOST(own_model_request_t) own = HOST(constructor_model_request)();
  HOST(borrow_model_request_t) built = HOST(borrow_model_request)(own);
  guest_string_t instructions, error;
  guest_string_set(&instructions, request.instructions ? request.instructions : turn->instructions);
  if (instructions.len) HOST(method_model_request_set_instructions)(built, &instructions);
  if (!request.no_transcript) HOST(method_model_request_add_transcript)(built);
  for (size_t index = 0; request.exchange && request.exchange[index]; index++) {
    add(built, index % 2, request.exchange[index]);
  }
  if (request.prompt) add(built, false, request.prompt);
  if (request.tools) HOST(method_model_request_offer_tools)(built);

  HOST(list_part_t) parts;
  return result_of(HOST(method_turn_ask)(current, own, &parts, &error), &parts, &error);
}

fm_result fm_call_tool(const fm_turn *turn, const char *name, fm_json arguments) {
  (void)turn;
  guest_string_t tool, json, error;
  guest_string_set(&tool, name);
  guest_string_set(&json, arguments ? arguments : "{}");
  HOST(list_part_t) parts;
  bool is_ok = HOST(method_turn_call_tool)(current, &tool, &json, &parts, &error);
  return result_of(is_ok, &parts, &error);
}

static const fm_tool *own_tools(void) {
  HOST(list_tool_definition_t) list;
  HOST(method_turn_tools)(current, &list);
  fm_tool *tools = fm_allocate(list.len + 1, sizeof *tools);
  for (size_t index = 0; index < list.len; index++) {
    tools[index].name = fm_from_wit(&list.ptr[index].name);
    tools[index].description = fm_from_wit(&list.ptr[index].description);
    tools[index].parameters = fm_from_wit(&list.ptr[index].parameters);
  }
  return tools;
}

bool EXPORT(take_turn)(EXPORT(own_turn_t) own, EXPORT(list_part_t) *parts, guest_string_t *error) {
  current = HOST(borrow_turn)(own);
  guest_string_t name, instructions;
  HOST(method_turn_name)(current, &name);
  HOST(method_turn_instructions)(current, &instructions);
  fm_chat *chat = fm_chat_of(HOST(method_turn_get_chat)(current));
  fm_turn turn = {chat, fm_from_wit(&name), fm_from_wit(&instructions), own_tools()};

  fm_result result = fm_take_turn(&turn);
  if (result.failed) *error = fm_to_wit(result.text);
  else *parts = (EXPORT(list_part_t)){fm_part_of(result.text), 1};
  return !result.failed;
}
