// The native functions, and calls to the host. `sandbox/host_calls.rs` is the other side.

/** The global object, to which a script may add anything. @type {Record<string, any>} */
export const globals = globalThis;

/** @type {import("./native.d.ts").Native} */
export const native = globals.native;
delete globals.native;

const NEWLINE = 10;

/** @param {string} text */
export function encode(text) {
  return native.encode(text.toWellFormed());
}

/** @param {Uint8Array[]} parts */
export function concat(parts) {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/**
 * @param {{operation: string} & Record<string, unknown>} header
 * @param {Uint8Array} [body]
 * @returns {{header: any, body: Uint8Array}}
 */
export function callHost(header, body = new Uint8Array()) {
  const response = native.callHost(concat([encode(`${JSON.stringify(header)}\n`), body]));
  const end = response.indexOf(NEWLINE);
  return {
    header: JSON.parse(native.decode(response.subarray(0, end))),
    body: response.subarray(end + 1),
  };
}

/** @param {1 | 2} stream @param {string} text */
export function print(stream, text) {
  native.write(stream, encode(text), null);
}

/** Returns a module of the library, which is parsed at its first use. @param {string} name @returns {any} */
export function library(name) {
  return native.importNow(`node:internal/${name}.js`);
}
