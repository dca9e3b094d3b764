// Opens the screen that the address names, keeps its state fresh, and draws it.
//
// `lib` knows nothing of teams. `state` holds what the server has said and what the person has typed,
// and makes no elements. `parts` and `screens` are functions from that state to elements.

import { connection } from "./lib/api.js";
import { render } from "./lib/dom.js";
import { currentAddress } from "./lib/links.js";
import { drawWith } from "./lib/redraw.js";
import { closeDialog, overlay } from "./parts/dialog.js";
import { focusScreen, frame, notFound } from "./parts/frame.js";
import { restoreTheme } from "./parts/theme.js";
import { chatScreen } from "./screens/chat.js";
import { compareScreen } from "./screens/compare.js";
import { connectedScreen, connectScreen } from "./screens/connect.js";
import { editorScreen } from "./screens/editor.js";
import { homeScreen } from "./screens/home.js";
import { signInView } from "./screens/sign_in.js";
import { teamScreen } from "./screens/team.js";
import { usageScreen } from "./screens/usage.js";
import { me, returnFromProvider, teamFiles, teams } from "./state/account.js";
import { showFailure } from "./state/actions.js";
import { hasUnsavedText } from "./state/editor.js";
import { runList } from "./state/run_list.js";

/**
 * @typedef {object} Screen
 * @property {() => import("./parts/frame.js").Content} content
 * @property {() => unknown} [refresh] Reads its state from the server.
 * @property {() => boolean} [isLive] Whether that state may change at any moment.
 */

const TICK_MS = 1500;
/** What is not live is read again after this many ticks. */
const SLOW_TICKS = 3;

const root = /** @type {HTMLElement} */ (document.getElementById("root"));
let screen = homeScreen();
let screenClosed = new AbortController();
let screenAddress = "";
let visits = 0;
let ticks = 0;

/** @param {AbortSignal} closed @returns {Screen} */
function openScreen(closed) {
  const [kind, name, other] = currentAddress();
  if (kind === "") return homeScreen();
  if (kind === "usage") return usageScreen();
  if (kind === "team" && name) return teamScreen(name);
  if (kind === "run" && name) return chatScreen(name, closed);
  if (kind === "compare" && name && other) return compareScreen([name, other], closed);
  if (kind === "connect" && name) return connectScreen(name);
  if (kind === "connected") return connectedScreen();
  if (kind === "edit" && name) return editorScreen(name);
  return { content: () => notFound("No such page", "This address leads nowhere.") };
}

function navigate() {
  screenClosed.abort();
  screenClosed = new AbortController();
  screen = openScreen(screenClosed.signal);
  screenAddress = location.hash;
  visits += 1;
  closeDialog();
  showFailure("");
  refreshAll();
}

function refreshAll() {
  if (document.hidden || connection.needsSignIn) return;
  screen.refresh?.();
  me.refresh().then(() => teamFiles.refresh());
  teams.refresh();
  runList.refresh();
}

function tick() {
  ticks += 1;
  if (ticks % SLOW_TICKS === 0 || connection.isLost) refreshAll();
  else if (screen.isLive?.() && !document.hidden && !connection.needsSignIn) screen.refresh?.();
}

function draw() {
  if (connection.needsSignIn) {
    document.title = "Sign in · Folkmoot";
    render(root, signInView());
    return;
  }
  // Until the server has answered, it is not known whether to show the page or the sign-in.
  if (!me.value && !me.error) return;
  const content = screen.content();
  document.title = `${content.needsAttention ? "Needs you · " : ""}${content.title} · Folkmoot`;
  // If the address is not the screen's, it has only just changed, and another screen is about to open.
  if (content.address && content.address !== screenAddress && location.hash === screenAddress) {
    screenAddress = content.address;
    history.replaceState(null, "", screenAddress);
  }
  keepingFocus(() => render(root, frame(content, `visit ${visits}`), overlay()));
}

/** Gives the focus back to an element that has moved, or to the screen if that element is gone.
 * @param {() => void} change */
function keepingFocus(change) {
  const before = document.activeElement;
  const hadBox = document.getElementById("message");
  change();
  const now = document.activeElement;
  const hasNewBox = document.getElementById("message") !== hadBox;
  if (hasNewBox && (now === document.body || now?.localName === "main")) focusScreen();
  else if (now !== document.body || before === document.body) return;
  else if (before instanceof HTMLElement && before.isConnected)
    before.focus({ preventScroll: true });
  else focusScreen();
}

// The second click of a double click may land on a button that the first has only just put there.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button"))
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
addEventListener("beforeunload", (event) => {
  if (hasUnsavedText()) event.preventDefault();
});
addEventListener("hashchange", navigate);
addEventListener("online", refreshAll);
document.addEventListener("visibilitychange", refreshAll);
setInterval(tick, TICK_MS);

restoreTheme();
returnFromProvider();
drawWith(draw);
navigate();
