// The fake host for native tests.

#include <stdio.h>
#include <string.h>

#include "../src/internal.h"
#include "folkmoot_testing.h"

typedef struct entry {
  const char *key, *text;
  fm_images images;
  fm_level level;
  struct entry *next;
} entry;

struct fm_chat {
  fm_member *members;
  size_t member_count;
  entry *messages, *replies, *state;
  fm_request last_request;
};

static fm_json settings = "{}";
static const char *run_user, *run_session;
static entry *shared, *log_lines;

static entry *append(entry **list, const char *key, const char *text) {
  while (*list) list = &(*list)->next;
  *list = fm_allocate(1, sizeof **list);
  **list = (entry){.key = fm_copy_text(key), .text = fm_copy_text(text)};
  return *list;
}

void fm_write_log(fm_level level, const char *text) {
  static const char *const names[] = {"debug", "info", "warn", "error"};
  fprintf(stderr, "%s: %s\n", names[level <= FM_ERROR ? level : FM_ERROR], text);
  append(&log_lines, NULL, text)->level = level;
}

fm_log_line fm_test_log_at(size_t index) {
  entry *line = log_lines;
  while (line && index--) line = line->next;
  return line ? (fm_log_line){line->level, line->text} : (fm_log_line){0};
}

fm_json fm_settings(void) { return settings; }

const fm_member *fm_members(fm_chat *chat) { return chat->members; }

const char *fm_user(fm_chat *chat) {
  (void)chat;
  return run_user;
}

const char *fm_session(fm_chat *chat) {
  (void)chat;
  return run_session;
}

size_t fm_message_count(fm_chat *chat) {
  size_t count = 0;
  for (entry *at = chat->messages; at; at = at->next) count++;
  return count;
}

fm_message fm_message_at(fm_chat *chat, size_t index) {
  uint32_t turn = 0;
  for (entry *at = chat->messages; at; at = at->next, turn++) {
    if (turn == index) return (fm_message){at->key, at->text, turn, at->images};
  }
  return (fm_message){0};
}

static fm_json latest_value(entry *list, const char *key) {
  fm_json latest = NULL;
  for (entry *at = list; at; at = at->next) {
    if (strcmp(at->key, key) == 0) latest = at->text;
  }
  return latest && strcmp(latest, "null") != 0 ? latest : NULL;
}

fm_json fm_get_shared(const char *key) { return latest_value(shared, key); }

void fm_set_shared(const char *key, fm_json value) { append(&shared, key, value); }

fm_json fm_get_state(fm_chat *chat, const char *key) { return latest_value(chat->state, key); }

void fm_set_state(fm_chat *chat, const char *key, fm_json value) {
  append(&chat->state, key, value);
}

// Copies a list that ends in NULL, and counts its texts.
static const char *const *copy_texts(const char *const *texts, size_t *count) {
  *count = 0;
  while (texts && texts[*count]) ++*count;
  const char **copies = fm_allocate(*count + 1, sizeof *copies);
  for (size_t index = 0; index < *count; index++) copies[index] = fm_copy_text(texts[index]);
  return copies;
}

static fm_result ask_scripted_model(fm_chat *chat, fm_request request) {
  request.instructions = fm_copy_text(request.instructions);
  request.prompt = fm_copy_text(request.prompt);
  size_t exchange_count;
  if (request.exchange) request.exchange = copy_texts(request.exchange, &exchange_count);
  fm_images images = {0};
  for (size_t index = 0; index < request.images.count; index++) {
    images = fm_append_image(images, request.images.items[index]);
  }
  request.images = images;
  chat->last_request = request;
  entry *reply = chat->replies;
  if (!reply) return fm_fail("the model has no reply left\nhint: add one with fm_test_reply");
  chat->replies = reply->next;
  return (fm_result){.text = reply->text};
}

fm_result fm_ask(const fm_turn *turn, fm_request request) {
  if (!request.instructions) request.instructions = turn->instructions;
  return ask_scripted_model(turn->chat, request);
}

fm_result fm_selection_ask(const fm_selection *selection, fm_request request) {
  if (!request.instructions) request.instructions = "";
  return ask_scripted_model(selection->chat, request);
}

fm_result fm_call_tool(const fm_turn *turn, const char *name, fm_json arguments) {
  fm_call call = {arguments ? arguments : "{}", turn->name, "", run_user, run_session};
  return fm_run_tool(turn->tools, name, &call);
}

void fm_test_settings(fm_json table) { settings = fm_copy_text(table ? table : "{}"); }

void fm_test_user(const char *user, const char *session) {
  run_user = fm_copy_text(user);
  run_session = fm_copy_text(session);
}

fm_result fm_test_call(const fm_tool *tools, const char *name, fm_json arguments) {
  return fm_call_tool(&(fm_turn){.name = "", .tools = tools}, name, arguments);
}

fm_chat *fm_test_chat(const char *const *members, const char *task) {
  fm_chat *chat = fm_allocate(1, sizeof *chat);
  while (members[chat->member_count]) chat->member_count++;
  chat->members = fm_allocate(chat->member_count + 1, sizeof *chat->members);
  for (size_t index = 0; index < chat->member_count; index++) {
    chat->members[index] = (fm_member){fm_copy_text(members[index]), ""};
  }
  fm_test_say(chat, "user", task);
  return chat;
}

void fm_test_say(fm_chat *chat, const char *source, const char *text) {
  append(&chat->messages, source, text);
}

void fm_test_attach(fm_chat *chat, fm_image image) {
  entry *last = chat->messages;
  while (last->next) last = last->next;
  last->images = fm_append_image(last->images, image);
}

void fm_test_reply(fm_chat *chat, const char *text) { append(&chat->replies, NULL, text); }

fm_request fm_test_last_request(fm_chat *chat) { return chat->last_request; }

const fm_selection *fm_test_selection(fm_chat *chat) {
  const char *last = fm_message_at(chat, fm_message_count(chat) - 1).source;
  const char **candidates = fm_allocate(chat->member_count + 1, sizeof *candidates);
  size_t count = 0;
  for (const fm_member *member = chat->members; member->name; member++) {
    if (chat->member_count == 1 || strcmp(member->name, last) != 0) candidates[count++] = member->name;
  }
  fm_selection *selection = fm_allocate(1, sizeof *selection);
  *selection = (fm_selection){chat, candidates, count};
  return selection;
}

fm_turn *fm_test_turn(fm_chat *chat, const char *name) {
  fm_turn *turn = fm_allocate(1, sizeof *turn);
  *turn = (fm_turn){chat, fm_copy_text(name), "", fm_allocate(1, sizeof(fm_tool))};
  return turn;
}

fm_moment *fm_test_moment(fm_chat *chat, fm_point point, const char *const *texts) {
  fm_moment *moment = fm_allocate(1, sizeof *moment);
  *moment = (fm_moment){.point = point, .chat = chat};
  moment->texts = copy_texts(texts, &moment->text_count);
  return moment;
}
