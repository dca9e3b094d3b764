// Write Folkmoot tools, selectors, agents and hooks in C.
//
// A plugin defines one or more of `fm_tools`, `fm_select`, `fm_take_turn` and `fm_intercept`.
// Strings are UTF-8 and end at their first zero byte. Each call gets a fresh instance, so never free
// what this SDK returns. What your functions return is read after they have returned, so it must not
// point to their locals.

#ifndef FOLKMOOT_H
#define FOLKMOOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FM_PRINTF(at) __attribute__((format(printf, at, at + 1)))

// Text and images

typedef struct {
  const char *media_type; // Such as "image/png".
  const void *data;       // The bytes of the image's file.
  size_t size;
} fm_image;

typedef struct {
  const fm_image *items;
  size_t count;
} fm_images;

// The result of a call. If it failed, `text` is the error message.
typedef struct {
  const char *text;
  bool failed;
  fm_images images; // These follow the text.
} fm_result;

// These work like `printf`, and return a string, a successful result and a failed result.
const char *fm_format(const char *format, ...) FM_PRINTF(1);
fm_result fm_ok(const char *format, ...) FM_PRINTF(1);
fm_result fm_fail(const char *format, ...) FM_PRINTF(1);
// Returns the result with a copy of the image added to it.
fm_result fm_with_image(fm_result result, fm_image image);

// JSON

// The text of a JSON value, or NULL for a missing value. Every function here accepts NULL.
typedef const char *fm_json;

fm_json fm_json_get(fm_json object, const char *key);
fm_json fm_json_at(fm_json array, size_t index);
// Each of these returns `otherwise` if the value is missing or has another type.
const char *fm_json_string(fm_json value, const char *otherwise);
int64_t fm_json_integer(fm_json value, int64_t otherwise);
double fm_json_number(fm_json value, double otherwise);
bool fm_json_bool(fm_json value, bool otherwise);
// Quotes a text as a JSON string, for building JSON with `fm_format`.
fm_json fm_json_quote(const char *text);
// Lets you write JSON without escaping its quotes, as in FM_JSON({"type": "object"}).
#define FM_JSON(...) #__VA_ARGS__

// Every role

typedef enum { FM_DEBUG, FM_INFO, FM_WARN, FM_ERROR } fm_level;

// Writes to the run's log, or in a unit test to stderr.
void fm_log(fm_level level, const char *format, ...) FM_PRINTF(2);
// Returns this plugin's `settings` table from the team file. It is `{}` if there is none.
fm_json fm_settings(void);
// Returns a value from the run's shared state.
fm_json fm_get_shared(const char *key);
// Sets a shared value. NULL removes the key. The change is discarded if the plugin's call fails.
void fm_set_shared(const char *key, fm_json value);

// HTTP

typedef struct {
  const char *name;
  const char *value;
} fm_header;

// Only the URL is required.
typedef struct {
  const char *method; // The default is "GET".
  const char *url;
  const fm_header *headers; // Ending in `{0}`.
  const void *body;
  size_t body_size; // If this is 0, the body is a string.
} fm_http_request;

typedef struct {
  const char *error; // Why there is no response, or NULL if there is one, whatever its status.
  int status;
  const fm_header *headers; // Ending in `{0}`.
  const char *body;         // A zero byte follows it, so a text can be used as a string.
  size_t body_size;
} fm_http_response;

// Sends a request to a host that the team file grants, and reads the whole response. Only a GET
// request follows redirects, and it leaves its headers behind if they lead to another host.
fm_http_response fm_http(fm_http_request request);
// Returns the value of the first header with this name, in any case, or NULL.
const char *fm_header_get(const fm_header *headers, const char *name);
// Escapes a text for use as a segment of a URL's path, or as a name or a value in its query.
const char *fm_url_escape(const char *text);

// Tools

typedef struct {
  fm_json arguments;           // An object that has passed the tool's schema.
  const char *caller;          // The name of the member that made the call.
  const char *idempotency_key; // Unique to this call of this run, and unchanged if it is repeated.
  const char *user;            // Whom the run is for, or NULL. No model can change this.
  const char *session;         // The id of the run's conversation, or NULL.
} fm_call;

typedef struct {
  const char *name;
  const char *description;
  fm_json parameters; // The JSON Schema of an object, or NULL for no parameters.
  fm_result (*run)(const fm_call *call); // An error is sent to the model.
} fm_tool;

// The plugin's tools, ending in `{0}`.
extern const fm_tool fm_tools[];

// The chat

typedef struct fm_chat fm_chat;

typedef struct {
  const char *source; // The speaker's name, or "user" for the task.
  const char *text;
  uint32_t turn; // The turn that produced the message, counted from 1. The task is turn 0.
  fm_images images;
} fm_message;

typedef struct {
  const char *name;
  const char *description;
} fm_member;

