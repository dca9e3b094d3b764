// A fake host, so that you can test a plugin natively. Link src/*.c and testing/*.c.

#ifndef FOLKMOOT_TESTING_H
#define FOLKMOOT_TESTING_H

#include "folkmoot.h"

// Makes `fm_settings` return this object.
void fm_test_settings(fm_json settings);
// Says whom the run is for, and in which session. Either may be NULL.
void fm_test_user(const char *user, const char *session);
// Calls one of `tools` by its name. The arguments are not checked against its schema.
fm_result fm_test_call(const fm_tool *tools, const char *name, fm_json arguments);

typedef struct {
  fm_level level;
  const char *text;
} fm_log_line;

// Returns a line that the plugin has logged, counted from 0. Past the last one, the text is NULL.
fm_log_line fm_test_log_at(size_t index);

// Scripts the response to every later request for this URL. Any other request fails, so no test
// reaches the network. The default status is 200, and if `body_size` is 0, the body is a string.
void fm_test_respond(const char *url, fm_http_response response);
// Returns a request that the plugin has sent, counted from 0. Past the last one, the URL is NULL.
fm_http_request fm_test_http_request_at(size_t index);

// Creates a chat whose first message is the task. `members` ends in NULL. The plugin's state is kept
// from one turn to the next.
fm_chat *fm_test_chat(const char *const *members, const char *task);
// Adds a message to the chat.
void fm_test_say(fm_chat *chat, const char *source, const char *text);
// Adds an image to the chat's last message.
void fm_test_attach(fm_chat *chat, fm_image image);
// Adds a scripted reply for the model of the agent or the selector.
void fm_test_reply(fm_chat *chat, const char *text);
// Returns the last request that was sent to the model.
fm_request fm_test_last_request(fm_chat *chat);
// Returns the argument for a selector. Every member except the last speaker is a candidate.
const fm_selection *fm_test_selection(fm_chat *chat);
// Returns the argument for the agent of this name. Set its instructions and tools if it needs any.
fm_turn *fm_test_turn(fm_chat *chat, const char *name);
// Returns the argument for a hook. `texts` ends in NULL. Set its member and tool if it reads them.
fm_moment *fm_test_moment(fm_chat *chat, fm_point point, const char *const *texts);

#endif
