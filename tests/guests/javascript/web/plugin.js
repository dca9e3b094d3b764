// Uses the event loop, the web's globals and npm packages. The server is in e2e/javascript.rs.

import { agent, settings, tool } from "folkmoot";
import ky from "ky";
import chunk from "lodash/chunk.js";
import * as z from "zod";
import { sleep, stumble } from "./helpers.js";

const awaitedAtLoad = await Promise.resolve("loaded");

const url = (path) => `http://${settings().site}${path}`;
const get = async (path, options) => (await fetch(url(path), options)).text();
const simple = (run) => tool({ description: "" }, run);

export const order = simple(async () => {
  const seen = [awaitedAtLoad];
  clearTimeout(setTimeout(() => seen.push("cleared")));
  setTimeout((word) => seen.push(word), 0, "timer");
  queueMicrotask(() => seen.push("microtask"));
  seen.push("now");
  await sleep(1);
  async function* ticks() {
    yield await new Promise((resolve) => setInterval(resolve, 1, "tick"));
  }
  for await (const tick of ticks()) seen.push(tick);
  return seen;
});

export const globals = simple(() => [
  new URL("../b?c=1 2", "https://example.com/x/y/").href,
  new TextDecoder().decode(new TextEncoder().encode("é你")),
  structuredClone(new Map([[1, "copied"]])).get(1),
  Buffer.from(atob(btoa("hi"))).toString("hex"),
  z.uuidv4().safeParse(crypto.randomUUID()).success,
  performance.now() >= 0,
  chunk([1, 2, 3], 2),
]);

// The server answers neither request until it has both.
export const together = simple(() => Promise.all([get("/pair"), get("/pair")]));

export const posts = simple(async () => {
  const form = new FormData();
  form.set("file", new Blob(["inside"]), "a.txt");
  const large = "é".repeat(600_000);
  return [
    await ky.post(url("/echo"), { json: { a: "你" } }).text(),
    (await get("/echo", { method: "POST", body: form })).includes('filename="a.txt"'),
    (await get("/echo", { method: "PUT", body: large })) === `PUT ${large}`,
    await get("/temporary", { method: "POST", body: "kept" }),
    await get("/see-other", { method: "POST", body: "dropped" }),
  ];
});

export const impatient = simple(() => get("/never", { signal: AbortSignal.timeout(1) }));

export const refused = simple(() => fetch(url("/echo").replace("127.0.0.1", "localhost")));

export const stuck = simple(() => new Promise(() => {}));

export const careless = simple(async () => {
  stumble();
  await sleep(0);
  return "fine";
});

export const measure = tool(
  {
    description: "",
    parameters: z.object({
      word: z
        .string()
        .refine(async (word) => word !== "rude", "be polite")
        .transform((word) => word.length),
      times: z.int().default(2),
    }),
  },
  ({ word, times }) => word * times,
);

/** What it asks depends on the order of responses and timers, which a replay must repeat. */
export const racer = agent(async (turn) => {
  const seen = [];
  const held = get("/held").then((text) => seen.push(text));
  seen.push(await get("/echo"));
  await sleep(20);
  seen.push("slept");
  await Promise.all([get("/release"), held]);

  const impatience = new AbortController();
  const first = get("/second-time", impatience).catch((error) => seen.push(error.name));
  await get("/first-time-began");
  impatience.abort();
  await first;
  seen.push(await get("/second-time"));

  const underWay = get("/echo", { method: "POST", body: "late" });
  await sleep(0);
  const reply = turn.ask(`${seen} ${crypto.randomUUID()}`);
  return [...seen, reply, await underWay].join();
});
