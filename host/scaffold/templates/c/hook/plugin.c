#include <ctype.h>
#include <string.h>

#include "folkmoot.h"

const unsigned fm_points = FM_BEFORE_TOOL;

// Blocks any tool call whose arguments would drop a table.
fm_verdict fm_intercept(const fm_moment *moment) {
  char *arguments = (char *)fm_format("%s", moment->texts[0]);
  for (char *at = arguments; *at; at++) *at = (char)toupper((unsigned char)*at);
  if (strstr(arguments, "DROP TABLE")) {
    return (fm_verdict){.kind = FM_BLOCK, .text = "no table may be dropped"};
  }
  return (fm_verdict){.kind = FM_PROCEED};
}
