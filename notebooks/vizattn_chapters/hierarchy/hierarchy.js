// WordNet as an icicle: a column a level, and a box a concept.

const MEASURES = {
  delta_in: "Gain",
  surprise: "Gain beyond that expected",
  left: "Gain left once both are restricted",
};
const ROW = 22; // pixels: the least that holds a label

function render(root, { nodes, names }, ui) {
  const byId = new Map(nodes.map((node) => [node.concept, node]));
  const children = (node) => nodes.filter((other) => other.parent === node.concept);
  const path = (node) => (node ? [...path(byId.get(node.parent)), node] : []);
  const points = (value) => ui.number(100 * value, 1, true);
  const view = ui.view(root, {
    concept: { options: nodes.toSorted((a, b) => a.set.localeCompare(b.set)), start: nodes[0], name: (node) => node.concept, text: (node) => node.set },
    colour: { options: Object.keys(MEASURES), text: (key) => MEASURES[key] },
  }, draw);
  const trail = ui.h("nav", { class: "va-trail", "aria-label": "Concepts above" });
  const [tree, key] = [ui.h("div", { class: "va-tree" }), ui.h("p", { class: "va-caption" })];
  const status = ui.h("div", { role: "status" });

  const reach = (measure) => Math.max(1e-9, ...nodes.map((node) => Math.abs(node[measure])));
  function tint(value, measure) {
    const color = value < 0 ? ui.diverging[0][1] : ui.colors.attention;
    return `background: color-mix(in srgb, ${color} ${(70 * Math.abs(value)) / reach(measure)}%, var(--va-wash))`;
  }

  function branch(node, level, state) {
    const { concept: focus, colour: measure } = state;
    const below = children(node);
    const zoomsOut = node === focus && node.parent;
    const box = ui.button(
      [ui.h("span", {}, node.set, level === 1 && below.length ? " ›" : ""), ui.h("b", {}, points(node[measure]))],
      () => zoom(zoomsOut ? byId.get(node.parent) : node),
      { style: `${tint(node[measure], measure)}; width: ${100 / level}%`, title: node.set, "data-concept": node.concept },
    );
    const column = level > 1 && below.length > 0 && ui.h("div", { class: "va-branches" }, below.map((one) => branch(one, level - 1, state)));
    return ui.h("div", { class: "va-branch", style: `flex-grow: ${node.members.length}; min-height: ${rows(node, level) * ROW}px` }, box, column);
  }

  const rows = (node, level) => Math.max(1, level > 1 ? children(node).reduce((sum, one) => sum + rows(one, level - 1), 0) : 1);

  function zoom(node) {
    view.change({ concept: node });
    tree.querySelector("button").focus({ preventScroll: true });
  }

  function draw(state) {
    const { concept: focus, colour: measure } = state;
    const levels = Math.max(2, Math.min(6, Math.floor(root.clientWidth / 145)));
    tree.replaceChildren(branch(focus, levels, state));
    trail.replaceChildren(...path(focus).map((node) => ui.button(node.set, () => zoom(node), { class: "va-link", "aria-current": node === focus })));
    const lowest = Math.min(0, ...nodes.map((node) => node[measure]));
    const swatches = [...new Set([lowest, 0, Math.max(...nodes.map((node) => node[measure]))])];
    key.replaceChildren("In points: ", ...swatches.map((value) => ui.h("span", { class: "va-swatch", style: tint(value, measure) }, points(value))));
    const share = (value) => `${ui.number(100 * value, 0)}%`;
    const members = focus.members.map((member) => names[member]);
    status.replaceChildren(
      ui.h("h4", {}, `${focus.set}: ${members.length} categories`),
      ui.h("p", {}, `Baseline ${share(focus.base_in)}; with attention ${share(focus.attn_in)}; only restricted to the concept ${share(focus.masked_in)}. Similarity ${ui.number(focus.similarity)}.`),
      ui.h("p", { class: "va-caption" }, members.slice(0, 40).join(", "), members.length > 40 && ` and ${members.length - 40} more`),
    );
  }

  root.append(ui.controls(view.select("concept", "Concept"), view.select("colour", "Colour")), trail, tree, key, status);
  let width = root.clientWidth;
  new ResizeObserver(() => root.clientWidth !== width && ((width = root.clientWidth), requestAnimationFrame(view.redraw))).observe(root);
}
