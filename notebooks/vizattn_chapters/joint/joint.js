// Three sliders, and the gain that prediction.py's model predicts for such a set.

function render(root, { sliders, sets, hover, model }, ui) {
  const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
  const steps = (set, name) => ((name === "size" ? Math.log2(set.size) : set[name]) - model.centre[name]) / model.steps[name];
  const [figure, status] = [ui.figure("joint-prediction"), ui.h("p", { role: "status" })];

  function predict(set) {
    const x = [1, ...model.terms.map((term) => term.reduce((product, name) => product * steps(set, name), 1))];
    const doubt = dot(x, model.covariance.map((row) => dot(row, x)));
    const margin = model.critical * Math.sqrt(doubt + dot(model.noise, [1, 1 / set.size]));
    const gain = dot(x, model.coefficients);
    return { gain, low: gain - margin, high: gain + margin };
  }

  function draw(chosen) {
    const { gain, low, high } = predict(chosen);
    const distance = (set, names) => Math.hypot(...names.map((name) => steps(set, name) - steps(chosen, name)));
    const far = sets.every((set) => distance(set, Object.keys(chosen)) > 1);
    const points = (value) => ui.number(100 * value, 1, true);
    status.replaceChildren(
      ui.h("strong", {}, `Predicted gain: ${points(gain)} points`),
      ` (95% prediction interval ${points(low)} to ${points(high)}).`,
      far ? " No trained set is within a step of this one, so this is an extrapolation." : "",
      high > chosen.difficulty ? ui.h("span", { class: "va-warning", style: "display: block" },
        `Such a set has only ${points(chosen.difficulty)} points to gain, and the prediction's interval passes that ceiling. The model knows of no ceiling, so do not trust it here.`) : "",
    );
    const x = sliders.difficulty;
    const line = x.map((difficulty) => predict({ ...chosen, difficulty }));
    const opacity = sets.map((set) => 0.1 + 0.9 * Math.exp(-2 * distance(set, ["size", "similarity"]) ** 2));
    const blue = { mode: "lines", hoverinfo: "skip", showlegend: false, line: { color: ui.colors.attention } };
    const gains = sets.map((set) => set.delta_in);
    figure.draw([
      { ...blue, x: [...x, ...x.toReversed()], y: [...line.map((p) => p.low), ...line.map((p) => p.high).reverse()],
        fill: "toself", fillcolor: `${ui.colors.attention}28`, line: { width: 0 } },
      { ...blue, x, y: line.map((p) => p.gain) },
      { name: "ceiling", x, y: x, mode: "lines", hoverinfo: "name", line: { color: ui.colors["out-of-set"], dash: "dot", width: 1.5 } },
      { name: "trained sets", x: sets.map((set) => set.difficulty), y: gains, text: hover, hoverinfo: "text",
        mode: "markers", marker: { color: ui.colors.baseline, opacity, size: 7 } },
      { name: "your set", x: [chosen.difficulty], y: [gain], mode: "markers", marker: ui.marker("attention", 15) },
    ], {
      height: 400,
      xaxis: { title: { text: "Difficulty" } },
      yaxis: { title: { text: "Gain in in-set accuracy" }, range: [Math.min(0, gain, ...gains) - 0.05, Math.max(gain, ...gains) + 0.1] },
    });
  }

  /** A slider starts at the value nearest to the middle of the trained sets. */
  function field(name) {
    const options = [...new Set(sliders[name])];
    const gaps = options.map((value) => Math.abs(steps({ [name]: value }, name)));
    return { options, start: options[gaps.indexOf(Math.min(...gaps))], text: (value) => ui.number(value, name === "size" ? 0 : 2) };
  }

  const view = ui.view(root, { size: field("size"), difficulty: field("difficulty"), similarity: field("similarity") }, draw);
  const controls = [view.slider("size", "Size"), view.slider("difficulty", "Difficulty"), view.slider("similarity", "Similarity")];
  root.append(ui.controls(controls), status, figure);
}
