/** What `../native.rs` and `../files.rs` give the library. A file's error has WASI's `errno`. */
export interface Native {
  /** The JSON of how a child process was started. It is empty for the host's own script. */
  argument: string;
  callHost(request: Uint8Array): Uint8Array;
  exit(status: number): never;
  sleep(milliseconds: number): void;
  /** The text must be well formed. */
  encode(text: string): Uint8Array<ArrayBuffer>;
  decode(bytes: Uint8Array): string;
  random(length: number): Uint8Array;
  hash(algorithm: string, bytes: Uint8Array): Uint8Array | undefined;
  parseUrl(text: string, base: string | undefined): string[] | undefined;
  changeUrl(href: string, part: string, value: string): string;
  promiseState(promise: Promise<unknown>): { value?: unknown; reason?: unknown };
  runScript(name: string, source: string): unknown;
  runModule(name: string, source: string): Promise<void>;
  importNow(name: string): Record<string, unknown>;

  open(path: string, flags: string): number;
  read(file: number, length: number | null, position: number | null): Uint8Array<ArrayBuffer>;
  write(file: number, bytes: Uint8Array, position: number | null): void;
  close(file: number): void;
  stat(path: string, followsLink: boolean): [kind: string, size: number, modified: number];
  list(folder: string): string[];
  mkdir(path: string): void;
  rmdir(path: string): void;
  unlink(path: string): void;
  rename(from: string, to: string): void;
}
