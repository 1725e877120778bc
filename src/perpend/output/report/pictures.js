// Draws each figure from the plotly dictionaries that it carries, one set for each colouring.
"use strict";

const arrays = JSON.parse(document.getElementById("arrays").textContent);
const touch = matchMedia("(pointer: coarse)").matches;

// The buttons are listed because plotly's own set has one that uploads the picture.
function config(layout) {
  const buttons = layout.scene ? ["resetCameraLastSave3d"] : ["zoomIn2d", "zoomOut2d", "pan2d", "zoom2d", "resetScale2d"];
  return {
    modeBarButtons: [[...buttons, "toImage"]],
    displaylogo: false,
    doubleClick: "reset",
    showTips: false,
    scrollZoom: false,
    responsive: true,
  };
}

// Words are placed for a laptop's width. On a narrower screen, hide those that no longer fit.
function hideCrowdedWords(plot) {
  const frame = plot.querySelector(".nsewdrag")?.getBoundingClientRect();
  const kept = [];
  for (const word of plot.querySelectorAll(".textpoint text")) {
    const box = word.getBoundingClientRect();
    const hits = (other) =>
      box.left < other.right && box.right > other.left &&
      box.top + 2 < other.bottom && box.bottom - 2 > other.top;
    const fits = box.left > frame.left - 1 && box.right < frame.right + 1 && !kept.some(hits);
    word.style.visibility = fits ? "" : "hidden";
    if (fits) kept.push(box);
  }
}

async function setUpFigure(figure) {
  const ways = JSON.parse(figure.querySelector("script").textContent, (_, value) =>
    value?.pooled === undefined ? value : arrays[value.pooled],
  );
  const plots = [...figure.querySelectorAll(".plot")];
  for (const [k, plot] of plots.entries()) {
    const { data, layout } = ways[0][k];
    // On a touch screen a drag scrolls the page, until a button asks for zooming.
    if (touch && !layout.scene) layout.dragmode = false;
    await Plotly.newPlot(plot, data, layout, config(layout));
    plot.on("plotly_afterplot", () => hideCrowdedWords(plot));
    hideCrowdedWords(plot);
    await new Promise(setTimeout); // Let the reader scroll while the rest is drawn.
  }
  figure.querySelector("select")?.addEventListener("change", ({ target }) => {
    const way = target.selectedIndex;
    figure.querySelectorAll(".legend").forEach((legend, k) => (legend.hidden = k !== way));
    plots.forEach((plot, k) => Plotly.react(plot, ways[way][k].data, plot.layout, config(plot.layout)));
  });
}

addEventListener("load", async () => {
  for (const figure of document.querySelectorAll("figure")) await setUpFigure(figure);
  document.body.classList.add("drawn");
});
