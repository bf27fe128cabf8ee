// Brings a page of the book to life: draws its figures, and finishes its tables.

document.addEventListener("DOMContentLoaded", () => {
  const ui = makeKit(async () => window.Plotly);
  const page = location.pathname.split("/").pop().replace(".html", "");

  let count = 0;
  for (const row of document.querySelectorAll(".va-figures")) {
    const figures = JSON.parse(row.firstElementChild.textContent);
    row.dataset.count = figures.length;
    const nodes = figures.map(() => ui.figure(`${page}-${++count}`));
    row.append(...nodes);
    figures.forEach(({ data, layout }, i) => nodes[i].draw(data, layout));
  }

  // From disk, a browser would show these files in a tab, and not save them.
  for (const link of document.querySelectorAll("a.btn-download-source-button, a.download.internal")) {
    link.addEventListener("click", async (event) => {
      event.preventDefault();
      const bytes = await ui.load(link.href);
      const file = link.href.endsWith(".ipynb") ? await withPictures(bytes) : bytes;
      const href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
      ui.h("a", { href, download: decodeURIComponent(link.href.split("/").pop()) }).click();
    });
  }

  /** A notebook with a still of each widget, and whose figures are also SVG, which nbconvert shows with no network. */
  async function withPictures(bytes) {
    const notebook = JSON.parse(new TextDecoder().decode(bytes));
    for (const { data, metadata } of notebook.cells.flatMap((cell) => cell.outputs ?? [])) {
      const widget = metadata?.widget && document.querySelector(`[data-widget="${metadata.widget}"]`);
      if (widget) {
        data["text/html"] = await still(widget);
        delete data["text/markdown"];
      }
      const figure = structuredClone(data?.["application/vnd.plotly.v1+json"]);
      if (!figure) continue;
      const url = await Plotly.toImage(figure, { format: "svg", width: 640, height: figure.layout.height });
      data["image/svg+xml"] = decodeURIComponent(url.slice(url.indexOf(",") + 1));
      delete data["text/html"];
    }
    return JSON.stringify(notebook, null, 1);
  }

  /** What a widget shows now, as HTML that needs no script. */
  async function still(widget) {
    const copy = widget.cloneNode(true);
    const drawings = (within) => [...within.querySelectorAll(".va-plot, canvas, svg:not(.va-plot *)")];
    const copies = drawings(copy);
    for (const [i, drawing] of drawings(widget).entries()) {
      const { width } = drawing.getBoundingClientRect();
      copies[i].replaceWith(width ? ui.h("img", { src: await pictureOf(drawing), width: Math.round(width) }) : "");
    }
    for (const control of copy.querySelectorAll(".va-controls, .va-download, [hidden]")) control.remove();
    return `<style>${widget.previousElementSibling.textContent}</style>${copy.outerHTML}<p><em>This is a still. Run the notebook for its controls.</em></p>`;
  }

  function pictureOf(drawing) {
    if (drawing.matches("canvas")) return drawing.toDataURL();
    if (drawing.matches("svg")) return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(drawing))}`;
    const layout = { ...drawing.layout, font: { ...drawing.layout.font, color: "#777C85" } };
    return Plotly.toImage({ data: drawing.data, layout }, { format: "svg", width: layout.width, height: layout.height });
  }

  // Paper is white, whichever theme the screen has.
  let theme;
  addEventListener("beforeprint", () => ([theme, document.documentElement.dataset.theme] = [theme ?? document.documentElement.dataset.theme, "light"]));
  addEventListener("afterprint", () => ([document.documentElement.dataset.theme, theme] = [theme, undefined]));

  // Tables written in Markdown get the look and the download of computed ones.
  document.querySelectorAll("article table.table").forEach((table, n) => {
    const [head, ...body] = [...table.rows].map((row) => [...row.cells]);
    const text = (cell) => cell.textContent.trim();
    const columns = head.map((cell, i) => ({ title: text(cell), show: (_, row) => [...row.at(-1)[i].childNodes] }));
    const rows = body.map((cells) => [...cells.map(text), cells]);
    (table.closest(".pst-scrollable-table-container") ?? table).replaceWith(ui.table(`${page}-${n + 1}`, columns, rows));
  });

  // A link from the search names a word, which may lie far down or in something folded.
  const wanted = new URLSearchParams(location.search).get("show");
  if (wanted && !location.hash) addEventListener("load", () => setTimeout(reveal, 100));

  function reveal() {
    const texts = document.createTreeWalker(document.querySelector("article"), NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const holder = texts.currentNode.parentElement;
      const start = texts.currentNode.data.toLowerCase().indexOf(wanted);
      if (start < 0 || holder.closest("script, style, svg")) continue;
      const word = texts.currentNode.splitText(start);
      word.splitText(wanted.length);
      const mark = ui.h("span", { class: "highlighted va-found" });
      word.replaceWith(mark);
      mark.append(word);
      for (let folded = holder; (folded = folded.closest("details")); folded = folded.parentElement) folded.open = true;
      return mark.scrollIntoView({ block: "center", behavior: "instant" });
    }
  }
});
