// Node's `os`. It describes the sandbox, and nothing of the machine.

import { process } from "./process.js";

export default {
  EOL: "\n",
  arch: () => process.arch,
  availableParallelism: () => 1,
  cpus: () => [{ model: "WebAssembly", speed: 0 }],
  endianness: () => "LE",
  homedir: () => "/tmp",
  hostname: () => "sandbox",
  platform: () => process.platform,
  tmpdir: () => "/tmp",
  type: () => "Linux",
  uptime: process.uptime,
};
