// The plugin that ../README.md specifies.

#include <string.h>

#include "folkmoot.h"

static const char *argument(const fm_call *call, const char *name) {
  return fm_json_string(fm_json_get(call->arguments, name), "");
}

static fm_result echo(const fm_call *call) {
  const char *text = argument(call, "text");
  if (!*text) return fm_fail("no text");
  return fm_ok(FM_JSON({"text":%s,"caller":%s,"user":%s,"session":%s,"keyed":%s}), fm_json_quote(text),
               fm_json_quote(call->caller), fm_json_quote(call->user), fm_json_quote(call->session),
               *call->idempotency_key ? "true" : "false");
}

static fm_result configured(const fm_call *call) {
  (void)call;
  return fm_ok("%s", fm_settings());
}

static fm_result swap(const fm_call *call) {
  fm_json was = fm_get_shared(argument(call, "key"));
  fm_set_shared(argument(call, "key"), fm_json_get(call->arguments, "value"));
  return fm_ok(FM_JSON({"was":%s}), was ? was : "null");
}

static fm_result report(const fm_call *call) {
  for (fm_level level = FM_DEBUG; level <= FM_ERROR; level++) fm_log(level, "%s", argument(call, "text"));
  return fm_ok("logged");
}

static fm_result send_request(const fm_call *call) {
  fm_http_response response = fm_http((fm_http_request){
      .method = argument(call, "method"),
      .url = argument(call, "url"),
      .headers = (fm_header[]){{"x-question", "why"}, {0}},
      .body = argument(call, "body"),
  });
  if (response.error) return fm_fail("%s", response.error);
  return fm_ok(FM_JSON({"status":%d,"answer":%s,"body":%s}), response.status,
               fm_json_quote(fm_header_get(response.headers, "x-answer")), fm_json_quote(response.body));
}

static fm_result download(const fm_call *call) {
  fm_http_response response = fm_http((fm_http_request){.url = argument(call, "url")});
  if (response.error) return fm_fail("%s", response.error);
  fm_image image = {fm_header_get(response.headers, "content-type"), response.body, response.body_size};
  return fm_with_image(fm_ok("downloaded"), image);
}

static fm_result explode(void) {
  __builtin_trap(); // the line that fails
}

static fm_result crash(const fm_call *call) {
  (void)call;
  return explode();
}

#define TEXT_SCHEMA                                                                                \
  FM_JSON({                                                                                        \
    "type": "object",                                                                              \
    "properties": {"text": {"type": "string", "description": "What to say back."}},                \
    "required": ["text"]                                                                           \
  })

const fm_tool fm_tools[] = {
    {"echo", "Says who called.", TEXT_SCHEMA, echo},
    {"configured", "Returns the settings.", NULL, configured},
    {"swap", "Replaces a shared value.",
     FM_JSON({
       "type": "object",
       "properties": {"key": {"type": "string"}, "value": {"type": "integer"}},
       "required": ["key", "value"]
     }),
     swap},
    {"report", "Logs at every level.", TEXT_SCHEMA, report},
    {"send", "Sends a request.",
     FM_JSON({
       "type": "object",
       "properties": {"method": {"type": "string"}, "url": {"type": "string"}, "body": {"type": "string"}},
       "required": ["method", "url", "body"]
     }),
     send_request},
    {"download", "Fetches an image.",
     FM_JSON({"type": "object", "properties": {"url": {"type": "string"}}, "required": ["url"]}), download},
    {"crash", "Fails as a bug would.", NULL, crash},
    {0},
};

fm_choice fm_select(const fm_selection *selection) {
  fm_chat *chat = selection->chat;
  long long calls = fm_json_integer(fm_get_state(chat, "calls"), 0) + 1;
  fm_set_state(chat, "calls", fm_format("%lld", calls));
  fm_message last = fm_message_at(chat, fm_message_count(chat) - 1);
  const char *reason = fm_format("call %lld after %s", calls, last.source);
  if (last.turn == 0) return fm_speaker(selection->candidates[selection->candidate_count - 1], reason);
  if (last.turn > 1) return (fm_choice){.kind = FM_END, .reason = reason};

  fm_request request = {
      .instructions = "Give a number.",
      .no_transcript = true,
      .prompt = "Who is next?",
      .images = fm_message_at(chat, 0).images,
  };
  fm_result reply = fm_selection_ask(selection, request);
  if (reply.failed) return (fm_choice){.kind = FM_FAILED, .reason = reply.text};
  const fm_member *member = &fm_members(chat)[fm_json_integer(reply.text, 0)];
  return (fm_choice){FM_NARROW, &member->name, 1, reason};
}

static fm_result call_echo(const fm_turn *turn, const char *text) {
  return fm_call_tool(turn, "echo", fm_format(FM_JSON({"text": %s}), fm_json_quote(text)));
}

fm_result fm_take_turn(const fm_turn *turn) {
  fm_chat *chat = turn->chat;
  if (fm_get_state(chat, "spoke")) return fm_fail("once is enough");
  fm_set_state(chat, "spoke", "true");
  fm_set_shared("note", "[1]");
  const char *user = fm_user(chat);
  const char *session = fm_session(chat);
  fm_log(FM_INFO, "%s/%s: %s has %s", user ? user : "", session ? session : "", turn->name, turn->tools[0].name);
  fm_result refused = call_echo(turn, "");
  if (refused.failed) fm_log(FM_WARN, "%s", refused.text);

  fm_images images = fm_message_at(chat, 0).images;
  const char *exchange[] = {"a", "b", NULL};
  fm_result reply = fm_ask(turn, (fm_request){.exchange = exchange, .prompt = "c", .images = images, .tools = true});
  if (reply.failed) return reply;
  fm_result said = call_echo(turn, reply.text);
  said.images = images;
  return said;
}

static const char *mask_secrets(const char *text) {
  const char *secret = strstr(text, "secret");
  if (!secret) return text;
  const char *mask = fm_json_string(fm_json_get(fm_settings(), "mask"), "");
  return fm_format("%.*s%s%s", (int)(secret - text), text, mask, mask_secrets(secret + strlen("secret")));
}

const unsigned fm_points = FM_BEFORE_TOOL | FM_AFTER_TOOL;

fm_verdict fm_intercept(const fm_moment *moment) {
  const fm_verdict proceed = {.kind = FM_PROCEED};
  if (strcmp(moment->tool, "echo") != 0) return proceed;
  const char *text = moment->texts[0];
  if (moment->point == FM_AFTER_TOOL) {
    return strstr(text, "secret") ? fm_rewrite(moment, 0, mask_secrets(text)) : proceed;
  }
  if (strstr(text, "please block")) {
    return (fm_verdict){.kind = FM_BLOCK, .text = fm_format("blocked for %s", moment->member)};
  }
  if (strstr(text, "please answer")) {
    return (fm_verdict){.kind = FM_ANSWER, .text = fm_message_at(moment->chat, 0).text};
  }
  if (strstr(text, "please end")) return (fm_verdict){.kind = FM_END_RUN, .text = "ended"};
  if (strstr(text, "please fail")) return (fm_verdict){.kind = FM_HOOK_FAILED, .text = "the hook failed"};
  return proceed;
}
