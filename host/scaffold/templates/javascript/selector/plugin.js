import { selector } from "folkmoot";

/** Chooses the member whose name appears in the last message. */
export const choose = selector(({ chat, candidates, explain }) => {
  const { text } = chat.last;
  const named = candidates.find((name) => text.includes(name));
  if (named) explain("named in the last message");
  return named;
});
