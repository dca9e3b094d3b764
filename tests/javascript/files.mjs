import fs, { readFileSync } from "node:fs";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import readline from "node:readline";

fs.mkdirSync("out/deep", { recursive: true });
await writeFile("out/orders.csv", "item,cups\r\nthé,2\r\n");
fs.appendFileSync("out/orders.csv", "milk,1");
fs.copyFileSync("out/orders.csv", "out/deep/copy.csv");
fs.renameSync("out/deep/copy.csv", "out/deep/moved.csv");
console.log(await readdir("out", { recursive: true }), fs.statSync("out/orders.csv").size);
console.log(fs.readdirSync("out", { withFileTypes: true }).map((entry) => entry.isDirectory()));
for await (const line of readline.createInterface({ input: fs.createReadStream("out/orders.csv") })) {
  console.log(line.split(","));
}

await new Promise((resolve) => {
  fs.createReadStream("out/orders.csv").pipe(fs.createWriteStream("out/piped")).on("finish", resolve);
});
console.log(await readFile("out/piped", "utf8"));
const fd = fs.openSync("out/piped", "r+");
fs.writeSync(fd, "ITEM", 0);
const start = Buffer.alloc(6);
console.log(fs.readSync(fd, start), start.toString());
fs.closeSync(fd);

for (const mistake of [
  () => readFileSync("missing.txt"),
  () => readFileSync("out"),
  () => fs.mkdirSync("out"),
  () => fs.rmdirSync("out"),
  () => fs.writeFileSync("out/piped", "", { flag: "wx" }),
  () => fs.writeFileSync("out/piped", { not: "text" }),
]) {
  try {
    mistake();
  } catch (error) {
    console.log(error.code);
  }
}
await new Promise((resolve) => fs.readFile("missing.txt", (error) => resolve(console.log(error.message))));
console.log(readFileSync("out/piped").length);

fs.writeFileSync("out/data.json", '\uFEFF{"cups": 2}');
fs.writeFileSync("out/common.cjs", 'exports.cups = require("./data.json").cups;');
fs.writeFileSync("out/module.mjs", 'import { cups } from "./common.cjs"; export default await cups * 2;');
console.log((await import("./out/module.mjs")).default, createRequire(import.meta.url)("./out/common.cjs"));
fs.rmSync("out", { recursive: true });
console.log(fs.existsSync("out"));
