#include <string.h>

#include "folkmoot.h"

// Chooses the member whose name appears in the last message.
fm_choice fm_select(const fm_selection *selection) {
  fm_message last = fm_message_at(selection->chat, fm_message_count(selection->chat) - 1);
  for (size_t index = 0; index < selection->candidate_count; index++) {
    const char *name = selection->candidates[index];
    if (strstr(last.text, name)) return fm_speaker(name, "named in the last message");
  }
  return (fm_choice){.kind = FM_DEFER};
}
