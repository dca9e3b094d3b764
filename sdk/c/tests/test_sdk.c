#include <assert.h>
#include <string.h>

#include "../src/internal.h"
#include "folkmoot_testing.h"

#define ASSERT_TEXT(a, b) assert(strcmp(a, b) == 0)

static const char sample[] = " {\"a\\\"}\": [1, {\"x\": \"]\"}, true ], \"\\u00e9\" : -2.5e1, "
                             "\"s\": \"\\ud83d\\ude00\\n\\u0000\\ud800\\/\"}";

static void finds_values(void) {
  fm_json list = fm_json_get(sample, "a\"}");
  ASSERT_TEXT(fm_json_at(list, 1), "{\"x\": \"]\"}");
  assert(fm_json_bool(fm_json_at(list, 2), false));
  assert(!fm_json_at(list, 3) && !fm_json_at("[]", 0) && !fm_json_get(sample, "x"));
  assert(fm_json_number(fm_json_get(sample, "é"), 0) == -25);
  ASSERT_TEXT(fm_json_string(fm_json_get(sample, "s"), ""), "😀\n\uFFFD\uFFFD/");
  ASSERT_TEXT(fm_json_string(fm_json_get(NULL, "s"), "absent"), "absent");
}

static void integers_are_exact(void) {
  assert(fm_json_integer("9223372036854775807", 0) == INT64_MAX);
  assert(fm_json_integer("1e3", 0) == 1000);
  const char *not_integers[] = {"9223372036854775808", "1.5", "1e300", "\"1\"", NULL};
  for (size_t index = 0; index < 5; index++) assert(fm_json_integer(not_integers[index], 7) == 7);
}

static void quoting_round_trips(void) {
  ASSERT_TEXT(fm_json_string(fm_json_quote("\"é\\\x01\n"), ""), "\"é\\\x01\n");
}

// The address sanitizer fails this if anything reads past the end.
static void truncated_json_is_not_read_past_its_end(void) {
  for (size_t length = 0; length < sizeof sample; length++) {
    fm_json truncated = fm_copy(sample, length);
    assert(!fm_json_at(fm_json_get(truncated, "a\"}"), 3));
    assert(strlen(fm_json_string(fm_json_get(truncated, "s"), "")) <= length);
  }
}

static fm_result whoami(const fm_call *call) { return fm_ok("%s", call->caller); }

static void a_turn_has_its_model_tools_and_state(void) {
  fm_chat *chat = fm_test_chat((const char *[]){"ann", NULL}, "Begin.");
  fm_turn *turn = fm_test_turn(chat, "ann");
  turn->tools = (fm_tool[]){{.name = "whoami", .run = whoami}, {0}};
  ASSERT_TEXT(fm_call_tool(turn, "whoami", NULL).text, "ann");
  assert(fm_call_tool(turn, "other", NULL).failed);
  assert(fm_ask(turn, (fm_request){.prompt = "Well?"}).failed);
  ASSERT_TEXT(fm_test_last_request(chat).prompt, "Well?");
  fm_set_state(chat, "key", "[1]");
  ASSERT_TEXT(fm_get_state(chat, "key"), "[1]");
  fm_set_state(chat, "key", NULL);
  assert(!fm_get_state(chat, "key"));
  fm_test_settings(FM_JSON({"limit": 3}));
  assert(fm_json_integer(fm_json_get(fm_settings(), "limit"), 0) == 3);
}

static void a_selector_gets_the_scripted_replies(void) {
  fm_chat *chat = fm_test_chat((const char *[]){"ann", "bob", NULL}, "Begin.");
  fm_test_reply(chat, "bob");
  const fm_selection *selection = fm_test_selection(chat);
  ASSERT_TEXT(fm_selection_ask(selection, (fm_request){.prompt = "Who?"}).text, "bob");
  ASSERT_TEXT(fm_test_last_request(chat).prompt, "Who?");
  assert(fm_selection_ask(selection, (fm_request){0}).failed);
}

static void redirect(const char *from, const char *to) {
  fm_test_respond(from, (fm_http_response){.status = 302, .headers = (fm_header[]){{"Location", to}, {0}}});
}

static void headers_follow_a_redirect_only_within_one_origin(void) {
  redirect("https://a.test/x/one?q=/", "two");
  redirect("https://a.test/x/two", "?page=2");
  redirect("https://a.test/x/two?page=2", "/three");
  redirect("https://a.test/three", "//b.test");
  fm_test_respond("https://b.test", (fm_http_response){.body = "a\0b", .body_size = 3});
  fm_header headers[] = {{"Authorization", "key"}, {0}};
  fm_http_response response = fm_http((fm_http_request){.url = "https://a.test/x/one?q=/", .headers = headers});
  assert(response.status == 200 && response.body_size == 3 && response.body[2] == 'b');
  ASSERT_TEXT(fm_header_get(fm_test_http_request_at(3).headers, "authorization"), "key");
  assert(!fm_header_get(fm_test_http_request_at(4).headers, "authorization"));
  assert(!fm_test_http_request_at(5).url);

  assert(fm_http((fm_http_request){.method = "POST", .url = "https://a.test/three"}).status == 302);
  redirect("http://loop.test/", "/");
  ASSERT_TEXT(fm_http((fm_http_request){.url = "http://loop.test/"}).error, "there are too many redirects");
}

static void a_failed_request_has_an_error_and_an_empty_body(void) {
  const char *urls[] = {NULL, "", "example.test", "ftp://a.test", "https://", "https://unscripted.test"};
  for (size_t index = 0; index < sizeof urls / sizeof *urls; index++) {
    fm_http_response response = fm_http((fm_http_request){.url = urls[index]});
    assert(response.error && !*response.body && !fm_header_get(response.headers, "any"));
  }
  ASSERT_TEXT(fm_url_escape("a b&é/-_.~"), "a%20b%26%C3%A9%2F-_.~");
}

static void a_rewrite_keeps_the_other_texts(void) {
  fm_chat *chat = fm_test_chat((const char *[]){"ann", NULL}, "Begin.");
  fm_moment *moment = fm_test_moment(chat, FM_BEFORE_MODEL, (const char *[]){"a", "b", NULL});
  fm_verdict verdict = fm_rewrite(moment, 1, "c");
  ASSERT_TEXT(fm_format("%s%s", verdict.texts[0], verdict.texts[1]), "ac");
  assert(fm_rewrite(moment, 2, "c").kind == FM_HOOK_FAILED);
}

int main(void) {
  headers_follow_a_redirect_only_within_one_origin();
  a_failed_request_has_an_error_and_an_empty_body();
  a_rewrite_keeps_the_other_texts();
  finds_values();
  integers_are_exact();
  quoting_round_trips();
  truncated_json_is_not_read_past_its_end();
  a_turn_has_its_model_tools_and_state();
  a_selector_gets_the_scripted_replies();
}
