// Who is signed in, and the teams that they may use.

import { get, request, setKey } from "../lib/api.js";
import { Resource } from "../lib/resource.js";

/** @import { Me, Member, Team, TeamFile } from "../types.js" */

const HUES = 6;
const RETURN_ITEM = "return-to";

/** @type {Resource<Me>} */
export const me = new Resource(() => get("v1/me"));

/** @type {Resource<Team[]>} */
export const teams = new Resource(async () => (await get("v1/teams")).teams);

/** Only admins see these. @type {Resource<TeamFile[]>} */
export const teamFiles = new Resource(async () => {
  return me.value?.admin ? (await get("v1/team-files")).files : [];
});

/** @type {Resource<{ oidc: boolean }>} */
export const signInMethods = new Resource(() => get("auth/methods"));

/** @param {string} name */
export const findTeam = (name) => teams.value?.find((team) => team.name === name);

/** Returns a speaker's colour, which is the same on every screen. @param {string} team @param {string} name */
export function hueOf(team, name) {
  const index = memberNames(findTeam(team)?.agents ?? []).indexOf(name);
  if (index >= 0) return index % HUES;
  return [...name].reduce((sum, letter) => sum + (letter.codePointAt(0) ?? 0), 0) % HUES;
}

/** @param {Member[]} members @returns {string[]} */
const memberNames = (members) =>
  members.flatMap(({ name, members }) => [name, ...memberNames(members)]);

/** Keeps a key only if the server accepts it. @param {string} key */
export async function signInWithKey(key) {
  await request("v1/me", { headers: { authorization: `Bearer ${key}` } });
  setKey(key);
  // A fresh page holds nothing of whoever was signed in before.
  location.reload();
}

/** The provider sends the person back to the front page, so the address is kept meanwhile. */
export function leaveForProvider() {
  setKey(undefined);
  sessionStorage.setItem(RETURN_ITEM, location.hash);
}

export function returnFromProvider() {
  const address = sessionStorage.getItem(RETURN_ITEM);
  sessionStorage.removeItem(RETURN_ITEM);
  if (address) history.replaceState(null, "", address);
}

export async function signOut() {
  await request("auth/logout", { method: "POST" }).finally(() => sessionStorage.clear());
  location.replace(location.pathname);
}
