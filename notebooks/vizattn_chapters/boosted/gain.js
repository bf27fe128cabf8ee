// Eq. 2's gain, log(W_sal·I + ε), under sliders for ε and for the scale of W_sal·I.

const SCALES = [0.1, 0.3, 1, 3, 10, 30, 100];

function render(root, data, ui) {
  const scales = [...new Set([...SCALES, data.scale])].sort((a, b) => a - b);
  const view = ui.view(root, {
    epsilon: { options: data.names, start: "e" },
    scale: { options: scales, start: data.scale, text: (scale) => `× ${scale}${scale === data.scale ? ", as chosen" : ""}` },
  }, draw);
  const [curve, map] = [ui.figure("gain-curve"), ui.figure("gain-map")];
  const status = ui.h("p", { role: "status" });
  const side = Math.sqrt(data.example.length);
  const levels = Array.from({ length: 101 }, (_, i) => (i / 100) ** 2);

  function draw({ epsilon, scale }) {
    const gain = (saliency) => Math.log(scale * saliency + data.steps[data.names.indexOf(epsilon)]);
    const [dull, salient] = data.extremes;
    const color = ui.colors.attention;
    curve.draw(
      [
        { x: [0, 1], y: [1, 1], mode: "lines", line: { color: ui.colors.baseline, dash: "dot", width: 1 }, hoverinfo: "skip" },
        { x: levels, y: levels.map(gain), mode: "lines", line: { color, width: 3 }, hovertemplate: "%{y:.2f}<extra></extra>" },
        { x: [dull, salient], y: [dull, salient].map(gain), text: ["dull", "salient"], mode: "markers+text", textposition: "top center", cliponaxis: false, marker: { color, size: 10 }, hoverinfo: "skip" },
      ],
      {
        height: 300,
        showlegend: false,
        title: { text: "Gain against saliency" },
        xaxis: { title: { text: "Saliency" }, range: [-0.02, 1] },
        yaxis: { title: { text: "Gain" }, range: [Math.min(0, gain(0)) - 0.2, Math.max(2, gain(1) + 0.6)] },
      },
    );
    const z = Array.from({ length: side }, (_, row) => data.example.slice(row * side, (row + 1) * side).map(gain));
    const reach = Math.max(...z.flat().map(Math.abs));
    const hidden = { visible: false, constrain: "domain" };
    map.draw(
      [{ type: "heatmap", z, opacity: 0.7, zmin: -reach, zmax: reach, colorscale: ui.diverging, showscale: false, xgap: 2, ygap: 2, textfont: { color: "white", shadow: "0 0 3px black" }, texttemplate: side <= 7 ? "%{z:.2f}" : "", hovertemplate: "%{z:.2f}<extra></extra>" }],
      { height: 300, images: [{ source: data.photo, xref: "x", yref: "y", x: -0.5, y: -0.5, sizex: side, sizey: side, sizing: "stretch", layer: "below" }], title: { text: "Gains on one photo", x: 0.5 }, xaxis: hidden, yaxis: { ...hidden, autorange: "reversed", scaleanchor: "x" } },
    );
    const [low, high] = [gain(dull), gain(salient)];
    const reading = low > 0 ? `The salient place counts ${ui.number(high / low)} times as much.` : "A negative gain flips the features' sign.";
    status.textContent = `A dull place gets a gain of ${ui.number(low)}, and a salient one ${ui.number(high)}. ${reading}`;
  }

  const sliders = [view.slider("epsilon", "ε"), view.slider("scale", "Scale of saliency")];
  root.classList.add("vb-narrow");
  root.append(ui.controls(sliders), ui.h("div", { class: "va-columns" }, curve, map), status);
}
