// Gives each result of a search an excerpt, and makes its link lead to the word.

const REACH = 110; // characters on each side of the word

document.addEventListener("DOMContentLoaded", () => {
  const ui = makeKit();
  const query = new URLSearchParams(location.search).get("q") ?? "";

  async function finish(item) {
    const link = item.querySelector("a");
    const url = new URL(link.href);
    const page = link.getAttribute("href").split(".html")[0];
    const text = new TextDecoder().decode(await ui.load(`_text/${page.replaceAll("/", "-")}.txt`));
    // The search also finds other forms of a word, so its stem is the last resort.
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const forms = [words.join(" "), ...words, ...words.map((word) => new Stemmer().stemWord(word))];
    const found = forms.find((form) => text.toLowerCase().includes(form));
    if (!found) return;
    const start = text.toLowerCase().indexOf(found);
    const [before, after] = [text.slice(Math.max(0, start - REACH), start), text.slice(start + found.length, start + found.length + REACH)];
    const word = ui.h("mark", {}, text.slice(start, start + found.length));
    item.append(ui.h("p", { class: "va-excerpt" }, `…${before.replace(/^\S*\s/, "")}`, word, `${after.replace(/\s\S*$/, "")}…`));
    url.searchParams.set("show", found);
    link.href = url;
  }

  new MutationObserver((changes) => {
    const added = changes.flatMap((change) => [...change.addedNodes]);
    added.filter((node) => node.matches?.("ul.search > li")).forEach(finish);
  }).observe(document.body, { childList: true, subtree: true });
});

// Sphinx ranks a heading with any one of the words as high as a heading with the whole phrase.
// Listening in the capture phase puts this before its search.
addEventListener("DOMContentLoaded", () => {
  const phrase = (new URLSearchParams(location.search).get("q") ?? "").trim().toLowerCase();
  Scorer.score = ([, title, , , score]) => score + Scorer.title * title.toLowerCase().includes(phrase);
}, true);
