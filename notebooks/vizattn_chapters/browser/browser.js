// The category-set browser. widget.py makes its data.

function render(root, data, ui) {
  const { h } = ui;
  data = { ...data, sets: Object.entries(data.models).flatMap(([model, { sets, ...own }]) => sets.map((set) => ({ ...set, model, own }))) };
  const models = Object.keys(data.models);
  const ofModel = (state) => data.sets.filter((set) => set.model === state.model);
  const byName = new Map(data.sets.map((set) => [set.set, set]));
  const families = [...new Set(data.sets.map((set) => set.family))];
  const matches = (text, { search }) => ui.plain(text).includes(ui.plain(search));
  const holds = (set, state) => matches(set.set, state) || set.members.some(([member]) => matches(set.own.names[member], state));
  const found = (state) => ofModel(state).filter((set) => ["all", set.family].includes(state.family) && holds(set, state));
  const listed = (state) => (found(state).includes(state.set) ? found(state) : [state.set, ...found(state)]);
  /** After the list narrows, move to its first set if the chosen one has left it. */
  const stayListed = (state) => ({ set: found(state).includes(state.set) ? state.set : (found(state)[0] ?? ofModel(state).find((set) => set === state.set) ?? ofModel(state)[0]) });

  const view = ui.view(root, {
    model: { options: models, also: stayListed },
    family: { options: ["all", ...families], also: (state) => ({ ...stayListed(state), ...(state.family in data.axes && { axis: state.family }) }) },
    search: { also: stayListed },
    axis: { options: Object.keys(data.axes), text: (axis) => data.axes[axis] },
    set: { options: data.sets, name: (set) => set.set, listed },
    compare: { options: data.sets, name: (set) => set.set, optional: true, noun: "set" },
  }, draw);
  const scatter = ui.figure("sets", (point) => view.change({ set: byName.get(point.customdata) }));
  const status = h("p", { class: "va-caption", role: "status" });
  const panels = [makePanel("set", ui), makePanel("compare", ui)];

  function drawScatter(sets, state) {
    const points = (some) => ({
      x: some.map((set) => set[state.axis]),
      y: some.map((set) => set.delta_in),
      customdata: some.map((set) => set.set),
      mode: "markers",
    });
    const hover = (some) => ({ text: some.map((set) => set.hover), hovertemplate: "%{text}<extra></extra>" });
    const quiet = { showlegend: false, hoverinfo: "skip" };
    const traces = families.map((name) => {
      const some = sets.filter((set) => set.family === name);
      return { ...points(some), ...hover(some), name, marker: ui.marker(name, 9) };
    });
    const rest = { ...points(ofModel(state).filter((set) => !sets.includes(set))), ...quiet, opacity: 0.3, marker: { color: ui.colors.baseline } };
    const open = [state.set, state.compare].filter((set) => set?.model === state.model);
    const ring = { symbol: "circle-open", size: 19, color: ui.colors.attention, line: { width: 2.5 } };
    const scale = state.axis === "size" ? { type: "log", dtick: Math.log10(2) } : {};
    scatter.draw([rest, ...traces, { ...points(open), ...quiet, marker: ring }], {
      height: 320,
      xaxis: { title: { text: data.axes[state.axis] }, ...scale },
      yaxis: { title: { text: data.gain } },
      legend: { itemclick: false, itemdoubleclick: false },
    });
  }

  function draw(state) {
    // An address may name only a model, or only a set.
    if (state.set.model !== state.model) return view.change(state.set === data.sets[0] ? stayListed(state) : { model: state.set.model });
    const sets = found(state);
    status.textContent = sets.length
      ? `${sets.length} of ${ofModel(state).length} sets. Click a point, or choose one below.`
      : `No set here has a category that matches “${state.search}”.`;
    drawScatter(sets, state);
    const open = [state.set, state.compare];
    const marked = (name) => ui.plain(state.search) !== "" && matches(name, state);
    panels.forEach((panel, i) => panel.show(open[i], open.filter(Boolean), marked));
  }

  root.append(
    ui.controls(
      ...(models.length > 1 ? [view.select("model", "Model")] : []),
      view.select("family", "Family"),
      view.search("search", "Search by category", data.sets[0].own.names[data.sets[0].members[0][0]]),
      view.select("axis", "Plot the gain against"),
    ),
    scatter,
    status,
    ui.controls(view.select("set", "Set"), view.select("compare", "Compare with"), view.link()),
    h("div", { class: "va-columns va-panels" }, panels),
  );
}

