// Scene 1: three points and a line, seen in data, parameter and observation space.

function lineScene() {
  const PRESETS = {
    start: { x: [1, 2, 3], y: [1, 2, 2] },
    scattered: { x: [0.5, 2, 3.5], y: [0.5, 3.5, 2] },
    straight: { x: [1, 2, 3], y: [1.5, 2, 2.5] },
    vertical: { x: [2, 2, 2], y: [1, 2, 3.5] },
  };
  const SLOPE_KNOB = 4; // The x at which the line is held to tilt it.
  const state = { ...structuredClone(PRESETS.start), a: 0.3, b: 0.4 };
  let flight = null; // The running animation of "Project".

  const data = new View("data-space", { x: [0, 4], y: [0, 4], names: ["x", "y"] });
  const bowl = new View("parameter-space", { names: ["intercept a", "slope b"] });
  const space = new ObservationSpace("observation-space");

  function change(changes) {
    cancelAnimationFrame(flight);
    Object.assign(state, changes);
    draw();
  }

  const knobs = [
    data.knob({
      id: "intercept-knob", label: "Intercept", style: "blue",
      where: () => [0, state.a],
      moved: ([, a]) => change({ a }),
    }),
    data.knob({
      id: "slope-knob", label: "Slope", style: "blue",
      where: () => [SLOPE_KNOB, state.a + SLOPE_KNOB * state.b],
      moved: ([, y]) => change({ b: (y - state.a) / SLOPE_KNOB }),
    }),
    bowl.knob({
      id: "theta-knob", label: "Intercept and slope", style: "blue",
      where: () => [state.a, state.b],
      moved: ([a, b]) => change({ a, b }),
    }),
    ...[0, 1, 2].map((i) => data.knob({
      id: `point-${i + 1}`, label: `Point ${i + 1}`, style: "ink", text: `${i + 1}`,
      where: () => [state.x[i], state.y[i]],
      // Points snap to a grid, so that they can be put exactly in line.
      moved: (to) => {
        const [x, y] = to.map((value) => Math.round(value * 20) / 20);
        change({ x: state.x.with(i, x), y: state.y.with(i, y) });
      },
    })),
  ];

  function drawData(best, line) {
    const across = (a, b) => data.x.map((x) => [x, a + b * x]);
    data.clear();
    state.x.forEach((x, i) => {
      const [y, foot, side] = [state.y[i], line.fitted[i], Math.abs(line.residual[i])];
      data.line([[x, y], [x, foot], [x + side, foot], [x + side, y]], "area vermilion");
      data.line([[x, y], [x, foot]], "thick vermilion");
    });
    data.line(across(best.a, best.b), "dashed muted");
    data.line(across(state.a, state.b), "blue");
  }

  function drawBowl(best, line) {
    const zoomOut = Math.max(1, Math.abs(best.a - 1) / 2.4, Math.abs(best.b) / 1.6);
    bowl.x = [1 - 3 * zoomOut, 1 + 3 * zoomOut];
    bowl.y = [-2 * zoomOut, 2 * zoomOut];
    const contour = (radius) => bowlContour(state.x, best, radius, 8 * zoomOut);
    bowl.clear();
    for (const radius of [8, 6, 4, 3, 2, 1]) bowl.line(contour(radius * zoomOut), "area edged sky");
    bowl.line(contour(Math.sqrt(line.excess)), "thin blue");
    if (best.rank === 1) bowl.line(contour(0), "dashed ink");
    bowl.dot([best.a, best.b], "ink", 3.5);
    bowl.text([best.a, best.b], "best", "small name ink", [22, -12]);
    for (const [name, range] of [["a", bowl.x], ["b", bowl.y]]) {
      const [min, max] = range.map((end) => end.toFixed(2));
      Object.assign(byId(`${name}-slider`), { min, max, value: state[name] });
    }
  }

  function remark(best, line) {
    if (best.rank === 1) {
      return "All x are equal, so the column x lies along the column 1 and their plane collapses " +
        "to a line. The fitted values are still unique; a and b are not. Project takes the shortest pair.";
    }
    if (best.rss < NEGLIGIBLE) return "The points are on one line, so y lies in the plane and the best residual is zero.";
    if (line.excess < NEGLIGIBLE) return "This is the best line: the residual is perpendicular to both columns.";
    return "The residual is not perpendicular to the plane, so a better line exists. Press Project.";
  }

  function draw() {
    const { x, y, a, b } = state;
    const best = project(x, y);
    const line = tryLine(x, y, a, b, best);
    drawData(best, line);
    drawBowl(best, line);
    space.draw(x, y, best, line);
    for (const putInPlace of knobs) putInPlace();

    const legs = dot(line.fitted, line.fitted);
    show({
      "a-value": fixed(a), "b-value": fixed(b),
      sum: fixed(line.sum), "least-sum": fixed(best.rss), excess: fixed(line.excess),
      "r-dot-1": fixed(dot(line.residual, ONES)), "r-dot-x": fixed(dot(line.residual, x)),
      "y-squared": fixed(dot(y, y)), "fit-squared": fixed(legs), "r-squared-length": fixed(line.sum),
      "pythagoras-sign": Math.abs(dot(line.fitted, line.residual)) < 1e-9 ? "=" : "≠",
      "r-squared": fixed(best.rSquared),
      angle: fixed((Math.acos(Math.sqrt(best.rSquared)) * 180) / Math.PI, 1),
      trace: `${best.rank}`,
      "line-remark": remark(best, line),
    });
    byId("hat").querySelectorAll("td").forEach((cell, i) => {
      cell.textContent = fixed(best.hat.flat()[i]);
    });
  }

  function flyToBest() {
    const [from, to, start] = [{ ...state }, project(state.x, state.y), performance.now()];
    const duration = matchMedia("(prefers-reduced-motion)").matches ? 1 : 700;
    (function frame() {
      const left = (1 - Math.min(1, (performance.now() - start) / duration)) ** 3;
      change({ a: to.a + left * (from.a - to.a), b: to.b + left * (from.b - to.b) });
      if (left > 0) flight = requestAnimationFrame(frame);
    })();
  }

  byId("project").addEventListener("click", flyToBest);
  for (const name of ["a", "b"]) {
    const slider = byId(`${name}-slider`);
    slider.addEventListener("input", () => change({ [name]: slider.valueAsNumber }));
  }
  for (const [name, points] of Object.entries(PRESETS)) {
    byId(`preset-${name}`).addEventListener("click", () => change(structuredClone(points)));
  }
  draw();
}

lineScene();
