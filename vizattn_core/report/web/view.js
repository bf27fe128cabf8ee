// The page's address holds the state of its controls, and both the controls and the view are drawn
// from it. So Back, a reload and a link all show the same thing. docs/book.md has an example.

const ADDRESS_CHANGED = "va-address";

/** The query of the page's address. JupyterLab's address is its own, so there it is a variable. */
function makeAddress(live) {
  const events = live ? new EventTarget() : window;
  let unsent = null;

  // Browsers refuse a burst of changes, as from a dragged slider. The last then waits its turn.
  function send() {
    if (live || unsent === null) return;
    const wanted = Object.assign(new URL(location.href), { search: unsent });
    try {
      history.replaceState(history.state, "", wanted);
    } catch {} // Safari throws where Chromium ignores
    if (location.search === wanted.search) unsent = null;
    else setTimeout(send, 1000);
  }

  events.addEventListener("popstate", () => (unsent = null));
  return {
    read: () => new URLSearchParams(unsent ?? (live ? "" : location.search)),
    write(query) {
      unsent = String(query);
      send();
      events.dispatchEvent(new Event(ADDRESS_CHANGED));
    },
    watch(callback) {
      for (const type of [ADDRESS_CHANGED, "popstate", "pageshow"]) events.addEventListener(type, callback);
    },
  };
}

/** One key of the address: how its words become a value, and a value its words. */
function makeField({ options, name = String, text = name, optional, many, start, ...rest }) {
  if (!options) return { ...rest, start: "", parse: ([typed]) => typed, words: (typed) => [typed], knows: () => true };
  const byWord = new Map(optional || many ? [["", null]] : []);
  for (const option of options) {
    let word = String(name(option));
    for (let n = 2; byWord.has(word); n++) word = `${name(option)} (${n})`; // ImageNet has two cranes
    byWord.set(word, option);
  }
  const wordOf = new Map([...byWord].map(([word, option]) => [option, word]));
  return {
    ...rest,
    options: [...byWord.values()],
    start: start ?? (many ? [] : optional ? null : options[0]),
    text: (option) => (option === null ? (rest.none ?? "none") : text === name ? wordOf.get(option) : text(option)),
    word: (option) => wordOf.get(option),
    knows: (word) => byWord.has(word),
    parse: (words) => (many ? [...new Set(words)].filter(Boolean).map((word) => byWord.get(word)) : byWord.get(words[0])),
    words: (value) => (many ? value : [value]).map((option) => wordOf.get(option)),
  };
}

/** Calls draw(state) once the widget is assembled, and whenever its keys of the address change. */
function makeView(ui, address, root, specification, draw) {
  const fields = Object.entries(specification).map(([key, one]) => [key, makeField(one)]);
  const fieldOf = Object.fromEntries(fields);
  const followers = []; // each sets a control from the state
  const warnings = ui.h("div", { role: "alert" });
  let drawn;

  function read() {
    const query = address.read();
    const known = (key, field) => query.getAll(key).filter(field.knows);
    return Object.fromEntries(fields.map(([key, field]) => [key, known(key, field).length ? field.parse(known(key, field)) : field.start]));
  }

  function change(values) {
    const query = address.read();
    for (const [key, field] of fields) {
      const words = key in values ? field.words(values[key]) : query.getAll(key).filter(field.knows);
      const isBlank = (some) => some.every((word) => word === "");
      query.delete(key);
      if (isBlank(words) && isBlank(field.words(field.start))) continue;
      for (const word of key in values && !words.length ? [""] : words) query.append(key, word);
    }
    address.write(query);
  }

  function refresh() {
    const [query, state] = [address.read(), read()];
    followers.forEach((follow) => follow(state));
    const own = JSON.stringify(fields.map(([key]) => query.getAll(key)));
    if (own === drawn) return;
    drawn = own;
    const warn = (key, word) => ui.h("p", { class: "va-warning" }, `This book has no ${fieldOf[key].noun ?? key} named “${word}”.`);
    warnings.replaceChildren(...fields.flatMap(([key, field]) => query.getAll(key).filter((word) => !field.knows(word)).map((word) => warn(key, word))));
    draw(state);
  }

  /** What a control does: change its key, and whatever the field says goes with that. */
  const choose = (key, value) => change({ [key]: value, ...fieldOf[key].also?.({ ...read(), [key]: value }) });

  function bind(key, control, follow) {
    control.input.dataset.key = key;
    followers.push((state) => follow(state[key], state));
    return control;
  }

  function select(key, label) {
    const field = fieldOf[key];
    const menu = ui.select(label, [], (word) => choose(key, field.parse([word])));
    let listed;
    return bind(key, menu, (value, state) => {
      const pairs = (field.listed?.(state) ?? field.options).map((option) => [field.word(option), field.text(option)]);
      if (listed !== (listed = JSON.stringify(pairs))) menu.setOptions(pairs);
      menu.input.value = field.word(value);
    });
  }

  function slider(key, label) {
    const { options, text } = fieldOf[key];
    const control = ui.slider(label, options, (i) => choose(key, options[i]), 0, text);
    return bind(key, control, (value) => control.setIndex(options.indexOf(value)));
  }

  function search(key, label, placeholder) {
    const box = ui.search(label, () => choose(key, box.input.value), placeholder);
    return bind(key, box, (typed) => box.input.value !== typed && (box.input.value = typed));
  }

  function link() {
    const anchor = ui.h("a", { class: "va-permalink", hidden: ui.live }, "Link to this view");
    followers.push(() => (anchor.href = `?${address.read()}`));
    return anchor;
  }

  root.prepend(warnings);
  address.watch(refresh);
  queueMicrotask(refresh);
  return { select, slider, search, link, change, read, redraw: () => draw(read()) };
}
