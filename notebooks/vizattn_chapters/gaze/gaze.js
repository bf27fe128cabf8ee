// The model's map of a photo, and the path that it draws, under sliders for salience and the cue.

const STRENGTHS = [0, 0.5, 1, 2, 4];
const SACCADES = 12;
const REACH = 44 / 32; // cells from the target's centre, within which it is found

function render(root, data, ui) {
  const strength = { options: STRENGTHS, start: 1, text: (one) => (one === 1 ? "× 1, as fitted" : `× ${one}`) };
  const view = ui.view(root, {
    target: { options: data.targets, name: (one) => one.name },
    salience: strength,
    cue: strength,
    path: { options: [1, 2, 3, 4, 5, 6, 7, 8], noun: "path" },
  }, draw);
  const [rows, columns] = data.shape;
  const cells = Array.from({ length: rows * columns }, (_, cell) => [cell % columns, Math.floor(cell / columns)]);
  const picture = ui.svg("svg", { viewBox: `0 0 ${columns} ${rows}`, role: "img", style: "width: 100%; max-width: 36rem; display: block" });
  const shown = ui.h("img", { class: "dark-light", width: 54, height: 54, style: "vertical-align: middle; margin-right: 0.7em" });
  const status = ui.h("span", { role: "status" });

  function search(priority, target, path) {
    let state = 1;
    const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
    // Each path takes its own stretch of one stream, since related seeds would give related paths.
    for (let skipped = 0; skipped < path * SACCADES * cells.length; skipped++) random();
    const points = [cells[(rows / 2) * columns + columns / 2]];
    const isFound = ([x, y]) => Math.max(Math.abs(x + 0.5 - target.centre[0]), Math.abs(y + 0.5 - target.centre[1])) <= REACH;
    while (points.length <= SACCADES && !isFound(points.at(-1))) {
      const [fromX, fromY] = points.at(-1);
      const noisy = cells.map(([x, y], cell) => {
        const jump = data.jumps[(y - fromY + rows - 1) * (2 * columns - 1) + x - fromX + columns - 1];
        const seen = Math.max(0, ...points.slice(0, -1).map(([a, b]) => Math.exp(-((x - a) ** 2 + (y - b) ** 2) / 8)));
        // The largest of these is a draw from the softmax.
        return priority[cell] + data.centre[cell] + jump + data.seen * seen - Math.log(-Math.log(random()));
      });
      points.push(cells[noisy.indexOf(Math.max(...noisy))]);
    }
    return { points: points.map(([x, y]) => [x + 0.5, y + 0.5]), found: isFound(points.at(-1)) };
  }

  function draw({ target, salience, cue, path }) {
    const priority = cells.map((_, cell) => salience * data.salience[cell] + cue * target.map[cell]);
    const { points, found } = search(priority, target, path);
    const [least, most] = [Math.min(...priority), Math.max(...priority)];
    const heat = cells.map(([x, y], cell) => {
      const share = most > least ? (priority[cell] - least) / (most - least) : 0;
      return ui.svg("rect", { x, y, width: 1, height: 1, fill: "#FFB000", opacity: (0.85 * share ** 2).toFixed(2) });
    });
    const line = (stroke, width) => ui.svg("polyline", { points: points.join(" "), fill: "none", stroke, "stroke-width": width, "stroke-linejoin": "round" });
    picture.replaceChildren(
      ui.svg("image", { href: data.photo, width: columns, height: rows }),
      ui.svg("g", { "shape-rendering": "crispEdges" }, heat),
      ui.svg("rect", { x: target.centre[0] - 1.125, y: target.centre[1] - 1.125, width: 2.25, height: 2.25, fill: "none", stroke: "#E0202A", "stroke-width": 0.16 }),
      line("#FFFFFF", 0.26),
      line(ui.colors.attention, 0.14),
      ...points.map(([cx, cy], step) => ui.svg("circle", { cx, cy, r: 0.36, fill: step ? ui.colors.attention : "#000000", stroke: "#FFFFFF", "stroke-width": 0.08 })),
    );
    Object.assign(shown, { src: target.picture, alt: `The target: ${target.name}` });
    const count = points.length - 1;
    status.textContent = found ? `This path finds the target in ${count} saccade${count === 1 ? "" : "s"}.` : `This path misses the target in all its ${SACCADES} saccades.`;
    picture.setAttribute("aria-label", status.textContent);
  }

  const controls = [view.select("target", "Target"), view.slider("salience", "Salience"), view.slider("cue", "Cue"), view.slider("path", "Another path")];
  root.append(ui.controls(controls), ui.h("p", {}, shown, status), picture);
}
