#include <assert.h>
#include <string.h>

#include "folkmoot_testing.h"

#define ASSERT_TEXT(a, b) assert(strcmp(a, b) == 0)

static const fm_image picture = {"image/png", "PNG\0!", 5};

static bool is_the_picture(fm_images images) {
  return images.count == 1 && strcmp(images.items[0].media_type, picture.media_type) == 0 &&
         images.items[0].size == picture.size && memcmp(images.items[0].data, picture.data, picture.size) == 0;
}

static fm_chat *new_chat(void) {
  fm_chat *chat = fm_test_chat((const char *[]){"ann", "bob", NULL}, "Begin.");
  fm_test_attach(chat, picture);
  return chat;
}

static fm_result call(const char *name, fm_json arguments) { return fm_test_call(fm_tools, name, arguments); }

static void a_tool_knows_its_user(void) {
  fm_test_user("ada", "s");
  ASSERT_TEXT(fm_json_get(call("echo", FM_JSON({"text": "hi"})).text, "user"), "\"ada\"");
  fm_result refused = call("echo", FM_JSON({"text": ""}));
  assert(refused.failed);
  ASSERT_TEXT(refused.text, "no text");
}

static void settings_and_shared_state(void) {
  fm_test_settings(FM_JSON({"mask":"*"}));
  ASSERT_TEXT(call("configured", NULL).text, FM_JSON({"mask":"*"}));
  ASSERT_TEXT(call("swap", FM_JSON({"key": "n", "value": 1})).text, FM_JSON({"was":null}));
  ASSERT_TEXT(call("swap", FM_JSON({"key": "n", "value": 2})).text, FM_JSON({"was":1}));
}

static void logs_are_captured(void) {
  call("report", FM_JSON({"text": "hi"}));
  assert(fm_test_log_at(0).level == FM_DEBUG && fm_test_log_at(3).level == FM_ERROR);
  ASSERT_TEXT(fm_test_log_at(3).text, "hi");
  assert(!fm_test_log_at(4).text);
}

static void http_is_scripted(void) {
  fm_header headers[] = {{"X-Answer", "so"}, {0}};
  fm_test_respond("https://api.test/ask", (fm_http_response){.status = 418, .headers = headers, .body = "tea"});
  fm_result result = call("send", FM_JSON({"method": "POST", "url": "https://api.test/ask", "body": "coffee"}));
  ASSERT_TEXT(result.text, FM_JSON({"status":418,"answer":"so","body":"tea"}));
  fm_http_request sent = fm_test_http_request_at(0);
  ASSERT_TEXT(sent.method, "POST");
  ASSERT_TEXT(sent.body, "coffee");
  ASSERT_TEXT(fm_header_get(sent.headers, "x-question"), "why");
  assert(call("send", FM_JSON({"method": "GET", "url": "https://other.test", "body": ""})).failed);
}

static void a_tool_returns_an_image(void) {
  fm_header headers[] = {{"Content-Type", picture.media_type}, {0}};
  fm_http_response response = {.headers = headers, .body = picture.data, .body_size = picture.size};
  fm_test_respond("https://api.test/dot.png", response);
  assert(is_the_picture(call("download", FM_JSON({"url": "https://api.test/dot.png"})).images));
}

static void the_selector_asks_its_model(void) {
  fm_chat *chat = new_chat();
  ASSERT_TEXT(fm_select(fm_test_selection(chat)).names[0], "bob");
  fm_test_say(chat, "bob", "Hi.");
  fm_test_reply(chat, "0");
  fm_choice choice = fm_select(fm_test_selection(chat));
  assert(choice.kind == FM_NARROW);
  ASSERT_TEXT(choice.names[0], "ann");
  ASSERT_TEXT(choice.reason, "call 2 after bob");
  assert(is_the_picture(fm_test_last_request(chat).images));
}

static void the_agent_speaks_once(void) {
  fm_chat *chat = new_chat();
  fm_test_reply(chat, "Yes.");
  fm_turn *turn = fm_test_turn(chat, "ann");
  turn->tools = fm_tools;
  fm_result said = fm_take_turn(turn);
  ASSERT_TEXT(fm_json_get(said.text, "text"), "\"Yes.\"");
  assert(is_the_picture(said.images) && is_the_picture(fm_test_last_request(chat).images));
  ASSERT_TEXT(fm_test_last_request(chat).exchange[1], "b");
  ASSERT_TEXT(fm_take_turn(turn).text, "once is enough");
}

static fm_verdict intercept(fm_point point, const char *text) {
  fm_moment *moment = fm_test_moment(new_chat(), point, (const char *[]){text, NULL});
  moment->member = "ann";
  moment->tool = "echo";
  return fm_intercept(moment);
}

static void the_hook_gives_each_verdict(void) {
  fm_test_settings(FM_JSON({"mask": "*"}));
  assert(intercept(FM_BEFORE_TOOL, "a secret").kind == FM_PROCEED);
  ASSERT_TEXT(intercept(FM_BEFORE_TOOL, "please block").text, "blocked for ann");
  ASSERT_TEXT(intercept(FM_BEFORE_TOOL, "please answer").text, "Begin.");
  assert(intercept(FM_BEFORE_TOOL, "please end").kind == FM_END_RUN);
  assert(intercept(FM_BEFORE_TOOL, "please fail").kind == FM_HOOK_FAILED);
  ASSERT_TEXT(intercept(FM_AFTER_TOOL, "a secret, a secret").texts[0], "a *, a *");
}

int main(void) {
  a_tool_knows_its_user();
  settings_and_shared_state();
  logs_are_captured();
  http_is_scripted();
  a_tool_returns_an_image();
  the_selector_asks_its_model();
  the_agent_speaks_once();
  the_hook_gives_each_verdict();
}
