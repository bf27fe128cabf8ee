// Maps as pictures, in the book's sequential colours (Viridis).

const RAMP = [[68, 1, 84], [65, 68, 135], [42, 120, 142], [34, 168, 132], [122, 209, 81], [253, 231, 37]];

function heatColor(value) {
  const place = Math.min(Math.max(value, 0), 1) * (RAMP.length - 1);
  const low = Math.min(Math.floor(place), RAMP.length - 2);
  return RAMP[low].map((start, i) => Math.round(start + (place - low) * (RAMP[low + 1][i] - start)));
}

/** Fills a canvas with values from 0 to 1, row by row. `color` gives [r, g, b] or [r, g, b, a]. */
function paint(canvas, values, width, color = heatColor) {
  Object.assign(canvas, { width, height: values.length / width });
  const pixels = new ImageData(canvas.width, canvas.height);
  values.forEach((value, i) => pixels.data.set([...color(value), 255].slice(0, 4), 4 * i));
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

/** A picture above its label. */
function tile(ui, picture, ...label) {
  return ui.h("figure", { class: "vb-tile" }, picture, ui.h("figcaption", {}, label));
}

/** The menu of the view's `image`, with buttons that step through `images`. */
function stepper(ui, view, text, images) {
  const step = (by) => view.change({ image: images.at((images.indexOf(view.read().image) + by) % images.length) });
  return [view.select("image", text), ui.button("←", () => step(-1), { "aria-label": "Previous image" }), ui.button("→", () => step(1), { "aria-label": "Next image" })];
}
