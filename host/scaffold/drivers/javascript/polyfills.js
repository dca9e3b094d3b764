// The standard classes that QuickJS lacks and that need no host. They come from the toolchain's
// packages, and are part of every plugin.

import "core-js/actual/promise";
import "core-js/actual/array/from-async";
import "core-js/actual/structured-clone";
import "core-js/actual/url";
import "core-js/actual/url-search-params";
import "web-streams-polyfill/polyfill";
import * as encoding from "@exodus/bytes/encoding-lite.js";
// biome-ignore lint/style/useNodejsImportProtocol: this is the package, and not Node's module.
import { Buffer } from "buffer";
import { Event, EventTarget, setErrorHandler } from "event-target-shim";
import { Blob, File, FormData } from "formdata-node";
import { Headers } from "headers-polyfill";

const { TextDecoder, TextDecoderStream, TextEncoder, TextEncoderStream } = encoding;

// The package would otherwise only print what a listener throws.
setErrorHandler((error) =>
  queueMicrotask(() => {
    throw error;
  }),
);

Object.assign(globalThis, {
  Blob,
  Buffer,
  Event,
  EventTarget,
  File,
  FormData,
  Headers,
  TextDecoder,
  TextDecoderStream,
  TextEncoder,
  TextEncoderStream,
});