// Returns the members in order. The array ends with an entry whose name is NULL.
const fm_member *fm_members(fm_chat *chat);
// Returns whom the run is for, or NULL. No model can change this.
const char *fm_user(fm_chat *chat);
// Returns the id of the run's conversation, or NULL.
const char *fm_session(fm_chat *chat);
// Returns the number of messages. The first is the task, so there is at least one.
size_t fm_message_count(fm_chat *chat);
// Returns one message. If the index is past the end, its source and text are NULL.
fm_message fm_message_at(fm_chat *chat, size_t index);
// Returns a value that this agent or selector stored earlier in the run.
fm_json fm_get_state(fm_chat *chat, const char *key);
// Stores a value for later turns of this run. NULL removes the key.
void fm_set_state(fm_chat *chat, const char *key, fm_json value);

// Model requests

// The instructions and messages to send to a model. Any field may be left out.
typedef struct {
  const char *instructions; // The system prompt. For an agent, the default is its own instructions.
  bool no_transcript;       // If true, the model does not see the chat so far.
  // Messages to send after the transcript, alternating between user and assistant, ending in NULL.
  const char *const *exchange;
  const char *prompt; // A last user message.
  bool tools;         // Offers an agent's tools. The host runs them until the model replies with text.
  fm_images images;   // These follow the prompt, in the same message.
} fm_request;

// A selector

typedef struct {
  fm_chat *chat;
  const char *const *candidates; // Who may speak now, in the team's order.
  size_t candidate_count;        // At least one.
} fm_selection;

typedef enum {
  FM_DEFER,  // The same as FM_NARROW with all the candidates.
  FM_SPEAK,  // The named members speak, in parallel if there are several.
  FM_NARROW, // The next selector chooses among the names, or else the next in order speaks.
  FM_END,    // The chat is complete.
  FM_FAILED, // The selector failed: `reason` is the error, and the next selector chooses.
} fm_choice_kind;

typedef struct {
  fm_choice_kind kind;
  const char *const *names;
  size_t name_count;
  const char *reason; // Shown in the `speaker_selected` event. It may be NULL.
} fm_choice;

// Chooses one candidate. `reason` may be NULL.
fm_choice fm_speaker(const char *name, const char *reason);
// Calls the selector's model and returns its reply, which is not added to the chat. That is the
// `model` under `[selector]` in the team file, or else `[models.default]`. It fails if there is no
// model, or if the run has no turns left. If the model call fails, this function does not return.
fm_result fm_selection_ask(const fm_selection *selection, fm_request request);

// The plugin's selector.
fm_choice fm_select(const fm_selection *selection);

// An agent

typedef struct {
  fm_chat *chat;
  const char *name;         // The agent's name in the team.
  const char *instructions; // The agent's `instructions` in the team file.
  // The agent's tools, ending with an entry whose name is NULL. Call them with `fm_call_tool`.
  const fm_tool *tools;
} fm_turn;

// Calls the agent's model and returns its reply, which is not added to the chat. It fails if the
// agent has no model. If the model call fails, the run ends and this function does not return.
fm_result fm_ask(const fm_turn *turn, fm_request request);
// Calls one of the agent's tools. It fails if the tool fails or the call is refused.
fm_result fm_call_tool(const fm_turn *turn, const char *name, fm_json arguments);

// The plugin's agent, which returns the turn's message. An error ends the turn, but not the chat.
fm_result fm_take_turn(const fm_turn *turn);

// A hook

// When a hook is called. Each says what the moment's texts are.
typedef enum {
  FM_BEFORE_TURN = 1 << 0,  // There are no texts.
  FM_AFTER_TURN = 1 << 1,   // The turn's message.
  FM_BEFORE_MODEL = 1 << 2, // The instructions, then each message of the request.
  FM_AFTER_MODEL = 1 << 3,  // The reply, then the arguments of each of its tool calls, as JSON.
  FM_BEFORE_TOOL = 1 << 4,  // The arguments, as JSON.
  FM_AFTER_TOOL = 1 << 5,   // The result.
} fm_point;

typedef struct {
  fm_point point;
  fm_chat *chat;            // A hook can read the chat, but keeps no state in it.
  const char *member;       // Whose turn or call this is, or NULL for a selector's model call.
  const char *tool;         // The tool's name, or NULL if this is not a tool call.
  const char *const *texts; // What the hook may rewrite, with the changes of earlier hooks.
  size_t text_count;
} fm_moment;

typedef enum {
  FM_PROCEED,     // Changes nothing, and continues with the next hook.
  FM_REWRITE,     // Replaces the moment's texts with `texts`, and continues with the next hook.
  FM_BLOCK,       // Fails a tool call, or else ends the turn. `text` is the reason.
  FM_ANSWER,      // `text` and `images` are the tool's result, the model's reply or the turn's message.
  FM_END_RUN,     // Does the same as FM_BLOCK, and then ends the run.
  FM_HOOK_FAILED, // The hook failed, which counts as FM_BLOCK. `text` is the error.
} fm_verdict_kind;

typedef struct {
  fm_verdict_kind kind;
  const char *text;
  const char *const *texts; // As many as the moment has.
  fm_images images;
} fm_verdict;

// Replaces one of the moment's texts, and keeps the others.
fm_verdict fm_rewrite(const fm_moment *moment, size_t index, const char *text);

// The points at which the plugin's hook is called, joined with `|`.
extern const unsigned fm_points;
// The plugin's hook.
fm_verdict fm_intercept(const fm_moment *moment);

#endif
