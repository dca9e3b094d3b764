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

guest_list_string_t fm_texts_to_wit(const char *const *texts, size_t count) {
  guest_list_string_t list = {calloc(count + 1, sizeof *list.ptr), count};
  if (!list.ptr) abort();
  for (size_t index = 0; index < count; index++) list.ptr[index] = fm_to_wit(texts[index]);
  return list;
}

const char *const *fm_texts_from_wit(guest_list_string_t *list) {
  const char **texts = fm_allocate(list->len + 1, sizeof *texts);
  for (size_t index = 0; index < list->len; index++) texts[index] = fm_from_wit(&list->ptr[index]);
  return texts;
}

// Joins the text parts, and collects the images. Their bytes stay where the host put them.
static fm_result content_of(HOST(list_part_t) parts) {
  size_t length = 0;
  for (size_t index = 0; index < parts.len; index++) {
    if (parts.ptr[index].tag == FOLKMOOT_PLUGIN_TYPES_PART_TEXT) length += parts.ptr[index].val.text.len;
  }
  char *text = fm_allocate(length + 1, 1);
  char *end = text;
  fm_image *images = fm_allocate(parts.len, sizeof *images);
  size_t image_count = 0;
  for (size_t index = 0; index < parts.len; index++) {
    folkmoot_plugin_types_part_t *part = &parts.ptr[index];
    if (part->tag == FOLKMOOT_PLUGIN_TYPES_PART_TEXT) {
      memcpy(end, part->val.text.ptr, part->val.text.len);
      end += part->val.text.len;
      guest_string_free(&part->val.text);
    } else if (part->tag == FOLKMOOT_PLUGIN_TYPES_PART_MEDIA) {
      folkmoot_plugin_types_media_t *media = &part->val.media;
      fm_image image = {fm_from_wit(&media->media_type), media->data.ptr, media->data.len};
      if (strncmp(image.media_type, "image/", strlen("image/")) == 0) images[image_count++] = image;
    }
  }
  return (fm_result){.text = text, .images = {images, image_count}};
}

HOST(list_part_t) fm_parts_of(const char *text, fm_images images) {
  HOST(list_part_t) parts = {calloc(images.count + 1, sizeof *parts.ptr), 0};
  if (!parts.ptr) abort();
  if ((text && *text) || !images.count) {
    parts.ptr[parts.len++] = (HOST(part_t)){FOLKMOOT_PLUGIN_TYPES_PART_TEXT, {.text = fm_to_wit(text)}};
  }
  for (size_t index = 0; index < images.count; index++) {
    fm_image image = images.items[index];
    folkmoot_plugin_types_media_t media = {fm_to_wit(image.media_type), {malloc(image.size + 1), image.size}};
    if (!media.data.ptr) abort();
    if (image.size) memcpy(media.data.ptr, image.data, image.size);
    parts.ptr[parts.len++] = (HOST(part_t)){FOLKMOOT_PLUGIN_TYPES_PART_MEDIA, {.media = media}};
  }
  return parts;
}

fm_result fm_result_of(bool is_ok, HOST(list_part_t) *parts, guest_string_t *error) {
  return is_ok ? content_of(*parts) : (fm_result){.text = fm_from_wit(error), .failed = true};
}

static void add_message(HOST(borrow_model_request_t) request, bool is_assistant, HOST(list_part_t) parts) {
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
    add_message(handle, index % 2, fm_parts_of(request.exchange[index], (fm_images){0}));
  }
  if (request.prompt || request.images.count) {
    add_message(handle, false, fm_parts_of(request.prompt, request.images));
  }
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
  fm_result content = content_of((HOST(list_part_t)){message.content.ptr, message.content.len});
  return (fm_message){fm_from_wit(&message.source), content.text, message.turn, content.images};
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
