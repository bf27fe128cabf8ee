// A real array. Each place is dimmed by the weight that the chosen cue gives it.

function render(root, data, ui) {
  const { h } = ui;
  const percent = (share) => `${ui.number(100 * share, 0)}%`;
  const view = ui.view(root, { cue: { options: data.views, name: (one) => one.cue, text: (one) => one.text } }, draw);
  const places = data.places.map(() => h("div", { class: "va-place" }, h("span", {})));
  const answers = h("div", { role: "status" });

  function draw({ cue }) {
    const most = Math.max(...cue.weights);
    places.forEach((place, i) => {
      place.style.backgroundColor = `rgba(0, 0, 0, ${0.8 * (1 - cue.weights[i] / most)})`;
      place.firstChild.textContent = percent(cue.weights[i]);
      place.firstChild.title = `Weight of the ${data.places[i]}`;
    });
    const bar = (chance, [, , cued]) => h("div", { class: "va-chance" },
      h("span", {}, percent(chance)),
      h("div", {}, h("div", { style: `width: ${100 * chance}%; background: ${ui.colors[cued ? "in-set" : "baseline"]}` })));
    const name = (text, [, , cued]) => (cued ? h("strong", {}, text) : text);
    const columns = [{ title: "The network's answers", show: name }, { title: "Probability", show: bar }];
    answers.replaceChildren(ui.table("cued-answers", columns, cue.answers));
  }

  const array = h("div", { class: "va-array" }, h("img", { src: data.array, alt: data.alt, class: "dark-light" }), places);
  root.append(h("div", { class: "va-columns" }, array, h("div", {}, ui.controls(view.select("cue", "Cue")), answers)));
}
