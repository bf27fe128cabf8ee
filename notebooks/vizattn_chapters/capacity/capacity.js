// Two sliders, and for their cell of the design: each cue's accuracy, and where the power goes.

function render(root, data, ui) {
  const view = ui.view(root, {
    noise: { options: data.noise, start: data.start.noise },
    items: { options: data.items, start: data.start.items, noun: "number of items" },
  }, draw);
  const [accuracy, power] = [ui.figure("capacity-accuracy"), ui.figure("capacity-power")];
  const status = ui.h("p", { role: "status" });

  function draw({ noise, items }) {
    const cell = data.cells.find((one) => one.noise === noise && one.items === items);
    const cues = Object.keys(data.cues);
    accuracy.draw([{
      type: "bar", x: cues.map((cue) => data.cues[cue].name), y: cues.map((cue) => cell.accuracy[cue]),
      marker: { color: cues.map((cue) => data.cues[cue].color) }, texttemplate: "%{y:.0%}", textposition: "outside", hoverinfo: "skip",
    }], { title: { text: "Trials answered correctly" }, yaxis: { range: [0, 1.08], tickformat: ".0%" }, height: 320 });
    power.draw(["none", "neutral", "valid"].map((cue) => ({
      type: "bar", name: data.cues[cue].name, x0: 1, y: cell.power[cue], marker: { color: data.cues[cue].color }, hovertemplate: "%{y:.0%}",
    })), {
      title: { text: "Which channels get the power" },
      xaxis: { title: { text: "Channels, from least to most telling" }, dtick: 1 },
      yaxis: { range: [0, data.mostPower * 1.05], tickformat: ".0%" },
      height: 320,
    });
    status.textContent = cell.sentence;
  }

  const controls = ui.controls(view.slider("noise", "Noise"), view.slider("items", "Items in the display"));
  root.append(controls, status, ui.h("div", { class: "va-columns" }, accuracy, power));
}
