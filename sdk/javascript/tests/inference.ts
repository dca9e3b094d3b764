// Checks that the types of a tool's arguments are inferred from its schema. Only tsc reads this file.

import { tool } from "folkmoot";
import * as z from "zod";

const plan = tool(
  {
    description: "Plans.",
    parameters: {
      stops: {
        type: "array",
        items: { type: "object", properties: { x: { type: "number" } }, required: ["x"] },
      },
      mode: { enum: ["fast", "exact"], default: "fast" },
      note: { type: "string" },
    },
    optional: ["note"],
  },
  ({ stops, mode, note }) => {
    mode satisfies "fast" | "exact";
    // @ts-expect-error: it may be left out.
    note.length;
    return stops[0].x;
  },
);

plan({ stops: [{ x: 1 }] }) satisfies number;
// @ts-expect-error: `stops` is required.
plan({});
// @ts-expect-error: not in the enum.
plan({ stops: [], mode: "slow" });

const measure = tool(
  {
    description: "Measures.",
    parameters: z.object({
      word: z.string().transform((word) => word.length),
      times: z.int().default(2),
    }),
  },
  async ({ word, times }) => word * times,
);

measure({ word: "abc" }) satisfies Promise<number>;
// @ts-expect-error: it takes what the model writes, and not what the transform gives.
measure({ word: 3 });
