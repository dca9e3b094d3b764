// Stands in for the host, so that a plugin is tested natively. Link src/*.c and testing/*.c.

#ifndef FOLKMOOT_TESTING_H
#define FOLKMOOT_TESTING_H

#include "folkmoot.h"

// Makes `fm_settings` give this object.
void fm_test_settings(fm_json settings);
// Calls one of `tools` by its name. The arguments are not checked against its schema.
fm_result fm_test_call(const fm_tool *tools, const char *name, fm_json arguments);

// A team that has been given a task. `members` ends in NULL. State lasts from turn to turn.
fm_chat *fm_test_chat(const char *const *members, const char *task);
// Adds a message.
void fm_test_say(fm_chat *chat, const char *source, const char *text);
// Adds a scripted reply for the agent's model.
void fm_test_reply(fm_chat *chat, const char *text);
// What the agent last asked its model, less the exchange.
fm_request fm_test_last_request(fm_chat *chat);
// The question for a selector. All but the last speaker are candidates.
const fm_selection *fm_test_selection(fm_chat *chat);
// A turn for the agent of this name. Set its instructions and tools, if it needs any.
fm_turn *fm_test_turn(fm_chat *chat, const char *name);

#endif
