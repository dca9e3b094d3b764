// The build imports this before the plugin. It makes `settings()` throw during the build, because
// any value that the plugin read then would be frozen into the component.

import { host } from "./host.js";

host.settings = () => {
  throw new Error("there are no settings while a plugin is built\nhint: read them in a function");
};
