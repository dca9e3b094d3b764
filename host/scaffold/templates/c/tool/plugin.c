#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "folkmoot.h"

static fm_result shout(const fm_call *call) {
  const char *text = fm_json_string(fm_json_get(call->arguments, "text"), "");
  size_t times = (size_t)fm_json_integer(fm_json_get(call->arguments, "times"), 1);
  size_t length = strlen(text);
  if (length == 0) return fm_fail("There is nothing to say.");

  char *loud = calloc(times + 1, length + 1);
  if (!loud) return fm_fail("That is too long.");
  for (size_t at = 0; at < length * times; at++) {
    loud[at] = (char)toupper((unsigned char)text[at % length]);
  }
  fm_result result = fm_ok("%s", loud);
  free(loud);
  return result;
}

const fm_tool fm_tools[] = {
    {
        .name = "shout",
        .description = "Says it loudly.",
        .parameters = FM_JSON({
          "type": "object",
          "properties": {
            "text": {"type": "string", "description": "What to say."},
            "times": {"type": "integer", "description": "How many times.", "minimum": 0, "maximum": 255}
          },
          "required": ["text"]
        }),
        .run = shout,
    },
    {0},
};
