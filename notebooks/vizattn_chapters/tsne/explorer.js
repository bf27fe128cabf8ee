// The t-SNE explorer. report/explorer.py makes its data.

const SHAPES = ["circle", "square", "diamond", "triangle-up", "cross", "star", "x", "triangle-down"];

function render(root, data, ui) {
  const { h } = ui;
  const everyone = data.names.map((_, i) => i);
  const sets = new Map(data.sets);
  const colourings = [...(data.branch ? ["WordNet branch"] : []), "difficulty"];
  const plain = data.names.map(ui.plain);
  const hits = (search) => (ui.plain(search) ? everyone.filter((i) => plain[i].includes(ui.plain(search))) : []);
  const bestHit = ({ search, category }) => (plain.includes(ui.plain(search)) ? plain.indexOf(ui.plain(search)) : (hits(search)[0] ?? category));

  const view = ui.view(root, {
    search: { also: (state) => ({ category: bestHit(state) }) },
    category: { options: everyone, name: (i) => data.names[i] },
    set: { options: [...sets.keys()], optional: true },
    colour: { options: colourings },
    perplexity: { options: data.maps, name: (map) => map.perplexity, start: data.maps[Math.floor(data.maps.length / 2)] },
  }, draw);
  const figure = ui.figure("tsne-map", (point) => view.change({ category: point.customdata }));
  const side = h("div");
  const status = h("p", { class: "va-caption", role: "status" });
  const nameButton = (i) => ui.button(data.names[i], () => (view.change({ category: i }), side.firstChild.focus()), { class: "va-link" });

  function groups(colour) {
    if (colour === "difficulty") {
      const colorbar = { ...ui.colorbar, title: { text: "difficulty", side: "right" } };
      return [{ members: everyone, showlegend: false, marker: { color: data.difficulty, colorscale: ui.sequential, colorbar } }];
    }
    return data.branches.map((name, n) => ({
      name,
      members: everyone.filter((i) => data.branch[i] === name),
      marker: { color: ui.series[n] ?? ui.colors.baseline, symbol: SHAPES[n] ?? "circle" },
    }));
  }

  function drawMap(state) {
    const { category: chosen, perplexity: { x, y } } = state;
    const at = (some) => ({ x: some.map((i) => x[i] ?? null), y: some.map((i) => y[i] ?? null), mode: "markers" });
    const quiet = { showlegend: false, hoverinfo: "skip" };
    const lit = new Set(sets.get(state.set) ?? everyone);
    const size = everyone.length > 400 ? 5 : 8;
    const dots = groups(state.colour).map(({ members, marker, ...rest }) => ({
      ...at(members),
      ...rest,
      customdata: members,
      text: members.map((i) => `<b>${ui.label(data.names[i])}</b><br>difficulty ${ui.number(data.difficulty[i])}`),
      hovertemplate: "%{text}<extra></extra>",
      marker: { ...marker, size: state.set ? members.map((i) => (lit.has(i) ? size + 5 : size)) : size, line: { width: 0 } },
      selectedpoints: members.flatMap((i, n) => (lit.has(i) ? [n] : [])),
      unselected: { marker: { opacity: 0.18 } },
    }));
    const line = { color: ui.colors.attention, width: 1.2 };
    const spokes = { ...at(data.neighbours[chosen].flatMap((i) => [chosen, i, null])), ...quiet, mode: "lines", line };
    const rings = { ...at([chosen, ...hits(state.search)]), ...quiet, marker: { symbol: "circle-open", size: 17, color: line.color, line: { width: 2 } } };
    const label = { x: x[chosen], y: y[chosen], text: ui.label(data.names[chosen]), showarrow: false, yshift: 22, bgcolor: "#22262C", font: { color: "#FFFFFF" } };
    figure.draw([spokes, ...dots, rings], {
      height: Math.min(560, 140 + (root.clientWidth || 560)),
      xaxis: { visible: false },
      yaxis: { visible: false, scaleanchor: "x" },
      legend: { itemclick: false, itemdoubleclick: false },
      annotations: [label],
    });
  }

  function listNeighbours({ category: chosen, perplexity: { ranks } }) {
    const rows = data.neighbours[chosen].map((i, n) => [data.names[i], data.similarity[chosen][n], ranks[chosen][n], i]);
    const kept = ranks[chosen].filter((rank) => rank <= rows.length).length;
    const columns = [{ title: "True neighbour", show: (_, row) => nameButton(row[3]) }, { title: "Similarity", digits: 3 }, { title: "Rank on map", digits: 0 }];
    side.replaceChildren(
      h("h4", { tabindex: -1 }, data.names[chosen]),
      h("p", {}, `The map keeps ${kept} of its ${rows.length} nearest.`),
      ui.table("neighbours", columns, rows),
    );
  }

  function draw(state) {
    const found = hits(state.search);
    const members = sets.get(state.set);
    const list = (some) => some.map((i, n) => [n ? ", " : "", nameButton(i)]);
    const matching = found.length ? ["Matches: ", list(found.slice(0, 12)), found.length > 12 ? ` and ${found.length - 12} more. ` : ". "] : `No category matches “${state.search}”. `;
    status.replaceChildren(h("span", {}, ui.plain(state.search) && matching, members && [`In ${state.set}: `, list(members), "."]));
    drawMap(state);
    listNeighbours(state);
  }

  // A control with one choice would be a dead one.
  root.append(
    ui.controls(
      view.search("search", "Find a category", data.names.at(-1)),
      view.select("set", "Light up a set"),
      colourings.length > 1 && view.select("colour", "Colour by"),
      data.maps.length > 1 && view.slider("perplexity", "Perplexity"),
    ),
    status,
    h("div", { class: "va-explorer" }, figure, side),
  );
}
