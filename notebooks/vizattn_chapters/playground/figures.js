// A row of figures that Python changes while it is on show, as in the playground.

function render(root, data, ui) {
  const nodes = data.figures.map((_, i) => ui.figure(`${data.name}-${i + 1}`));
  root.append(ui.h("div", { class: "va-columns", style: "--va-column: 230px" }, nodes));
  const update = ({ figures }) => figures.forEach(({ data, layout }, i) => nodes[i].draw(data, layout));
  update(data);
  return update;
}
