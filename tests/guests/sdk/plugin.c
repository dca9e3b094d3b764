// Uses every role and every feature of the SDK. plugin.py and plugin.ts do the same.

#include "folkmoot.h"

static fm_result echo(const fm_call *call) {
  const char *text = fm_json_string(fm_json_get(call->arguments, "text"), "");
  if (!*text) return fm_fail("no text");
  return fm_ok(FM_JSON({"text":%s,"caller":%s,"user":%s,"session":%s,"keyed":%s,"settings":%s,"shared":%s}),
               fm_json_quote(text), fm_json_quote(call->caller),
               fm_json_quote(call->user), fm_json_quote(call->session),
               *call->idempotency_key ? "true" : "false", fm_settings(), fm_get_shared("note"));
}

const fm_tool fm_tools[] = {
    {"echo", "Says who called.",
     FM_JSON({"type": "object", "properties": {"text": {"type": "string"}}}), echo},
    {0},
};

fm_choice fm_select(const fm_selection *selection) {
  fm_message last = fm_message_at(selection->chat, fm_message_count(selection->chat) - 1);
  const char *reason = fm_format("after %s", last.source);
  if (last.turn == 0) {
    return fm_speaker(selection->candidates[selection->candidate_count - 1], reason);
  }
  if (last.turn == 1) {
    fm_request request = {.instructions = "Give a number.", .prompt = "Who is next?"};
    fm_result reply = fm_selection_ask(selection, request);
    if (reply.failed) return (fm_choice){.kind = FM_FAILED, .reason = reply.text};
    const fm_member *member = &fm_members(selection->chat)[fm_json_integer(reply.text, 0)];
    return (fm_choice){FM_NARROW, &member->name, 1, reason};
  }
  return (fm_choice){.kind = FM_END, .reason = reason};
}

fm_result fm_take_turn(const fm_turn *turn) {
  if (fm_json_bool(fm_get_state(turn->chat, "spoke"), false)) return fm_fail("once is enough");
  fm_set_state(turn->chat, "spoke", "true");
  fm_set_shared("note", "[1]");
  fm_log(FM_INFO, "%s/%s: %s has %s", fm_user(turn->chat), fm_session(turn->chat), turn->name,
         turn->tools[0].name);
  fm_result refused = fm_call_tool(turn, "echo", FM_JSON({"text": ""}));
  if (refused.failed) fm_log(FM_WARN, "%s", refused.text);
  const char *exchange[] = {"a", "b", NULL};
  fm_result answer = fm_ask(turn, (fm_request){.exchange = exchange, .prompt = "c", .tools = true});
  return fm_call_tool(turn, "echo", fm_format(FM_JSON({"text": %s}), fm_json_quote(answer.text)));
}
