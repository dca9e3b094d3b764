// The fake host for native tests.

#include <stdio.h>
#include <string.h>

#include "../src/internal.h"
#include "folkmoot_testing.h"

typedef struct entry {
  const char *key, *text;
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
static entry *shared;

static const char *copy_text(const char *text) { return text ? fm_copy(text, strlen(text)) : NULL; }

static void append(entry **list, const char *key, const char *text) {
  while (*list) list = &(*list)->next;
  *list = fm_allocate(1, sizeof **list);
  **list = (entry){copy_text(key), copy_text(text), NULL};
}

void fm_write_log(fm_level level, const char *text) {
  static const char *const names[] = {"debug", "info", "warn", "error"};
  fprintf(stderr, "%s: %s\n", names[level <= FM_ERROR ? level : FM_ERROR], text);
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
    if (turn == index) return (fm_message){at->key, at->text, turn};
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

static fm_result ask_scripted_model(fm_chat *chat, fm_request request) {
  request.instructions = copy_text(request.instructions);
  request.prompt = copy_text(request.prompt);
  request.exchange = NULL;
  chat->last_request = request;
  entry *reply = chat->replies;
  if (!reply) return fm_fail("the model has no reply left\nhint: add one with fm_test_reply");
  chat->replies = reply->next;
  return (fm_result){reply->text, false};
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

void fm_test_settings(fm_json table) { settings = copy_text(table ? table : "{}"); }

void fm_test_user(const char *user, const char *session) {
  run_user = copy_text(user);
  run_session = copy_text(session);
}

fm_result fm_test_call(const fm_tool *tools, const char *name, fm_json arguments) {
  return fm_call_tool(&(fm_turn){.name = "", .tools = tools}, name, arguments);
}

fm_chat *fm_test_chat(const char *const *members, const char *task) {
  fm_chat *chat = fm_allocate(1, sizeof *chat);
  while (members[chat->member_count]) chat->member_count++;
  chat->members = fm_allocate(chat->member_count + 1, sizeof *chat->members);
  for (size_t index = 0; index < chat->member_count; index++) {
    chat->members[index] = (fm_member){copy_text(members[index]), ""};
  }
  fm_test_say(chat, "user", task);
  return chat;
}

void fm_test_say(fm_chat *chat, const char *source, const char *text) {
  append(&chat->messages, source, text);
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
  *turn = (fm_turn){chat, copy_text(name), "", fm_allocate(1, sizeof(fm_tool))};
  return turn;
}
