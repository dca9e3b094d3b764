// Imported before a plugin that is being built. What it read now would be frozen into the component.

import { host } from "./host.js";

host.settings = () => {
  throw new Error("there are no settings while a plugin is built\nhint: read them in a function");
};
