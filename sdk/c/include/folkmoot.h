// Write Folkmoot tools, selectors and agents in C.
//
// A plugin defines one or more of `fm_tools`, `fm_select` and `fm_take_turn`. Strings are UTF-8 and
// end at their first zero byte. Each call gets a fresh instance, so nothing here is ever freed, and
// whatever a plugin returns must only outlive its function: no pointers to its locals.

#ifndef FOLKMOOT_H
#define FOLKMOOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FM_PRINTF(at) __attribute__((format(printf, at, at + 1)))

// Text

// A text, or the text of an error.
typedef struct {
  const char *text;
  bool failed;
} fm_result;

const char *fm_format(const char *format, ...) FM_PRINTF(1);
fm_result fm_ok(const char *format, ...) FM_PRINTF(1);
fm_result fm_fail(const char *format, ...) FM_PRINTF(1);

// JSON

// The text of a JSON value, or NULL for one that is absent. Every function here takes NULL.
typedef const char *fm_json;

fm_json fm_json_get(fm_json object, const char *key);
fm_json fm_json_at(fm_json array, size_t index);
// Each gives `otherwise` for a value that is absent or of another type.
const char *fm_json_string(fm_json value, const char *otherwise);
int64_t fm_json_integer(fm_json value, int64_t otherwise);
double fm_json_number(fm_json value, double otherwise);
bool fm_json_bool(fm_json value, bool otherwise);
// A text as a JSON string, to build JSON with `fm_format`.
fm_json fm_json_quote(const char *text);
// JSON as it is written, with no backslashes: FM_JSON({"type": "object"}).
#define FM_JSON(...) #__VA_ARGS__

// Every role

typedef enum { FM_DEBUG, FM_INFO, FM_WARN, FM_ERROR } fm_level;

// Writes to the run's log, or natively to stderr.
void fm_log(fm_level level, const char *format, ...) FM_PRINTF(2);
// This plugin's `settings` table in the team file: an object, which is empty if there is none.
fm_json fm_settings(void);
// A value of the state that the whole run shares.
fm_json fm_get_shared(const char *key);
// Sets one; NULL removes it. The change is dropped if the call fails.
void fm_set_shared(const char *key, fm_json value);

// Tools

typedef struct {
  fm_json arguments;           // An object that has passed the tool's schema.
  const char *caller;          // The member that calls.
  const char *idempotency_key; // Unique to this call of this run, and the same if it is made again.
} fm_call;

typedef struct {
  const char *name;
  const char *description;
  fm_json parameters; // The JSON Schema of an object, or NULL for no parameters.
  fm_result (*run)(const fm_call *call); // An error goes back to the model.
} fm_tool;

// The plugin's tools, ending in `{0}`.
extern const fm_tool fm_tools[];

// The chat

typedef struct fm_chat fm_chat;

typedef struct {
  const char *source; // The speaker's name, or "user" for the task.
  const char *text;
  uint32_t turn; // The turn that it ended, counted from 1. The task is turn 0.
} fm_message;

typedef struct {
  const char *name;
  const char *description;
} fm_member;

// The team, in order, ending in one with no name.
const fm_member *fm_members(fm_chat *chat);
// The first message is the task, so there is at least one.
size_t fm_message_count(fm_chat *chat);
// Past the end, its source and text are NULL.
fm_message fm_message_at(fm_chat *chat, size_t index);
// A value that this agent or selector kept earlier in the run.
fm_json fm_get_state(fm_chat *chat, const char *key);
// Keeps a value for later turns of this run. NULL forgets it.
void fm_set_state(fm_chat *chat, const char *key, fm_json value);

// A selector

typedef struct {
  fm_chat *chat;
  const char *const *candidates; // Who may speak now, in the team's order.
  size_t candidate_count;        // At least one.
} fm_selection;

typedef enum {
  FM_DEFER,  // As FM_NARROW, with all the candidates.
  FM_SPEAK,  // These speak, side by side if there are several.
  FM_NARROW, // The team's selector model chooses among these, or else the next in order speaks.
  FM_END,    // The chat is complete.
  FM_FAILED, // The reason is an error, and the next selector chooses.
} fm_choice_kind;

typedef struct {
  fm_choice_kind kind;
  const char *const *names;
  size_t name_count;
  const char *reason; // For the run's events. May be NULL.
} fm_choice;

// This one candidate speaks. `reason` may be NULL.
fm_choice fm_speaker(const char *name, const char *reason);

// The plugin's selector.
fm_choice fm_select(const fm_selection *selection);

// An agent

typedef struct {
  fm_chat *chat;
  const char *name;         // The agent's name in the team.
  const char *instructions; // Its `instructions` in the team file.
  const fm_tool *tools;     // Its `tools`, ending in one with no name. Use `fm_call_tool`, not `run`.
} fm_turn;

// A conversation for a model to continue. Any field may be left out.
typedef struct {
  const char *instructions; // The system prompt, if it is not to be the agent's own.
  bool no_transcript;       // Keeps the chat so far from the model.
  // These follow the transcript: to the model and from it by turns, ending in NULL.
  const char *const *exchange;
  const char *prompt; // A last message to the model.
  bool tools;         // Offers the agent's tools, which the host runs until there are words.
} fm_request;

// Asks its model, in private, and fails if it has none. If the model fails, this does not return.
fm_result fm_ask(const fm_turn *turn, fm_request request);
// Calls one of its tools. The error is the tool's, or says why the call was refused.
fm_result fm_call_tool(const fm_turn *turn, const char *name, fm_json arguments);

// The plugin's agent, which gives the turn's message. An error ends the turn, and the chat goes on.
fm_result fm_take_turn(const fm_turn *turn);

#endif
