// One image at a time: its captions' nouns, their matches and weights, and its maps.

function render(root, data, ui) {
  const [maps, captions, details] = [ui.h("div", { class: "vb-tiles" }), ui.h("ol", { class: "vb-captions" }), ui.h("div")];

  function coloured(uri, name) {
    const canvas = ui.h("canvas", { role: "img", "aria-label": name, width: 160, height: 120 });
    const grey = ui.h("img", { src: uri });
    grey.decode().then(() => {
      const context = canvas.getContext("2d");
      context.drawImage(grey, 0, 0);
      const reds = context.getImageData(0, 0, grey.width, grey.height).data.filter((_, i) => i % 4 === 0);
      paint(canvas, Array.from(reds, (red) => red / 255), grey.width);
    });
    return canvas;
  }

  const outcome = (row) => (!row.matched ? "no match" : row.present ? "counted" : "not in the image");

  function chip(row, heaviest) {
    const match = row.matched && row.category !== row.noun && ` → ${row.category}`;
    const note = row.matched && ui.h("small", {}, row.present ? ui.number(row.weight) : "absent");
    const kind = !row.matched ? "vb-unmatched" : row.present ? "vb-counted" : "vb-absent";
    const title = `${row.category}, similarity ${ui.number(row.similarity)}: ${outcome(row)}`;
    return ui.h("span", { class: `vb-chip ${kind}`, title, style: `--weight: ${row.weight / heaviest}` }, row.noun, match, note);
  }

  function draw({ image }) {
    const scored = Object.entries({ ...image.maps, centre: data.centre }).map(([key, uri]) =>
      tile(ui, coloured(uri, data.names[key]), data.names[key], ui.h("small", {}, `CC ${ui.number(image.cc[key])}`)),
    );
    const photo = image.photo && tile(ui, ui.h("img", { src: image.photo, alt: `COCO image ${image.id}` }), "Photo");
    const human = image.human && tile(ui, coloured(image.human, "Human map"), "Where people looked");
    // With no photo and no human map beside them, the maps would be bare shapes.
    maps.replaceChildren(...(photo || human ? [photo, human, ...scored] : []).filter(Boolean));
    maps.style.setProperty("--count", maps.childElementCount === 4 ? 4 : 3);

    const heaviest = Math.max(...image.nouns.map((row) => row.weight));
    const lines = [...new Set(image.nouns.map((row) => row.caption))].map((number) => {
      const chips = image.nouns.filter((row) => row.caption === number).map((row) => chip(row, heaviest));
      return ui.h("li", { value: number }, image.captions && ui.h("q", {}, image.captions[number - 1]), chips);
    });
    captions.replaceChildren(...lines);

    const whole = (title) => ({ title, digits: 0 });
    const columns = [whole("Caption"), "Noun", "Nearest category", { title: "Similarity", digits: 2 }, "Outcome"];
    columns.push({ title: "Sᵢ/S", digits: 3 }, whole("n"), whole("i"), { title: "Weight", digits: 3 });
    const rows = image.nouns.map((r) => [r.caption, r.noun, r.category, r.similarity, outcome(r), r.share, r.n, r.i, r.weight]);
    details.replaceChildren(ui.table(`nouns_${image.id}`, columns, rows));
  }

  const title = (image) => `${image.id}: ${image.nouns.reduce((a, b) => (b.weight > a.weight ? b : a)).category} (CC ${ui.number(image.cc.caption)})`;
  const view = ui.view(root, { image: { options: data.images, start: data.images[data.first], name: (image) => image.id, text: title } }, draw);
  root.classList.add("vb-narrow");
  root.append(
    ui.controls(stepper(ui, view, "COCO image", data.images)),
    maps,
    ui.h("h4", {}, "Each caption's nouns, with their matches and weights"),
    captions,
    ui.h("details", {}, ui.h("summary", {}, "The arithmetic, noun by noun"), details),
  );
}
