// The playground with no kernel. playground/page.py makes its data, and trainer.js trains.

const REDRAW_MS = 200; // at the least; a slow machine draws less often, and so trains sooner
const OFFERED = 12; // matches of a search

function render(root, data, ui) {
  const { h, number } = ui;
  const everyone = data.names.map((_, i) => i);
  const untrained = { trained: null };
  const view = ui.view(root, {
    category: { options: everyone, name: (i) => data.names[i], many: true },
    branch: { options: data.branches, name: ([name]) => name, optional: true, also: () => ({ ...untrained, category: membersOf(view.read()) }) },
    find: {},
    rate: { options: data.rates, start: data.recipe.learning_rate, also: () => untrained, noun: "learning rate" },
    trained: { options: ["yes"], optional: true, noun: "state" },
  }, draw);

  const membersOf = ({ category, branch }) => everyone.filter((i) => category.includes(i) || branch?.[1].includes(i));
  const pick = (category, more) => view.change({ category, branch: null, ...untrained, ...more });
  const add = (...some) => (pick([...membersOf(view.read()), ...some], { find: "" }), search.input.focus());
  const drop = (i) => (pick(membersOf(view.read()).filter((other) => other !== i)), chosen.focus());

  /** The categories not yet chosen whose names hold the search, the closest first. */
  function matches(state) {
    const [typed, members] = [ui.plain(state.find), membersOf(state)];
    const found = everyone.filter((i) => typed && !members.includes(i) && ui.plain(data.names[i]).includes(typed));
    const place = (i) => ui.plain(data.names[i]).indexOf(typed);
    return found.sort((a, b) => place(a) - place(b) || data.names[a].length - data.names[b].length);
  }

  const search = view.search("find", "Add a category", data.names[0]);
  search.input.addEventListener("keydown", ({ key }) => key === "Enter" && addTyped());
  const button = ui.button("Train", train, { class: "va-primary" });
  const stopper = ui.button("Stop", stop, { disabled: true });
  const [offers, chosen] = [h("div", { class: "va-chips" }), h("div", { class: "va-chips va-chosen", tabindex: -1, role: "group", "aria-label": "Your set" })];
  const [status, results] = [h("p", { role: "status" }), h("div")];
  const [loss, weights] = [ui.figure("playground-loss"), ui.figure("playground-z")];
  const regressions = Object.keys(data.figures).map((name) => [name, ui.figure(`playground-${name}`)]);
  let file, job;
  const loadFile = () => (file ??= ui.load(data.file).catch((error) => ((file = null), Promise.reject(error))));

  /** Only a whole name counts, as in JupyterLab. False if something else was typed. */
  function addTyped() {
    const { find } = view.read();
    const named = everyone.filter((i) => ui.plain(data.names[i]) === ui.plain(find));
    if (named.length) add(...named);
    else if (ui.plain(find)) status.textContent = `No category is named “${find}”. Pick one of those offered, or clear the box.`;
    return named.length > 0 || !ui.plain(find);
  }

  /** A second press changes nothing, since the address already asks for this training. */
  function train() {
    if (!addTyped()) return;
    if (!membersOf(view.read()).length) status.textContent = "Name at least one category, or take a branch.";
    else view.change({ trained: "yes" });
  }

  function stop() {
    const { news } = job;
    if (news) show(news);
    rest(`Stopped after ${news?.loss.length ?? 0} epochs. Press Train to start again.`);
  }

  /** Ends the training and leaves the figures as they are. */
  function rest(message) {
    job.worker.terminate();
    job = { key: "", stopped: job.key };
    view.change(untrained);
    allowStop(false);
    status.setAttribute("aria-busy", false);
    status.textContent = message;
  }

  function allowStop(isTraining) {
    if (!isTraining && document.activeElement === stopper) button.focus();
    stopper.disabled = !isTraining;
  }

  /** Trains in a worker, so that the page stays responsive. */
  function start(key, members, rate) {
    const source = `onmessage = ({ data }) => (${trainInWorker})(data, (news) => postMessage(news));`;
    const worker = new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
    const mine = { key, worker };
    const fail = (error) => job === mine && rest(`Training failed. ${error.message} Press Train to try again.`);
    let nextDraw = 0;
    worker.onerror = fail;
    worker.onmessage = async ({ data: news }) => {
      mine.news = news;
      if (job !== mine || (!news.scores && performance.now() < nextDraw)) return;
      const began = performance.now();
      await show(news);
      nextDraw = began + Math.max(REDRAW_MS, 5 * (performance.now() - began));
    };
    const recipe = { ...data.recipe, learning_rate: rate };
    loadFile().then((bytes) => worker.postMessage({ file: bytes, members, recipe }), fail);
    return mine;
  }

  function drawLoss(news) {
    const curve = (name, y, dash) => ({ name, y, x0: 1, mode: y.length === 1 ? "markers" : "lines", line: { dash, color: ui.colors.attention } });
    const blank = (range) => !news.loss.length && { range };
    return loss.draw([curve("training", news.loss, "dot"), curve("validation", news.val_loss, "solid")], {
      height: 250,
      title: { text: "Loss" },
      legend: { x: 1, xanchor: "right", y: 1, yref: "paper", yanchor: "top" },
      xaxis: { title: { text: "Epoch" }, ...blank([0, 30]) },
      yaxis: { rangemode: "tozero", ...blank([0, 3]) },
    });
  }

  function drawWeights(z) {
    const stems = { x: z.flatMap((_, c) => [c, c, null]), y: z.flatMap((value) => [1, value, null]), mode: "lines", hoverinfo: "skip" };
    const line = { color: ui.colors.attention, width: 1 };
    return weights.draw([{ ...stems, line }], {
      height: 250,
      title: { text: "z, from its start at 1" },
      xaxis: { title: { text: "Channel" }, showgrid: false, zeroline: false },
      yaxis: { range: [0, 1.04 * Math.max(2, ...z)] },
      shapes: [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: 1, y1: 1, line: { color: ui.colors.baseline, width: 1 } }],
    });
  }

  function drawRegressions(scores) {
    for (const [name, figure] of regressions) {
      const point = (text, accuracy, marker) => ({
        name: text, x: [scores[name]], y: [accuracy - scores.base_in], mode: "markers",
        marker, hovertemplate: `${text}: %{y:+.3f}<extra></extra>`,
      });
      const yours = scores ? [
        point("your set, restricted", scores.masked_in, { symbol: "line-ew", size: 30, line: { color: ui.colors.control, width: 4 } }),
        point("your set, with attention", scores.attn_in, { ...ui.marker("attention", 18), symbol: "star", line: { color: "#FFFFFF", width: 1 } }),
      ] : [];
      const { data: traces, layout } = structuredClone(data.figures[name]); // Plotly writes its ranges into them
      figure.draw([...traces, ...yours], layout);
    }
  }

  function showScores(scores, epochs) {
    const points = (accuracy) => `${number(100 * (accuracy - scores.base_in), 1)} points`;
    const bound = (side) => number(100 * (scores.attn_in - scores.masked_in + side * 1.96 * scores.gap_error), 1, true);
    const cap = epochs >= data.recipe.max_epochs ? ", which is the cap" : "";
    status.replaceChildren(
      h("strong", {}, `Attention gains ${points(scores.attn_in)} (★); restriction gains ${points(scores.masked_in)} (━).`),
      ` On the set's ${scores.images} test images, the difference is ${bound(0)} (95% interval ${bound(-1)} to ${bound(1)}).`,
      ` It trained for ${epochs} epoch${epochs === 1 ? "" : "s"}${cap}.`,
      scores.size === 1 ? " A set of one has no similarity, and restriction to it cannot be wrong." : "",
    );
    const columns = ["Network", { title: "In-set accuracy", digits: 3 }, { title: "Out-of-set accuracy", digits: 3 }];
    const never = Number.isFinite(scores.base_out) ? 0 : null; // restriction never answers outside the set
    const rows = [["Baseline", scores.base_in, scores.base_out], ["With attention", scores.attn_in, scores.attn_out], ["Restricted to the set", scores.masked_in, never]];
    results.replaceChildren(ui.table("playground", columns, rows.map((row) => row.map((value) => (Number.isNaN(value) ? null : value)))));
  }

  /** Without news, the state before training. */
  function show(news = { loss: [], val_loss: [], z: Array(data.channels).fill(1) }) {
    const epochs = news.loss.length;
    const drawn = Promise.all([drawLoss(news), drawWeights(Array.from(news.z))]);
    if (news.scores || !epochs) drawRegressions(news.scores);
    if (news.scores) showScores(news.scores, epochs);
    else results.replaceChildren();
    if (news.scores) allowStop(false);
    status.setAttribute("aria-busy", !news.scores && epochs > 0); // or a screen reader would count the epochs
    if (!news.scores && epochs) status.textContent = `Training: epoch ${epochs}, loss ${number(news.loss.at(-1), 3)}.`;
    return drawn;
  }

  function drawChoice(state) {
    const [members, found] = [membersOf(state), matches(state)];
    const chip = (sign, verb, act) => (i) => ui.button(`${sign} ${data.names[i]}`, () => act(i), { "aria-label": `${verb} ${data.names[i]}` });
    const all = ui.button(`Add all ${found.length}`, () => add(...found), { class: "va-link" });
    const more = found.length > 1 ? all : found.length ? "" : `No other category matches “${state.find}”.`;
    offers.hidden = !ui.plain(state.find);
    offers.replaceChildren(...found.slice(0, OFFERED).map(chip("+", "Add", (i) => add(i))), more);
    const clear = members.length > 1 ? ui.button("Clear", () => (pick([]), search.input.focus()), { class: "va-link" }) : "";
    const every = members.length < everyone.length ? ui.button("Select all", () => (pick(everyone), chosen.focus()), { class: "va-link" }) : "";
    chosen.replaceChildren(h("b", {}, members.length ? `Your set (${members.length})` : "Your set is empty"), ...members.map(chip("×", "Remove", drop)), clear, every);
  }

  function draw(state) {
    drawChoice(state);
    const members = membersOf(state);
    const key = state.trained && members.length ? JSON.stringify([members, state.rate]) : "";
    const choice = JSON.stringify([members, state.rate]);
    if (!key && job?.stopped === choice) return; // the curve so far stays until the choice changes
    const ready = members.length ? `Ready to train at a rate of ${state.rate}. Guess the gain, then press Train.` : `Pick some categories, then press Train. The rate is ${state.rate}.`;
    if (!key) status.textContent = ready;
    if (members.length) loadFile().catch(() => {}); // ahead of the press, which reports any failure
    if (key === job?.key && !job.stopped) return;
    const isBlank = job?.key === "" && !job.stopped;
    job?.worker?.terminate();
    job = key ? start(key, members, state.rate) : { key };
    allowStop(Boolean(key));
    if (key) status.textContent = "Training…";
    if (!isBlank) show();
  }

  root.append(
    ui.controls(search, data.branches.length > 0 && view.select("branch", "Or take a branch"), view.slider("rate", "Learning rate"), button, stopper),
    offers,
    chosen,
    status,
    h("div", { class: "va-columns" }, loss, weights),
    h("div", { class: "va-columns", style: "--va-column: 220px" }, regressions.map(([, figure]) => figure)),
    h("p", { class: "va-caption" }, data.caption, " ", view.link()),
    results,
    h("p", { class: "va-caption" }, data.reduction),
  );
}
