// Joins a plugin, its packages, the SDK and the polyfills into one module for QuickJS.

import { isBuiltin } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";
import { sourceTable } from "./sources.js";

/** @import { Build } from "./build.js" */

/** The plugin's source has a mistake. The message shows where. */
export class BundleError extends Error {}

/** @param {Build} build */
export async function bundle(build) {
  /** @type {string[]} */
  const interfaces = [];
  const { code, map } = await esbuild.transform(await bundleAsFunction(build, interfaces), {
    // These become calls of `Promise`, so that the SDK's event loop can run them.
    supported: { "async-await": false, "async-generator": false, "for-await": false },
    // QuickJS keeps the text of every function. Short lines keep a search of the source table quick.
    minifyWhitespace: true,
    lineLimit: 500,
    sourcemap: "external",
    sourcesContent: false,
  });
  const sources = sourceTable(JSON.parse(map));
  const prelude = [
    ...interfaces.sort().map((name) => `import ${variableOf(name)} from ${JSON.stringify(name)};`),
    `globalThis[Symbol.for("folkmoot.sources")] = ${JSON.stringify(sources)};`,
  ];
  const exports = "export const { tools, selector, agent, hook } = await $load();";
  // The prelude shares the first line, so that the lines in the table do not move.
  return { code: prelude.join("") + code + exports, sources };
}

/**
 * Returns the source of an async function, `$load`, which runs every module and returns the exports.
 * They go into a function because esbuild cannot rewrite an `await` at the top level.
 * @param {Build} build
 * @param {string[]} interfaces The WIT interfaces that it imports are added to this.
 */
async function bundleAsFunction(build, interfaces) {
  try {
    const { outputFiles, warnings } = await esbuild.build({
      stdin: { contents: entryModule(build), resolveDir: build.project },
      absWorkingDir: build.project,
      bundle: true,
      format: "esm",
      banner: { js: "async function $load() { let $exports;" },
      footer: { js: "return $exports; }" },
      // A package's code for workers or browsers needs nothing of Node.js.
      platform: "browser",
      conditions: ["worker", "module"],
      define: { "process.env.NODE_ENV": '"production"' },
      target: "es2024",
      plugins: [witModules(interfaces), driverModules],
      sourcemap: "inline",
      sourcesContent: false,
      write: false,
      logLevel: "silent",
    });
    if (warnings.length > 0) console.error(await format(warnings, "warning"));
    return outputFiles[0].text;
  } catch (thrown) {
    const { errors } = /** @type {esbuild.BuildFailure} */ (thrown);
    throw errors ? new BundleError(await format(errors.map(explainImport), "error")) : thrown;
  }
}

/** @param {Build} build */
function entryModule({ project, source, roles }) {
  // This path is the copy that the plugin imports, even if a package manager replaced the link.
  /** @param {string} file */
  const inSdk = (file) => JSON.stringify(join(project, "node_modules/folkmoot/src", file));
  const hasSharedState = roles.some((role) => role !== "hook");
  return `
    import ${inSdk("component/scheduling.js")};
    import "driver:polyfills";
    import ${inSdk("component/globals.js")};
    import { exportsOf } from ${inSdk("component/exports.js")};
    import { rolesOf } from ${inSdk("roles.js")};
    import { postponeCollection } from "driver:heap";
    import { check } from "driver:roles";
    import * as plugin from ${JSON.stringify(source)};
    ${hasSharedState ? 'import shared from "folkmoot:plugin/shared@1.0.0"' : "let shared"};
    const roles = rolesOf(plugin);
    check(roles, ${JSON.stringify(roles)});
    $exports = exportsOf(roles, shared);
    postponeCollection();`;
}

/**
 * Takes each WIT interface from a variable of the prelude, since a function cannot have an `import`.
 * @param {string[]} interfaces
 * @returns {esbuild.Plugin}
 */
function witModules(interfaces) {
  return {
    name: "wit",
    setup(build) {
      build.onResolve({ filter: /^(wasi|folkmoot):/ }, ({ path }) => ({ path, namespace: "wit" }));
      build.onLoad({ filter: /./, namespace: "wit" }, ({ path }) => {
        interfaces.push(path);
        return { contents: `module.exports = ${variableOf(path)};` };
      });
    },
  };
}

/** @param {string} witInterface */
function variableOf(witInterface) {
  return `$${witInterface.replace(/\W/g, "_")}`;
}

/**
 * Loads `driver:NAME` from this folder. Each is bundled apart from the plugin, so that neither gets
 * the other's packages, and so that the component has no path of this machine.
 * @type {esbuild.Plugin}
 */
const driverModules = {
  name: "driver",
  setup(build) {
    build.onResolve({ filter: /^driver:/ }, ({ path }) => ({
      path: path.slice("driver:".length),
      namespace: "driver",
    }));
    build.onLoad({ filter: /./, namespace: "driver" }, async ({ path }) => {
      const { outputFiles } = await esbuild.build({
        entryPoints: [fileURLToPath(new URL(`${path}.js`, import.meta.url))],
        bundle: true,
        format: "esm",
        // A package's code for browsers would use the very globals that it should provide.
        platform: "neutral",
        mainFields: ["main"],
        minify: true,
        keepNames: true,
        write: false,
      });
      return { contents: outputFiles[0].text };
    });
  },
};

/** @param {esbuild.Message} message @returns {esbuild.Message} */
function explainImport(message) {
  const name = message.text.match(/^Could not resolve "(.*)"$/)?.[1];
  if (name === undefined) return message;
  const isNode = isBuiltin(name) || name.startsWith("node:");
  if (!isNode && name.startsWith(".")) return message;
  const text = isNode ? `"${name}" is a part of Node.js that a plugin lacks` : message.text;
  const hint = isNode
    ? "use a web API instead, or a package that also runs in browsers"
    : "add its package with `npm install`";
  return { ...message, text, notes: [{ text: `hint: ${hint}`, location: null }] };
}

/** @param {esbuild.Message[]} messages @param {"error" | "warning"} kind */
async function format(messages, kind) {
  return (await esbuild.formatMessages(messages, { kind })).join("").trimEnd();
}
