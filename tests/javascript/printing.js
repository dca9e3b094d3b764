class Point {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
}
const loop = { name: "loop" };
loop.self = loop;

console.log("text", 1, -0, 2n, true, null, undefined, Symbol("s"), ["it's", "a\nb"], [], {});
console.log({ a: 1, "b-c": { d: { e: { f: 1 } } }, [Symbol("k")]: [[[[1]]]] }, loop);
console.log(new Point(1, 2), Point, class Line extends Point {}, () => {}, Math.max);
console.log(new Map([["a", { b: 1 }]]), new Set([1, "two"]), new Map(), Object.create(null));
console.log(new Date(0), /a+/gi, new Uint8Array(3), Array(4), Promise.resolve(4), Object(3));
console.log(Array.from({ length: 30 }, (_, index) => index ** 3));
console.log(Array.from({ length: 120 }, (_, index) => index));
console.log("the quick brown fox jumps over the lazy dog again and again".split(" "));
console.log(Array.from({ length: 8 }, (_, id) => ({ id, name: `customer ${id}`, tags: ["a"] })));
console.log({ list: Array(9).fill(0.5), nested: { text: "word ".repeat(20), empty: [] } });
console.log([{ a: { b: { c: 1 } } }], "abc".match(/b/), Buffer.from("tea"));
for (let length = 58; length < 66; length++) console.log({ a: "x".repeat(length), b: 1 });
console.log("%s is %d%% of %j %o", "tea", 40.5, { a: 1 }, "x", "more");
console.group("group");
console.log({ a: 1 }, "two\nlines");
console.groupEnd();
console.table([{ item: "tea", price: 3.5 }, { item: "milk" }]);
console.table(["a", "b"]);
console.dir({ a: { b: { c: { d: 1 } } } }, { depth: null });

console.log(
  (1234567.8915).toLocaleString(),
  (1.005).toLocaleString("en-US", { maximumFractionDigits: 2 }),
);
console.log(new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" }).format(-1234.5));
console.log((0.256).toLocaleString(undefined, { style: "percent" }), (10n ** 20n).toLocaleString());
const day = new Date("2024-03-05T14:07:09Z");
const long = { weekday: "long", year: "numeric", month: "long", day: "numeric" };
console.log(day.toLocaleDateString(), day.toLocaleDateString("en-US", long));
console.log(
  day.toLocaleString("en-US", { month: "short" }),
  day.toLocaleString().replace(/\s/g, " "),
);
console.log(
  ["b", "Zoe", "émile", "A", "a", "_x", "eve", "10", "9"].sort((a, b) => a.localeCompare(b)).join(),
);
console.log(["v10", "v9"].sort(new Intl.Collator("en", { numeric: true }).compare));
