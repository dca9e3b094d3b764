// The whole page is drawn from its state. Whatever changes that state calls `redraw`.

let draw = () => {};
let isScheduled = false;

/** @param {() => void} drawPage */
export function drawWith(drawPage) {
  draw = drawPage;
}

/** Draws the page before the next frame, once however often this is called. */
export function redraw() {
  if (isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(() => {
    isScheduled = false;
    draw();
  });
}
