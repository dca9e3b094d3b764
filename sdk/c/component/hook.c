// Exports `fm_points` and `fm_intercept`.

#include <stdlib.h>

#include "host.h"

#define EXPORT(name) exports_folkmoot_plugin_hook_##name
#define MOMENTS(name) folkmoot_plugin_moments_##name

// The bit of an `fm_point` is at the index of its case in the WIT.
#define POINT_COUNT (FOLKMOOT_PLUGIN_TYPES_POINT_AFTER_TOOL + 1)

void EXPORT(points)(EXPORT(list_point_t) *list) {
  *list = (EXPORT(list_point_t)){calloc(POINT_COUNT, sizeof *list->ptr), 0};
  if (!list->ptr) abort();
  for (uint8_t point = 0; point < POINT_COUNT; point++) {
    if (fm_points & (1u << point)) list->ptr[list->len++] = point;
  }
}

bool EXPORT(intercept)(EXPORT(point_t) point, EXPORT(own_moment_t) owned, EXPORT(verdict_t) *result,
                       guest_string_t *error) {
  MOMENTS(borrow_moment_t) handle = MOMENTS(borrow_moment)(owned);
  guest_list_string_t texts;
  MOMENTS(method_moment_texts)(handle, &texts);
  fm_chat *chat = fm_chat_of(MOMENTS(method_moment_get_chat)(handle));
  fm_moment moment = {(fm_point)(1 << point), chat, NULL, NULL, fm_texts_from_wit(&texts), texts.len};
  guest_string_t member, tool;
  if (MOMENTS(method_moment_member)(handle, &member)) moment.member = fm_from_wit(&member);
  if (MOMENTS(method_moment_tool)(handle, &tool)) moment.tool = fm_from_wit(&tool);

  fm_verdict verdict = fm_intercept(&moment);
  switch (verdict.kind) {
  case FM_PROCEED: result->tag = FOLKMOOT_PLUGIN_TYPES_VERDICT_PROCEED; break;
  case FM_REWRITE:
    result->tag = FOLKMOOT_PLUGIN_TYPES_VERDICT_REWRITE;
    result->val.rewrite = fm_texts_to_wit(verdict.texts, verdict.texts ? moment.text_count : 0);
    break;
  case FM_BLOCK:
    result->tag = FOLKMOOT_PLUGIN_TYPES_VERDICT_BLOCK;
    result->val.block = fm_to_wit(verdict.text);
    break;
  case FM_ANSWER: {
    HOST(list_part_t) content = fm_parts_of(verdict.text, verdict.images);
    result->tag = FOLKMOOT_PLUGIN_TYPES_VERDICT_ANSWER;
    result->val.answer.ptr = content.ptr;
    result->val.answer.len = content.len;
    break;
  }
  case FM_END_RUN:
    result->tag = FOLKMOOT_PLUGIN_TYPES_VERDICT_END;
    result->val.end = fm_to_wit(verdict.text);
    break;
  default: *error = fm_to_wit(verdict.text); return false;
  }
  return true;
}
