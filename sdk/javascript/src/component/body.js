// The body of a `Request` or a `Response`.

/** @typedef {Uint8Array<ArrayBuffer> | Blob | ReadableStream<Uint8Array> | null} Source */

/**
 * Returns a body's source, for a copy of its request or response. The original stays readable.
 * @type {(body: Body) => Source}
 */
export let copySource;

export class Body {
  /** @type {Source} */
  #source;
  #isUsed = false;

  static {
    copySource = (body) => {
      body.#requireUnused();
      if (!(body.#source instanceof ReadableStream)) return body.#source;
      const [kept, copy] = body.#source.tee();
      body.#source = kept;
      return copy;
    };
  }

  /** @param {unknown} body @param {HeadersInit | undefined} headers */
  constructor(body, headers) {
    const { source, type } = sourceOf(body);
    this.#source = source;
    this.headers = new Headers(headers);
    if (type && !this.headers.has("content-type")) this.headers.set("content-type", type);
  }

  /** The stream is made only on demand, because reading one is slow. */
  get body() {
    const source = this.#source;
    if (source === null || source instanceof ReadableStream) return source;
    this.#source = (source instanceof Blob ? source : new Blob([source])).stream();
    return this.#source;
  }

  get bodyUsed() {
    return this.#isUsed || (this.#source instanceof ReadableStream && this.#source.locked);
  }

  async bytes() {
    this.#requireUnused();
    const source = this.#source;
    if (source === null) return new Uint8Array();
    this.#isUsed = true;
    // The bytes are copied, since a clone may share them.
    if (source instanceof Uint8Array) return source.slice();
    const blob = source instanceof Blob ? source : new Blob(await chunksOf(source));
    return new Uint8Array(await blob.arrayBuffer());
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async blob() {
    return new Blob([await this.bytes()], { type: this.headers.get("content-type") ?? "" });
  }

  async text() {
    return new TextDecoder().decode(await this.bytes());
  }

  async json() {
    return JSON.parse(await this.text());
  }

  #requireUnused() {
    if (this.bodyUsed) throw new TypeError("the body has been read already");
  }
}

/**
 * Converts what a program may give as a body, and says which content type that implies.
 * @param {unknown} body
 * @returns {{ source: Source, type?: string }}
 */
function sourceOf(body) {
  if (body === undefined || body === null) return { source: null };
  if (body instanceof ArrayBuffer) return { source: new Uint8Array(body.slice()) };
  if (ArrayBuffer.isView(body)) {
    return { source: new Uint8Array(body.buffer, body.byteOffset, body.byteLength).slice() };
  }
  if (body instanceof ReadableStream) return { source: body };
  if (body instanceof Blob) return { source: body, type: body.type };
  if (body instanceof FormData) return encodeForm(body);
  const type = body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
  return { source: new TextEncoder().encode(String(body)), type: `${type};charset=UTF-8` };
}

/** @param {FormData} form */
function encodeForm(form) {
  const boundary = crypto.randomUUID();
  /** @param {string} name */
  const quote = (name) => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = [];
  for (const [name, value] of form) {
    parts.push(`--${boundary}\r\nContent-Disposition: form-data; name=${quote(name)}`);
    if (typeof value !== "string") {
      const type = value.type || "application/octet-stream";
      parts.push(`; filename=${quote(value.name)}\r\nContent-Type: ${type}`);
    }
    parts.push("\r\n\r\n", value, "\r\n");
  }
  parts.push(`--${boundary}--\r\n`);
  return { source: new Blob(parts), type: `multipart/form-data; boundary=${boundary}` };
}

/** @param {ReadableStream<Uint8Array>} stream */
async function chunksOf(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(Uint8Array.from(chunk));
  return chunks;
}
