// Draws the figures. A colour such as "--accent" is looked up in the style sheet, so charts follow the theme.
(() => {
  const source = document.getElementById("figures").textContent;
  const config = { displayModeBar: false, displaylogo: false, showSendToCloud: false, responsive: true, showTips: false };

  function draw() {
    const style = getComputedStyle(document.body);
    const isColour = (key, value) => /color$/.test(key) && typeof value === "string" && value.startsWith("--");
    const themed = (key, value) =>
      Array.isArray(value) ? value.map((item) => themed(key, item)) : isColour(key, value) ? style.getPropertyValue(value).trim() : value;
    const figures = JSON.parse(source, themed);
    for (const element of document.querySelectorAll(".chart")) {
      const { data, layout } = figures[element.dataset.figure];
      layout.font.family = style.fontFamily;
      if (data[0].type === "sankey" && element.clientWidth < 560) {
        data[0].orientation = "v"; // and then its labels lie on the nodes
        Object.assign(data[0].node, { thickness: 36, color: themed("color", "--line") });
      }
      Plotly.newPlot(element, data, layout, config);
    }
  }

  document.documentElement.classList.add("drawn");
  draw();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  matchMedia("print").addEventListener("change", draw);
  addEventListener("beforeprint", () => {
    for (const details of document.querySelectorAll(".findings details, section:last-child details")) details.open = true;
  });
})();
