// The method page's worked example: three features, three categories, and z under sliders.

const FEATURES = ["fur", "stripes", "grass"];
const HEAD = { cat: [2, 2, 0], dog: [3, 0, 0], cow: [1, 0, 2] };
const PHOTOS = [
  { title: "Cat on a lawn", truth: "cat", h: [2, 2, 4], side: "in-set" },
  { title: "Dog indoors", truth: "dog", h: [3, 1, 0], side: "in-set" },
  { title: "Cow in a field", truth: "cow", h: [3, 0, 4], side: "out-of-set" },
];
const STEPS = Array.from({ length: 21 }, (_, i) => i / 10);

function render(root, _, ui) {
  const figures = PHOTOS.map((photo) => ui.figure(`example-${photo.truth}`));
  const status = ui.h("p", { role: "status" });

  function judge(photo, figure, z) {
    const names = Object.keys(HEAD);
    const score = (name) => HEAD[name].reduce((sum, weight, i) => sum + weight * z[FEATURES[i]] * photo.h[i], 0);
    const scores = names.map((name) => Number(score(name).toFixed(1)));
    const best = names.filter((_, i) => scores[i] === Math.max(...scores));
    const right = best.length === 1 && best[0] === photo.truth;
    const color = names.map((name) => ui.colors[name === photo.truth ? photo.side : "baseline"]);
    const verdict = `${best.length > 1 ? "a tie" : `answers “${best[0]}”`} ${right ? "✓" : "✗"}`;
    figure.draw([{ type: "bar", orientation: "h", y: names, x: scores, text: scores, marker: { color }, hoverinfo: "skip" }], {
      height: 170,
      title: { text: photo.title },
      xaxis: { range: [0, Math.max(12, ...scores)], showticklabels: false, title: { text: verdict } },
      yaxis: { autorange: "reversed", ticklabelstandoff: 6 },
    });
    return Number(right);
  }

  function draw(z) {
    const [cat, dog, cow] = PHOTOS.map((photo, i) => judge(photo, figures[i], z));
    status.textContent = `In-set: ${cat + dog} of 2 right. Out-of-set: ${cow} of 1 right.`;
  }

  const weight = { options: STEPS, start: 1, text: (z) => z.toFixed(1), noun: "weight" };
  const view = ui.view(root, Object.fromEntries(FEATURES.map((name) => [name, weight])), draw);
  const sliders = FEATURES.map((name) => view.slider(name, `z for ${name}`));
  root.append(ui.controls(sliders), ui.h("div", { class: "va-columns", style: "--va-column: 190px" }, figures), status);
}
