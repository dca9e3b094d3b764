// What Node.js loads for `folkmoot`. A plugin's bundler gets ../index.js instead, since it does not
// match the export condition `node`. The documentation is in ../../types/app.
//
// | Job | Modules |
// |---|---|
// | Plain values | errors, values, models, results, output, stop |
// | The host's process | binary, connection |
// | Calling the program's functions | callback, request, functions, tools |
// | Describing teams | model, description, agent |
// | Running teams and code | host, loader, run, team, sandbox |

export * from "../index.js";
export { Agent } from "./agent.js";
export {
  FolkmootError,
  HostError,
  NotFoundError,
  RunError,
  TeamError,
  ToolError,
  UsageError,
} from "./errors.js";
export { connect, defaultHost, Host } from "./host.js";
export { Model } from "./model.js";
export { Sandbox } from "./sandbox.js";
export * as stop from "./stop.js";
export { load, Team } from "./team.js";
