// Loads a plugin natively, and writes its roles to the file `roles` in the current folder.

import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [jco, source, sdk] = process.argv.slice(2);

// Bundled first, since Node 20 cannot load TypeScript.
const { build } = await import(pathToFileURL(createRequire(jco).resolve("rolldown")).href);
writeFileSync(
  "probe.js",
  `import ${JSON.stringify(`${sdk}/loading.js`)};
  import * as plugin from ${JSON.stringify(source)};
  import { rolesOf } from ${JSON.stringify(`${sdk}/roles.js`)};
  export const roles = rolesOf(plugin);`,
);
try {
  await build({ input: "probe.js", platform: "node", output: { file: "probe.mjs" } });
  const { roles } = await import(pathToFileURL("probe.mjs").href);
  const found = [roles.tools.size && "tool", roles.selector && "selector", roles.agent && "agent"];
  writeFileSync("roles", found.filter(Boolean).join(" "));
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
// A timer that the plugin has set would keep Node alive.
process.exit(0);
