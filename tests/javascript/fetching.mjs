import assert from "node:assert/strict";

const { SITE, OTHER } = process.env;
const get = (path, options) => fetch(`http://${SITE}${path}`, options);
const text = async (path, options) => (await get(path, options)).text();

const post = { method: "post", body: new URLSearchParams({ tea: "thé" }) };
assert.equal(await text("/echo?a=1", post), `POST ${SITE} a=1 12 tea=th%C3%A9`);
assert.equal((await text("/large")).length, 3_000_000);
assert.deepEqual((await get("/cookies")).headers.getSetCookie(), ["a=1", "b=2"]);
const missing = await get("/missing");
assert.deepEqual([missing.ok, missing.status, missing.statusText], [false, 404, "Not Found"]);

// The server answers none of these until it has all three.
assert.deepEqual(await Promise.all([1, 2, 3].map(() => text("/together"))), ["met", "met", "met"]);
const { value } = await (await get("/endless")).body.getReader().read();
assert.equal(new TextDecoder().decode(value), "first\n");
await assert.rejects(text("/broken"), TypeError);
await assert.rejects(get("/never", { signal: AbortSignal.timeout(20) }), { name: "TimeoutError" });

const moved = await get(`/to/${SITE}`);
assert.deepEqual([moved.redirected, await moved.text()], [true, "a\n1\n2\n"]);
await assert.rejects(fetch(`http://${OTHER}/`), /is not granted/);
await assert.rejects(get(`/to/${OTHER}`), /is not granted/);
console.log("done");