/** Everything about one set. `.show(set, all, marked)` takes its scales from `all` that are open. */
function makePanel(role, ui) {
  let data; // the names, controls and photos of the open set's model
  const { h, number } = ui;
  const [scores, loss, channels, positions] = ["accuracy", "loss", "z-by-channel", "z-by-position"].map((name) =>
    ui.figure(`${role}-${name}`),
  );
  const [title, facts, members, examples] = [h("h3"), h("dl", { class: "va-facts" }), h("div"), h("div")];
  const weights = (set) => Array.from(atob(set.channels), (byte) => set.low + byte.charCodeAt(0) * set.step);
  const titled = (text, x, y) => ({ height: 250, title: { text }, xaxis: { title: { text: x } }, yaxis: { title: { text: y } } });

  function showFacts(set) {
    const move = (side) => (set[`base_${side}`] == null ? "–" : `${number(set[`base_${side}`], 3)} → ${number(set[`attn_${side}`], 3)}`);
    const rows = {
      Size: set.size,
      Difficulty: number(set.difficulty, 3),
      Similarity: number(set.similarity, 3),
      Gain: number(set.delta_in, 3, true),
      "In-set": move("in"),
      "Out-of-set": move("out"),
    };
    facts.replaceChildren(...Object.entries(rows).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
  }

  function showMembers(set, marked) {
    const inside = new Set(set.members.map(([member]) => member));
    const rows = set.members
      .map(([member, before, after, rival, share]) => [data.names[member], before, after, data.names[rival] ?? "", share, inside.has(rival)])
      .sort((a, b) => marked(b[0]) - marked(a[0]) || b[2] - b[1] - (a[2] - a[1]));
    const columns = [
      { title: "Member", show: (name) => (marked(name) ? h("mark", {}, name) : name) },
      { title: "Before", digits: 2 },
      { title: "After", digits: 2 },
      { title: "Confused with", show: (name, row) => [name || "–", row[5] && h("span", { class: "va-tag" }, "in set")] },
      { title: "Share", digits: 2 },
    ];
    members.replaceChildren(ui.table(`${role}-members`, columns, rows));
  }

  function drawScores(set) {
    const meaning = { base_in: "baseline", attn_in: "attention" };
    const bars = Object.entries(data.controls).map(([key, text]) => [text.replace(/(.{18,}?) /, "$1<br>"), set[key], meaning[key] ?? "control"]);
    const [y, x, meanings] = [0, 1, 2].map((i) => bars.map((bar) => bar[i]));
    const marker = { color: meanings.map((meaning) => ui.colors[meaning]) };
    const text = { text: x.map((value) => number(value, 3)), textposition: "outside", cliponaxis: false };
    scores.draw([{ type: "bar", orientation: "h", x, y, marker, ...text, hoverinfo: "skip" }], {
      height: Math.max(230, 60 + 28 * bars.length),
      title: { text: "In-set accuracy, with controls", xref: "container" },
      xaxis: { range: [0, 1.25], tickvals: [0, 0.5, 1] },
      yaxis: { autorange: "reversed", ticklabelstandoff: 6 },
    });
  }

  function drawLoss(set, all) {
    const curve = (name, y, dash) => ({ name, y, x0: 1, mode: y.length > 1 ? "lines" : "markers", line: { dash, color: ui.colors.attention } });
    const layout = titled(`Loss over ${set.epochs} epoch${set.epochs === 1 ? "" : "s"}`, "Epoch", "Loss");
    layout.yaxis.range = [0, 1.05 * Math.max(...all.flatMap((one) => [...one.loss, ...one.val_loss]))];
    loss.draw([curve("training", set.loss, "dot"), curve("validation", set.val_loss, "solid")], layout);
  }

  function drawWeights(set, all) {
    const z = weights(set);
    const layout = set.parameters
      ? titled("Trained parameters", set.parameters, "Value")
      : titled("z by channel", `Channel (${number(100 * set.zeros, 0)}% of all weights are 0)`, set.positions ? "Mean z" : "z");
    const low = Math.min(...all.map((one) => one.low));
    const top = Math.max(...all.map((one) => one.low + 255 * one.step));
    layout.yaxis.range = [low - 0.04 * (top - low), top + 0.04 * (top - low)];
    if (!set.parameters) layout.shapes = [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: 1, y1: 1, line: { color: ui.colors.baseline, dash: "dash" } }];
    const hovertemplate = `${set.parameters ? "" : "channel %{x}: "}%{y:.2f}<extra></extra>`;
    channels.hidden = z.length === 1 && Boolean(set.positions); // a spatial z has no channels
    if (!channels.hidden) channels.draw([{ y: z, mode: "markers", marker: ui.marker("attention", 3), hovertemplate }], layout);

    positions.hidden = !set.positions;
    if (!set.positions) return;
    const means = all.flatMap((one) => one.positions?.flat() ?? []);
    const scale = { zmin: Math.min(...means), zmax: Math.max(...means), colorscale: ui.sequential, colorbar: ui.colorbar };
    const map = { type: "heatmap", z: set.positions, xgap: 1, ygap: 1, hovertemplate: "row %{y}, column %{x}: %{z}<extra></extra>" };
    positions.draw([{ ...map, ...scale }], {
      ...titled("Mean z by position"),
      xaxis: { visible: false, constrain: "domain" },
      yaxis: { visible: false, autorange: "reversed", scaleanchor: "x" },
    });
  }

  function showExamples(set) {
    const photo = ([image, truth, before, after]) =>
      h("li", {}, h("img", { src: data.photos[image], alt: data.names[truth], width: 64, height: 64 }),
        h("span", {}, h("b", {}, data.names[truth]), h("br"), `${data.names[before]} → ${data.names[after]}`));
    const group = ([kind, found]) =>
      h("div", { "data-kind": kind }, h("h4", {}, `Attention ${kind}`), found.length ? h("ul", { class: "va-photos" }, found.map(photo)) : "No example.");
    examples.replaceChildren(h("div", { class: "va-columns" }, Object.entries(set.examples).map(group)));
  }

  function show(set, all, marked) {
    panel.hidden = !set;
    if (!set) return;
    data = set.own;
    title.textContent = set.set;
    showFacts(set);
    showMembers(set, marked);
    drawScores(set);
    drawLoss(set, all);
    drawWeights(set, all);
    examples.hidden = !data.photos;
    if (data.photos) showExamples(set);
  }

  const figures = h("div", { class: "va-columns" }, scores, loss, channels, positions);
  const panel = h("div", { class: "va-panel", "data-panel": role }, title, facts, members, figures, examples);
  return Object.assign(panel, { show });
}
