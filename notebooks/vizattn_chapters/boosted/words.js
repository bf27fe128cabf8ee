// A generated caption, with the top-down attention behind each of its words.

function render(root, data, ui) {
  const view = ui.view(root, {
    captioner: { options: data.models, start: data.models.find((name) => name === "ε = e") },
    image: { options: data.images, name: (image) => image.name },
  }, draw);
  const [before, strip, others] = [ui.h("div", { class: "vb-strip" }), ui.h("div", { class: "vb-strip vb-words" }), ui.h("div")];

  // A map is a spotlight on the photo.
  function picture(image, values, top, name) {
    const canvas = ui.h("canvas", { role: "img", "aria-label": name });
    paint(canvas, values.map((value) => value / top), Math.sqrt(values.length), (value) => [0, 0, 0, 215 * (1 - value)]);
    canvas.style.backgroundImage = `url(${image.photo})`;
    return canvas;
  }

  function draw({ captioner, image }) {
    const photo = tile(ui, ui.h("img", { src: image.photo, alt: image.name }), "Photo");
    before.replaceChildren(photo, tile(ui, picture(image, image.saliency, Math.max(...image.saliency), "Saliency"), "Saliency"));
    const tiles = image.models[captioner].map(([word, look]) => {
      const peak = Math.max(...look);
      return tile(ui, picture(image, look, peak, `Attention for ${word}`), word, ui.h("small", {}, `${Math.round(100 * peak)}%`));
    });
    strip.replaceChildren(...tiles);
    const rows = data.models.map((name) => [name, image.models[name].map(([word]) => word).join(" ")]);
    const people = image.captions.map((text) => ["A person", text]);
    others.replaceChildren(ui.table("captions", ["Written by", "Caption"], [...rows, ...people]));
  }

  root.classList.add("vb-narrow");
  root.append(
    ui.controls(view.select("captioner", "Captioner"), stepper(ui, view, "Test photo", data.images)),
    ui.h("h4", {}, "Drawn by the image, before any word"),
    before,
    ui.h("h4", {}, "Driven by the task, word by word"),
    strip,
    others,
  );
}
