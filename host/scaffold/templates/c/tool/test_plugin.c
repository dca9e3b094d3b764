#include <assert.h>
#include <string.h>

#include "folkmoot_testing.h"

int main(void) {
  fm_result result = fm_test_call(fm_tools, "shout", FM_JSON({"text": "ha", "times": 2}));
  assert(strcmp(result.text, "HAHA") == 0);
  assert(fm_test_call(fm_tools, "shout", FM_JSON({"text": ""})).failed);
}
