// The entry point in JupyterLab, where Plotly comes from the kernel, since no network is assumed.

function plotlyFromKernel(model) {
  return new Promise((resolve) => {
    model.on("msg:custom", (_, [source]) => {
      const script = document.createElement("script");
      script.src = URL.createObjectURL(new Blob([source], { type: "text/javascript;charset=utf-8" }));
      script.onload = () => resolve(window.Plotly);
      document.head.append(script);
    });
    model.send("plotly");
  });
}

export default {
  render({ model, el }) {
    let loading, update;
    const ui = makeKit(async () => window.Plotly ?? (loading ??= plotlyFromKernel(model)), true);
    const draw = () => {
      if (typeof update === "function") return update(model.get("data"));
      const root = ui.h("div", { class: "va-widget", "data-widget": NAME });
      // Or JupyterLab would take a control's arrow keys, to move between cells.
      root.addEventListener("focusin", ({ target }) => target.setAttribute("data-lm-suppress-shortcuts", "true"));
      el.replaceChildren(root);
      update = render(root, model.get("data"), ui);
    };
    model.on("change:data", draw);
    draw();
  },
};
