#include <assert.h>
#include <string.h>

#include "folkmoot_testing.h"

int main(void) {
  fm_chat *chat = fm_test_chat((const char *[]){"ann", NULL}, "Begin.");
  fm_test_reply(chat, "Yes.");
  fm_test_reply(chat, "No.");
  assert(strcmp(fm_take_turn(fm_test_turn(chat, "ann")).text, "1. Yes.") == 0);
  assert(strcmp(fm_take_turn(fm_test_turn(chat, "ann")).text, "2. No.") == 0);
}
