#include "folkmoot.h"

// Calls the agent's model, and numbers the replies.
fm_result fm_take_turn(const fm_turn *turn) {
  long long count = fm_json_integer(fm_get_state(turn->chat, "count"), 0) + 1;
  fm_set_state(turn->chat, "count", fm_format("%lld", count));
  fm_result answer = fm_ask(turn, (fm_request){0});
  return answer.failed ? answer : fm_ok("%lld. %s", count, answer.text);
}
