// A slider that moves one set's network along its trade-off, beside the curve of a mere shift.

const PLOTS = [
  { name: "detection", x: "false_alarms", y: "hits", titles: ["False alarms", "Hits"] },
  { name: "accuracy", x: "accuracy_out", y: "accuracy_in", titles: ["Out-of-set accuracy", "In-set accuracy"] },
];
const MEASURES = {
  hits: "hits", false_alarms: "false alarms", d_prime: "d′", criterion: "criterion",
  accuracy_in: "in-set accuracy", accuracy_out: "out-of-set accuracy",
};

function render(root, data, ui) {
  const view = ui.view(root, {
    set: { options: data.sets, name: (set) => set.name },
    intensity: { options: data.steps, start: data.steps[Math.floor(data.steps.length / 2)] },
  }, draw);
  const figures = PLOTS.map((plot) => ui.figure(`intensity-${plot.name}`));
  const readout = ui.h("div", { role: "status" });

  function drawPlot({ x, y, titles }, figure, set, step) {
    const { steps, shift: curve, adapted } = set;
    const line = (name, { [x]: xs, [y]: ys }, dash) => ({ name, x: xs.slice(1), y: ys.slice(1), mode: "lines", line: { color: ui.colors.control, dash } });
    const spot = (xs, ys, i, marker, more) => ({ x: [xs[i]], y: [ys[i]], mode: "markers", marker, ...more });
    const axis = (text) => ({ title: { text }, tickformat: ".0%", rangemode: "tozero" });
    figure.draw([
      line("baseline, shifted", curve),
      line("everything, shifted", adapted, "dot"),
      { name: "attention", x: steps[x], y: steps[y], text: data.steps.map((a) => `α: ${a}`), marker: ui.marker("attention", 6) },
      spot(curve[x], curve[y], 0, ui.marker("baseline"), { name: "baseline" }),
      spot(steps[`shift_${x}`], steps[`shift_${y}`], step, ui.marker("control", 12), { name: "matched", showlegend: false }),
      spot(steps[x], steps[y], step, ui.marker("attention", 14), { name: "chosen", showlegend: false }),
    ], { xaxis: axis(titles[0]), yaxis: axis(titles[1]), height: 390 });
  }

  function draw({ set, intensity }) {
    const step = data.steps.indexOf(intensity);
    PLOTS.forEach((plot, i) => drawPlot(plot, figures[i], set, step));
    const keys = Object.keys(MEASURES);
    const columns = ["", ...keys.map((key) => ({ title: MEASURES[key], digits: 2 }))];
    readout.replaceChildren(ui.table("intensity-readout", columns, [
      ["attention", ...keys.map((key) => set.steps[key][step])],
      ["baseline, shifted", ...keys.map((key) => set.steps[`shift_${key}`][step])],
      ["everything, shifted", ...keys.map((key) => set.steps[`adapted_${key}`][step])],
      ["baseline", ...keys.map((key) => set.shift[key][0])],
    ]));
  }

  const controls = ui.controls(view.select("set", "Set"), view.slider("intensity", "Intensity"));
  root.append(controls, ui.h("div", { class: "va-columns" }, figures), readout);
}
