// Implements what the roles share on the real host: model requests, the log, settings, state and chat.

#include "host.h"

#include <stdlib.h>
#include <string.h>

guest_string_t fm_to_wit(const char *text) {
  guest_string_t copy;
  guest_string_dup(&copy, text ? text : "");
  return copy;
}

const char *fm_from_wit(guest_string_t *text) {
  const char *copy = fm_copy(text->ptr, text->len);
  guest_string_free(text);
  return copy;
}

const char *fm_text_of(HOST(list_part_t) *parts) {
  size_t length = 0;
  for (size_t index = 0; index < parts->len; index++) {
    if (parts->ptr[index].tag == FOLKMOOT_PLUGIN_TYPES_PART_TEXT) length += parts->ptr[index].val.text.len;
  }
  char *text = fm_allocate(length + 1, 1);
  char *end = text;
  for (size_t index = 0; index < parts->len; index++) {
    if (parts->ptr[index].tag != FOLKMOOT_PLUGIN_TYPES_PART_TEXT) continue;
    guest_string_t piece = parts->ptr[index].val.text;
    memcpy(end, piece.ptr, piece.len);
    end += piece.len;
  }
  HOST(list_part_free)(parts);
  return text;
}

folkmoot_plugin_types_part_t *fm_part_of(const char *text) {
  folkmoot_plugin_types_part_t *part = malloc(sizeof *part);
  if (!part) abort();
  part->tag = FOLKMOOT_PLUGIN_TYPES_PART_TEXT;
  part->val.text = fm_to_wit(text);
  return part;
}

fm_result fm_result_of(bool is_ok, HOST(list_part_t) *parts, guest_string_t *error) {
  return (fm_result){is_ok ? fm_text_of(parts) : fm_from_wit(error), !is_ok};
}

static void add_message(HOST(borrow_model_request_t) request, bool is_assistant, const char *text) {
  HOST(list_part_t) parts = {fm_part_of(text), 1};
  if (is_assistant) HOST(method_model_request_add_assistant)(request, &parts);
  else HOST(method_model_request_add_user)(request, &parts);
  HOST(list_part_free)(&parts);
}

HOST(own_model_request_t) fm_request_to_wit(fm_request request) {
  HOST(own_model_request_t) owned = HOST(constructor_model_request)();
  HOST(borrow_model_request_t) handle = HOST(borrow_model_request)(owned);
  if (request.instructions && *request.instructions) {
    guest_string_t instructions;
    guest_string_set(&instructions, request.instructions);
    HOST(method_model_request_set_instructions)(handle, &instructions);
  }
  if (!request.no_transcript) HOST(method_model_request_add_transcript)(handle);
  for (size_t index = 0; request.exchange && request.exchange[index]; index++) {
    add_message(handle, index % 2, request.exchange[index]);
  }
  if (request.prompt) add_message(handle, false, request.prompt);
  if (request.tools) HOST(method_model_request_offer_tools)(handle);
  return owned;
}

void fm_write_log(fm_level level, const char *text) {
  guest_string_t line;
  guest_string_set(&line, text);
  switch (level) {
  case FM_DEBUG: folkmoot_plugin_log_debug(&line); break;
  case FM_INFO: folkmoot_plugin_log_info(&line); break;
  case FM_WARN: folkmoot_plugin_log_warn(&line); break;
  default: folkmoot_plugin_log_error(&line);
  }
}

fm_json fm_settings(void) {
  guest_string_t settings;
  folkmoot_plugin_settings_get(&settings);
  return fm_from_wit(&settings);
}

fm_json fm_get_shared(const char *key) {
  guest_string_t name, value;
  guest_string_set(&name, key);
  return folkmoot_plugin_shared_get(&name, &value) ? fm_from_wit(&value) : NULL;
}

void fm_set_shared(const char *key, fm_json value) {
  guest_string_t name, json;
  guest_string_set(&name, key);
  guest_string_set(&json, value ? value : "null");
  folkmoot_plugin_shared_set(&name, &json);
}

fm_chat *fm_chat_of(HOST(own_chat_t) handle) {
  fm_chat *chat = fm_allocate(1, sizeof *chat);
  chat->handle = HOST(borrow_chat)(handle);
  return chat;
}

const fm_member *fm_members(fm_chat *chat) {
  HOST(list_member_t) list;
  HOST(method_chat_members)(chat->handle, &list);
  fm_member *members = fm_allocate(list.len + 1, sizeof *members);
  for (size_t index = 0; index < list.len; index++) {
    members[index].name = fm_from_wit(&list.ptr[index].name);
    members[index].description = fm_from_wit(&list.ptr[index].description);
  }
  return members;
}

const char *fm_user(fm_chat *chat) {
  guest_string_t user;
  return HOST(method_chat_user)(chat->handle, &user) ? fm_from_wit(&user) : NULL;
}

const char *fm_session(fm_chat *chat) {
  guest_string_t session;
  return HOST(method_chat_session)(chat->handle, &session) ? fm_from_wit(&session) : NULL;
}

size_t fm_message_count(fm_chat *chat) { return HOST(method_chat_message_count)(chat->handle); }

fm_message fm_message_at(fm_chat *chat, size_t index) {
  HOST(message_t) message;
  if (!HOST(method_chat_get_message)(chat->handle, index, &message)) return (fm_message){0};
  HOST(list_part_t) parts = {message.content.ptr, message.content.len};
  return (fm_message){fm_from_wit(&message.source), fm_text_of(&parts), message.turn};
}

fm_json fm_get_state(fm_chat *chat, const char *key) {
  guest_string_t name, value;
  guest_string_set(&name, key);
  return HOST(method_chat_get_state)(chat->handle, &name, &value) ? fm_from_wit(&value) : NULL;
}

void fm_set_state(fm_chat *chat, const char *key, fm_json value) {
  guest_string_t name, json;
  guest_string_set(&name, key);
  guest_string_set(&json, value ? value : "null");
  HOST(method_chat_set_state)(chat->handle, &name, &json);
}
