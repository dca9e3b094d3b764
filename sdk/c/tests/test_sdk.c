#include <assert.h>
#include <string.h>

#include "../src/internal.h"
#include "folkmoot_testing.h"

#define SAME(a, b) assert(strcmp(a, b) == 0)

static const char sample[] = " {\"a\\\"}\": [1, {\"x\": \"]\"}, true ], \"\\u00e9\" : -2.5e1, "
                             "\"s\": \"\\ud83d\\ude00\\n\\u0000\\ud800\\/\"}";

static void finds_values(void) {
  fm_json list = fm_json_get(sample, "a\"}");
  SAME(fm_json_at(list, 1), "{\"x\": \"]\"}");
  assert(fm_json_bool(fm_json_at(list, 2), false));
  assert(!fm_json_at(list, 3) && !fm_json_at("[]", 0) && !fm_json_get(sample, "x"));
  assert(fm_json_number(fm_json_get(sample, "é"), 0) == -25);
  SAME(fm_json_string(fm_json_get(sample, "s"), ""), "😀\n\uFFFD\uFFFD/");
  SAME(fm_json_string(fm_json_get(NULL, "s"), "absent"), "absent");
}

static void integers_are_exact(void) {
  assert(fm_json_integer("9223372036854775807", 0) == INT64_MAX);
  assert(fm_json_integer("1e3", 0) == 1000);
  const char *misfits[] = {"9223372036854775808", "1.5", "1e300", "\"1\"", NULL};
  for (size_t index = 0; index < 5; index++) assert(fm_json_integer(misfits[index], 7) == 7);
}

static void quoting_round_trips(void) {
  SAME(fm_json_string(fm_json_quote("\"é\\\x01\n"), ""), "\"é\\\x01\n");
}

// The address sanitizer fails this if anything reads past the end.
static void cut_json_is_read_no_further(void) {
  for (size_t length = 0; length < sizeof sample; length++) {
    fm_json cut = fm_copy(sample, length);
    assert(!fm_json_at(fm_json_get(cut, "a\"}"), 3));
    assert(strlen(fm_json_string(fm_json_get(cut, "s"), "")) <= length);
  }
}

static fm_result whoami(const fm_call *call) { return fm_ok("%s", call->caller); }

static void a_turn_has_its_model_tools_and_state(void) {
  fm_chat *chat = fm_test_chat((const char *[]){"ann", NULL}, "Begin.");
  fm_turn *turn = fm_test_turn(chat, "ann");
  turn->tools = (fm_tool[]){{.name = "whoami", .run = whoami}, {0}};
  SAME(fm_call_tool(turn, "whoami", NULL).text, "ann");
  assert(fm_call_tool(turn, "other", NULL).failed);
  assert(fm_ask(turn, (fm_request){.prompt = "Well?"}).failed);
  SAME(fm_test_last_request(chat).prompt, "Well?");
  fm_set_state(chat, "key", "[1]");
  SAME(fm_get_state(chat, "key"), "[1]");
  fm_set_state(chat, "key", NULL);
  assert(!fm_get_state(chat, "key"));
  fm_test_settings(FM_JSON({"limit": 3}));
  assert(fm_json_integer(fm_json_get(fm_settings(), "limit"), 0) == 3);
}

int main(void) {
  finds_values();
  integers_are_exact();
  quoting_round_trips();
  cut_json_is_read_no_further();
  a_turn_has_its_model_tools_and_state();
}
