import { selector } from "folkmoot";

/** Whoever the last message names speaks next. */
export const choose = selector(({ chat, candidates, explain }) => {
  const { text } = chat.last;
  const named = candidates.find((name) => text.includes(name));
  if (named) explain("named in the last message");
  return named;
});
