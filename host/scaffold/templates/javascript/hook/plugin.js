import { hook } from "folkmoot";

/** Blocks any tool call whose arguments would drop a table. */
export const guard = hook("before_tool", ({ texts }) => {
  if (/drop table/i.test(texts[0])) return { block: "no table may be dropped" };
});
