#include <assert.h>
#include <string.h>

#include "folkmoot_testing.h"

int main(void) {
  fm_chat *chat = fm_test_chat((const char *[]){"ann", "bob", "cy", NULL}, "Begin.");
  assert(fm_select(fm_test_selection(chat)).kind == FM_DEFER);
  fm_test_say(chat, "ann", "Over to cy.");
  fm_choice choice = fm_select(fm_test_selection(chat));
  assert(choice.kind == FM_SPEAK && strcmp(choice.names[0], "cy") == 0);
}
