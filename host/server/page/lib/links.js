// The page's addresses, such as `#run/ID`.

/** @param {string} screen @param {string[]} names */
export const linkTo = (screen, ...names) =>
  `#${[screen, ...names].map(encodeURIComponent).join("/")}`;

/** Returns the screen and the names in the current address. */
export function currentAddress() {
  const parts = location.hash.slice(1).split("/");
  try {
    return parts.map(decodeURIComponent);
  } catch {
    // A malformed escape is taken as it is, and so names nothing.
    return parts;
  }
}
