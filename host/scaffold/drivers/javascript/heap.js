// Runs inside WebAssembly, just before its memory is saved.

/**
 * QuickJS collects garbage when its heap has grown by half since it last did. If the saved heap
 * were just under that mark, every call would pay for a collection. A large buffer causes one now.
 */
export function postponeCollection() {
  const { mallocSize } = Object(globalThis).__cqjs.getMemoryUsage();
  // The mark is checked when an object is made.
  return [new ArrayBuffer(mallocSize), {}].length;
}
