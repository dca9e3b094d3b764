// Asks for a key, or sends the person to the company's provider.

import { hasKey, hasStatus } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { bind, focus, form } from "../parts/controls.js";
import { brand } from "../parts/frame.js";
import { leaveForProvider, signInMethods, signInWithKey } from "../state/account.js";
import { act } from "../state/actions.js";

const WRONG_KEY = "That key is wrong, or has been revoked.";

let key = "";
let problem = "";

export function signInView() {
  const hasProvider = signInMethods.value?.oidc;
  const message = problem || (hasKey() && "Your key is no longer accepted.");
  const field = h("input", {
    ...bind(key, (typed) => (key = typed)),
    type: "password",
    autocomplete: "current-password",
    required: true,
    mount: focus,
  });
  return h(
    "main",
    { class: "sign-in", mount: () => signInMethods.refresh() },
    form(
      { class: "stack" },
      () => act("sign in", submit),
      brand(),
      h("h1", {}, "Sign in"),
      hasProvider && [
        h(
          "a",
          { class: "button primary", href: "auth/login", onclick: leaveForProvider },
          "Sign in with your work account",
        ),
        h("p", { class: "ending" }, "or"),
      ],
      h("label", { class: "field" }, h("span", {}, "Your key"), field),
      message && h("p", { role: "alert", "data-tone": "bad" }, message),
      h("button", { class: hasProvider ? undefined : "primary" }, "Sign in with the key"),
    ),
  );
}

async function submit() {
  const typed = key.trim();
  key = "";
  problem = WRONG_KEY;
  // A header can carry nothing else, so no key has other characters.
  if (!/^[ -~]+$/.test(typed)) return;
  problem = "";
  try {
    await signInWithKey(typed);
  } catch (error) {
    problem = hasStatus(error, 401) ? WRONG_KEY : sentence(/** @type {Error} */ (error).message);
  }
}
