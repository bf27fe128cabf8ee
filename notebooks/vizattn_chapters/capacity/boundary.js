// Sliders for the line's width and for the tasks that one code serves.

function render(root, data, ui) {
  const view = ui.view(root, {
    width: { options: data.widths, start: data.start.width, text: (width) => `${width} values` },
    tasks: { options: data.tasks, start: data.start.tasks, noun: "number of tasks" },
  }, draw);
  const figure = ui.figure("capacity-boundary");
  const status = ui.h("p", { role: "status" });

  function draw({ width, tasks }) {
    const cells = data.cells.filter((one) => one.tasks === tasks);
    const here = cells.find((one) => one.width === width);
    const line = (name, meaning, key) => ({
      name, x: data.widths, y: cells.map((one) => one[key]), mode: "lines+markers", marker: ui.marker(meaning), hovertemplate: "%{y:.1%}",
    });
    const guide = { mode: "lines", showlegend: false, hoverinfo: "skip", line: { color: ui.colors["out-of-set"], width: 3 } };
    figure.draw([
      line("a code for this task", "attention", "cued"),
      line(`one code for ${tasks} tasks`, "baseline", "shared"),
      { ...guide, x: [width, width, width * (here.rate ?? 1)], y: [here.shared, here.cued, here.cued] },
    ], {
      xaxis: { title: { text: "Width of the line (values)" }, type: "log", tickvals: data.widths },
      yaxis: { title: { text: "Right answers" }, tickformat: ".0%", range: data.range },
      height: 360,
    });
    status.textContent = here.sentence;
  }

  root.append(ui.controls(view.slider("width", "Width"), view.slider("tasks", "Tasks for one code")), status, figure);
}
