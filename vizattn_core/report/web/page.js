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
      const href = URL.createObjectURL(new Blob([await ui.load(link.href)], { type: "application/octet-stream" }));
      ui.h("a", { href, download: decodeURIComponent(link.href.split("/").pop()) }).click();
    });
  }

  // Tables written in Markdown get the look and the download of computed ones.
  document.querySelectorAll("article table.table").forEach((table, n) => {
    const [head, ...body] = [...table.rows].map((row) => [...row.cells]);
    const text = (cell) => cell.textContent.trim();
    const columns = head.map((cell, i) => ({ title: text(cell), show: (_, row) => [...row.at(-1)[i].childNodes] }));
    const rows = body.map((cells) => [...cells.map(text), cells]);
    (table.closest(".pst-scrollable-table-container") ?? table).replaceWith(ui.table(`${page}-${n + 1}`, columns, rows));
  });
});
