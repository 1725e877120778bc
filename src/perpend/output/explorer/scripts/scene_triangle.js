// Scene 2: the levelling triangle, solved by heights and by its one condition.

function triangleScene() {
  const DATUM = 100;
  const CORNERS = { Rp: [0.14, 0.2], B: [0.5, 0.84], C: [0.86, 0.2] };
  const RUNS = [["Rp", "B", [-42, -8]], ["B", "C", [42, -8]], ["Rp", "C", [0, -16]]];
  const view = new View("triangle-view", { x: [0, 1], y: [0, 1], height: 250 });
  const form = byId("triangle-form");
  const values = (name) => [1, 2, 3].map((i) => byId(`${name}-${i}`).valueAsNumber);
  const millimetres = (metres) => fixed(1000 * metres, 1).replace(/^(?=\d)(?!0\.0$)/, "+");

  function drawTriangle({ b, c, corrections }) {
    view.clear();
    RUNS.forEach(([from, to, offset], i) => {
      const at = (share) => plus(CORNERS[from], scaled(minus(CORNERS[to], CORNERS[from]), share));
      view.arrow(at(0.08), at(0.92), "ink");
      view.text(at(0.5), `${millimetres(corrections[i])} mm`, "vermilion", offset);
    });
    for (const [name, rise] of Object.entries({ Rp: 0, B: b, C: c })) {
      const isFixed = name === "Rp";
      view.dot(CORNERS[name], isFixed ? "ink" : "blue", 7);
      const label = `${name} ${fixed(DATUM + rise)}`;
      view.text(CORNERS[name], label, isFixed ? "ink" : "blue", [0, name === "B" ? -22 : 24]);
    }
  }

  function draw() {
    const usable = form.checkValidity();
    const [rise, lengths] = ["rise", "length"].map((name) => (usable ? values(name) : [NaN, NaN, NaN]));
    const heights = byHeights(rise, lengths);
    const condition = byCondition(rise, lengths);
    drawTriangle(heights);
    const equation = (row) => {
      const [first, second] = heights.normal[row];
      const terms = `${fixed(first, 2)} b ${second < 0 ? "−" : "+"} ${fixed(Math.abs(second), 2)} c`;
      return `${terms} = ${fixed(heights.right[row])}`;
    };
    show({
      "triangle-remark": usable ? "" : "Give each run a height difference, and a length of 0.01 km or more.",
      "normal-1": equation(0), "normal-2": equation(1),
      misclosure: millimetres(condition.misclosure), "loop-length": fixed(condition.loopLength, 2),
      redundancies: condition.redundancy.map((share) => fixed(share)).join(", "),
      "triangle-sigma": fixed(1000 * condition.sigma, 2),
    });
    for (const [method, { b, c, corrections }] of Object.entries({ heights, condition })) {
      show({
        [`${method}-v`]: corrections.map(millimetres).join(", "),
        [`${method}-b`]: fixed(DATUM + b, 4), [`${method}-c`]: fixed(DATUM + c, 4),
      });
    }
  }

  form.addEventListener("input", draw);
  draw();
}

triangleScene();
