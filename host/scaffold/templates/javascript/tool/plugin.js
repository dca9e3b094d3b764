import { tool } from "folkmoot";

export const shout = tool(
  {
    description: "Says it loudly.",
    parameters: {
      text: { type: "string", description: "What to say." },
      times: { type: "integer", description: "How many times.", minimum: 0, default: 1 },
    },
  },
  ({ text, times }) => {
    if (!text) throw new Error("There is nothing to say.");
    return text.toUpperCase().repeat(times);
  },
);
