// Scenes 3 to 5 replay what the library computed. Nothing here minimises or fills.

const RECORDED = JSON.parse(byId("recorded").textContent);

function simplexScene({ groups, maps, stresses }) {
  const COLOURS = ["blue", "vermilion", "green", "ink"];
  const reach = 1.1 * Math.max(...maps.flat(2).map(Math.abs));
  const square = { x: [-reach, reach], y: [-reach, reach] };
  const last = maps.length - 1;
  const [components, sammon] = ["components-view", "sammon-view"].map((id) => new View(id, square));
  const curve = new View("stress-view", { x: [0, last], y: [0, 0.5], names: ["step", "Sammon stress"] });

  function drawMap(view, map) {
    view.clear();
    map.forEach((point, i) => {
      view.text(point, String.fromCharCode(65 + groups[i]), `letter ${COLOURS[groups[i] % 4]}`);
    });
  }

  drawMap(components, maps[0]);
  show({ "components-stress": fixed(stresses[0]) });
  player("simplex", last, (step) => {
    drawMap(sammon, maps[step]);
    const history = stresses.map((stress, i) => [i, stress]);
    curve.clear();
    curve.line(history, "dashed muted");
    curve.line(history.slice(0, step + 1), "blue");
    curve.dot(history[step], "blue");
    show({ "sammon-stress": fixed(stresses[step]) });
  });
}

function valleyScene({ contours, paths }) {
  const view = new View("valley-view", { x: [-1.6, 1.6], y: [-0.5, 1.7], names: ["x", "y"], width: 520, height: 380 });
  const STYLES = { steepest: "vermilion", conjugate: "blue" };
  const pair = (point, digits) => `(${point.map((value) => fixed(value, digits)).join(", ")})`;
  show({ "steepest-end": pair(paths.steepest.at(-1), 2) });
  player("valley", paths.conjugate.length - 1, (step) => {
    view.clear();
    for (const contour of contours) view.line(contour, "area edged sky");
    view.dot([1, 1], "ink");
    view.text([1, 1], "minimum", "small name ink", [36, 8]);
    for (const name of ["conjugate", "steepest"]) {
      view.line(paths[name].slice(0, step + 1), STYLES[name]);
      view.dot(paths[name][step], STYLES[name], name === "conjugate" ? 6 : 4);
      show({ [`${name}-at`]: pair(paths[name][step], 6) });
    }
  });
}

function goldenScene({ curve, brackets, heights }) {
  const top = 1.05 * Math.max(...curve.map(([, height]) => height));
  const ranges = { x: [curve[0][0], curve.at(-1)[0]], y: [0, top] };
  const view = new View("golden-view", { ...ranges, names: ["step along the line", "f"], width: 520, height: 380 });
  const width = ([low, , , high]) => high - low;
  player("golden", brackets.length - 1, (step) => {
    const [low, left, right, high] = brackets[step];
    view.clear();
    view.line([[low, 0], [low, top], [high, top], [high, 0]], "area edged orange");
    view.line(curve, "ink");
    [left, right].forEach((x, i) => {
      const kept = heights[step][i] === Math.min(...heights[step]);
      view.line([[x, 0], [x, heights[step][i]]], "dashed muted");
      view.dot([x, heights[step][i]], kept ? "blue" : "hollow vermilion", 5);
    });
    show({ shrunk: fixed(width(brackets[0]) / width(brackets[step]), 1), evaluations: `${step + 2}` });
  }, 800);
}

function fillingScene({ x, cases }) {
  const STYLES = { truth: "hollow ink", mean: "vermilion", local: "blue" };
  const ranges = { x: [-3.5, 3.5], y: [-3.5, 3.5], names: ["x", "y"] };
  const views = Object.keys(STYLES).map((name) => [name, new View(`${name}-view`, ranges)]);
  const slider = byId("hidden-slider");

  function draw() {
    const { share, hidden, ...fillings } = cases[slider.valueAsNumber];
    show({ "hidden-share": `${Math.round(100 * share)}%` });
    for (const [name, view] of views) {
      const { y, correlation, deviation } = fillings[name];
      view.clear();
      x.forEach((xi, i) => hidden[i] || view.dot([xi, y[i]], "quiet muted", 2.2));
      x.forEach((xi, i) => hidden[i] && view.dot([xi, y[i]], STYLES[name], 2.8));
      show({ [`${name}-correlation`]: fixed(correlation, 2), [`${name}-deviation`]: fixed(deviation, 2) });
    }
  }

  Object.assign(slider, { max: cases.length - 1, value: 1 });
  slider.addEventListener("input", draw);
  draw();
}

simplexScene(RECORDED.simplex);
valleyScene(RECORDED.valley);
goldenScene(RECORDED.golden);
fillingScene(RECORDED.filling);
