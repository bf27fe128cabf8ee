// Eq. 1 on a drawn scene of 20 × 12 cells, so that every area can be counted.

const [WIDTH, HEIGHT] = [20, 12];
// Each object is rectangles [x, y, width, height] that do not overlap.
const SCENE = {
  dog: [[2, 6, 6, 2], [7, 4, 3, 2], [2, 8, 1, 2], [7, 8, 1, 2], [1, 4, 1, 2]],
  frisbee: [[11, 2, 4, 1], [12, 1, 2, 1]],
  bench: [[13, 5, 6, 1], [13, 7, 6, 2], [13, 6, 1, 1], [18, 6, 1, 1], [13, 9, 1, 2], [18, 9, 1, 2], [15, 6, 2, 1]],
};
const LABEL_AT = { dog: [5, 7], frisbee: [13, 2.5], bench: [16, 8] };
const CAPTIONS = [
  "A *dog chases a *frisbee past a *bench",
  "A *frisbee flies over a *bench toward a *dog",
  "A *bench stands behind a *dog",
  "In the *sunshine a *dog chases a *frisbee",
];

function render(root, _, ui) {
  const area = (name) => (SCENE[name] ?? []).reduce((sum, [, , width, height]) => sum + width * height, 0);
  const scene = ui.svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "vb-scene", role: "img", "aria-label": "The caption's map" });
  const sums = ui.h("div", { role: "status" });

  function draw({ caption }) {
    const nouns = caption.match(/(?<=\*)\w+/g);
    const weights = nouns.map((noun, i) => (area(noun) / (WIDTH * HEIGHT)) * (nouns.length / (i + 1)));
    const level = (name) => (weights[nouns.indexOf(name)] ?? 0) / Math.max(...weights);
    const fill = (value) => `rgb(${heatColor(value)})`;
    const drawn = Object.entries(SCENE).flatMap(([name, parts]) => [
      ui.svg("path", { d: parts.map(([x, y, w, h]) => `M${x} ${y}h${w}v${h}h${-w}z`).join(""), fill: level(name) ? fill(level(name)) : "#ffffff22" }),
      ui.svg("text", { x: LABEL_AT[name][0], y: LABEL_AT[name][1], fill: level(name) > 0.6 ? "#111" : "#fff" }, name),
    ]);
    scene.replaceChildren(ui.svg("rect", { width: WIDTH, height: HEIGHT, fill: fill(0) }), ...drawn);
    const rows = nouns.map((noun, i) => [noun, area(noun) ? `${area(noun)}/${WIDTH * HEIGHT}` : "no match", `${nouns.length}/${i + 1}`, weights[i], level(noun)]);
    sums.replaceChildren(ui.table("worked_weights", ["Noun", "Size", "Order", { title: "Weight", digits: 3 }, { title: "Scaled", digits: 2 }], rows));
  }

  const view = ui.view(root, { caption: { options: CAPTIONS, name: (text) => CAPTIONS.indexOf(text), text: (text) => text.replaceAll("*", "") } }, draw);
  root.classList.add("vb-narrow");
  root.append(ui.controls(view.select("caption", "Caption")), ui.h("div", { class: "va-columns" }, scene, sums));
}
