const assert = require("node:assert");
const crypto = require("node:crypto");
const { EventEmitter } = require("node:events");
const path = require("node:path");
const util = require("node:util");

console.log(
  path.join("a", "..", "b/", "c.txt"),
  path.resolve("/x", "y", "../z"),
  path.normalize("../a//"),
);
console.log(path.parse("/home/a.tar.gz"), path.relative("/a/b/c", "/a/d"), path.dirname("/a"));

const bytes = Buffer.from("héllo, 世界");
for (const encoding of ["hex", "base64", "base64url", "latin1"]) {
  console.log(
    Buffer.from(bytes.toString(encoding), encoding).equals(bytes),
    bytes.toString(encoding),
  );
}
console.log(
  bytes.slice(1, 3).toString(),
  bytes.indexOf("llo"),
  bytes.readUInt16BE(1),
  JSON.stringify(bytes),
);
console.log(
  Buffer.concat([Buffer.alloc(2, 1), Buffer.from([2])]),
  Buffer.byteLength("é"),
  btoa("a"),
);
const decoder = new TextDecoder();
console.log(
  [...bytes].map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true })).join(""),
);
console.log(new TextEncoder().encode("é\ud800"));

const url = new URL("../b c?x=1&x=2#top", "https://user@Example.com:443/a/d/");
url.searchParams.set("y", "é &+");
url.port = 8080;
console.log(
  url.href,
  url.origin,
  url.searchParams.getAll("x"),
  Object.fromEntries(url.searchParams),
);

console.log(crypto.createHash("sha256").update("te").update("a").digest("hex"));
console.log(
  crypto.createHmac("sha1", "key").update("tea").digest("base64"),
  crypto.randomUUID().length,
);

const original = { when: new Date(0), seen: new Set([{ a: 1 }]), bytes: new Uint8Array(2) };
assert.deepStrictEqual(structuredClone(original), original);
assert.deepEqual({ a: 1 }, { a: "1" });
assert.throws(() => JSON.parse("{"), SyntaxError);
for (const check of [
  () => assert.deepStrictEqual({ a: [1] }, { a: ["1"] }),
  () => assert.deepStrictEqual(new Set([1]), new Set([2])),
  () => assert.deepStrictEqual(new Date(0), new Date(1)),
  () => assert.strict.equal(1, "1"),
  () => assert.throws(() => {}),
  () => assert(0),
]) {
  assert.throws(check, { name: "AssertionError", code: "ERR_ASSERTION" });
}

const emitter = new EventEmitter();
emitter.once("tea", (cups) => console.log(util.format("%d cups", cups)));
console.log(emitter.emit("tea", 2), emitter.emit("tea", 3));

setTimeout(() => console.log("later"), 200);
clearTimeout(setTimeout(() => console.log("never"), 1));
let count = 0;
const interval = setInterval(() => ++count === 3 && clearInterval(interval), 1);
setImmediate(() => console.log("immediate"));
Promise.resolve().then(() => console.log("promise"));
process.nextTick(() => console.log("tick"));
process.on("exit", (status) => console.log("exit", status, count));
