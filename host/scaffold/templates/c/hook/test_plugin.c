#include <assert.h>

#include "folkmoot_testing.h"

static fm_verdict_kind verdict_on(const char *arguments) {
  fm_chat *chat = fm_test_chat((const char *[]){"ann", NULL}, "Begin.");
  return fm_intercept(fm_test_moment(chat, FM_BEFORE_TOOL, (const char *[]){arguments, NULL})).kind;
}

int main(void) {
  assert(verdict_on(FM_JSON({"sql": "SELECT 1"})) == FM_PROCEED);
  assert(verdict_on(FM_JSON({"sql": "drop table users"})) == FM_BLOCK);
}
