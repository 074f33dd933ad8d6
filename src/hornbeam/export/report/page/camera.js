// Panning and zooming the canvas within its viewport.

const viewport = byId("viewport");
const MARGIN = 20;

const camera = {
  x: 0,
  y: 0,
  scale: 1,

  move(dx, dy) {
    this.x += dx;
    this.y += dy;
    byId("canvas").style.transform = `translate(${this.x}px,${this.y}px) scale(${this.scale})`;
  },

  // The point of the viewport at (x, y) stays where it is.
  zoom(factor, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
    const change = clamp(this.scale * factor, 0.02, 3) / this.scale;
    this.scale *= change;
    this.move((this.x - x) * (change - 1), (this.y - y) * (change - 1));
  },

  scaleFor: ({ width, height }) =>
    Math.min((viewport.clientWidth - 2 * MARGIN) / width, (viewport.clientHeight - 2 * MARGIN) / height, 1.15),

  // What is too tall at `leastScale` is shown from its top.
  fit(size, leastScale = 0) {
    this.scale = Math.max(this.scaleFor(size), leastScale);
    this.x = (viewport.clientWidth - size.width * this.scale) / 2;
    this.y = Math.max((viewport.clientHeight - size.height * this.scale) / 2, MARGIN);
    this.move(0, 0);
  },

  bringIntoView(element) {
    const [box, frame] = [element.getBoundingClientRect(), viewport.getBoundingClientRect()];
    const needed = (start, end) =>
      Math.max(frame[start] + MARGIN - box[start], 0) || Math.min(frame[end] - MARGIN - box[end], 0);
    this.move(needed("left", "right"), needed("top", "bottom"));
  },
};

let drag = null;
viewport.addEventListener("pointerdown", (event) => (drag = event.button ? null : event));
viewport.addEventListener("pointermove", (event) => {
  if (!event.buttons) drag = null;
  if (drag?.pointerId !== event.pointerId) return;
  const [dx, dy] = [event.clientX - drag.clientX, event.clientY - drag.clientY];
  // A hand that slips a little is still clicking. Capturing the pointer cancels the click.
  if (!viewport.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < 4) return;
  viewport.setPointerCapture(event.pointerId);
  camera.move(dx, dy);
  drag = event;
});
viewport.addEventListener("wheel", (event) => {
  // A plain scroll is left to move the page.
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  const frame = viewport.getBoundingClientRect();
  const factor = Math.exp(-clamp(event.deltaY, -25, 25) / 120);
  camera.zoom(factor, event.clientX - frame.left, event.clientY - frame.top);
}, { passive: false });
byId("cards").addEventListener("focusin", ({ target }) => {
  if (target.matches(":focus-visible")) camera.bringIntoView(target);
});
byId("zoom-in").addEventListener("click", () => camera.zoom(1.3));
byId("zoom-out").addEventListener("click", () => camera.zoom(1 / 1.3));
