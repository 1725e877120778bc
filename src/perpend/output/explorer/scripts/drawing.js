// Drawing in SVG, and the controls that the scenes share.

const byId = (id) => document.getElementById(id);
const clamp = (value, [low, high]) => Math.min(high, Math.max(low, value));

/** A number with a true minus sign, and none on zero. What is undefined is a dash. */
function fixed(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  return value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
}

/** Put each value into the element with that id. */
function show(texts) {
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text;
}

function element(parent, tag, attributes = {}) {
  const child = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  return parent.appendChild(child);
}

/** About five round numbers between low and high. */
function ticks([low, high]) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(6)));
}

/** One picture. Marks are given in its own x and y ranges, and styled by CSS class. */
class View {
  constructor(id, { x, y, names = null, width = 360, height = 360 }) {
    Object.assign(this, { x, y, names, svg: byId(id) });
    const [left, bottom] = names ? [44, 42] : [2, 2];
    const spare = names ? 14 : 2;
    this.box = { x: left, y: spare, width: width - left - spare, height: height - bottom - spare };
    this.svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    element(element(this.svg, "clipPath", { id: `${id}-clip` }), "rect", this.box);
    this.axes = element(this.svg, "g", { class: "axes" });
    this.marks = element(this.svg, "g", { "clip-path": `url(#${id}-clip)` });
  }

  pixel([x, y]) {
    const { box } = this;
    return [
      box.x + (box.width * (x - this.x[0])) / (this.x[1] - this.x[0]),
      box.y + (box.height * (this.y[1] - y)) / (this.y[1] - this.y[0]),
    ];
  }

  /** The x and y under a pointer. */
  under(event) {
    const toPixels = this.svg.getScreenCTM().inverse();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPixels);
    return [
      this.x[0] + ((x - this.box.x) / this.box.width) * (this.x[1] - this.x[0]),
      this.y[1] - ((y - this.box.y) / this.box.height) * (this.y[1] - this.y[0]),
    ];
  }

  clear() {
    this.marks.replaceChildren();
    this.axes.replaceChildren();
    if (this.names) this.drawAxes();
  }

  drawAxes() {
    const { x: left, y: top, width, height } = this.box;
    const write = (text, attributes) => {
      element(this.axes, "text", attributes).textContent = String(text).replace(/^-/, "−");
    };
    for (const tick of ticks(this.x)) {
      const [x] = this.pixel([tick, 0]);
      element(this.axes, "line", { x1: x, x2: x, y1: top, y2: top + height });
      write(tick, { x, y: top + height + 14 });
    }
    for (const tick of ticks(this.y)) {
      const [, y] = this.pixel([0, tick]);
      element(this.axes, "line", { x1: left, x2: left + width, y1: y, y2: y });
      write(tick, { x: left - 6, y, class: "end" });
    }
    write(this.names[0], { x: left + width / 2, y: top + height + 32 });
    write(this.names[1], { transform: `translate(8 ${top + height / 2}) rotate(-90)` });
  }

  line(points, style) {
    const pixels = points.map((point) => this.pixel(point).map((value) => value.toFixed(1)));
    element(this.marks, "polyline", { points: pixels.join(" "), class: style });
  }

  dot(point, style, radius = 4) {
    const [cx, cy] = this.pixel(point);
    element(this.marks, "circle", { cx, cy, r: radius, class: `dot ${style}` });
  }

  text(point, text, style, offset = [0, 0]) {
    const [x, y] = plus(this.pixel(point), offset);
    element(this.marks, "text", { x, y, class: style }).textContent = text;
  }

  arrow(from, to, style) {
    this.line([from, to], style);
    const [dx, dy] = minus(this.pixel(to), this.pixel(from));
    if (Math.hypot(dx, dy) < 10) return;
    const degrees = (Math.atan2(dy, dx) * 180) / Math.PI;
    const transform = `translate(${this.pixel(to)}) rotate(${degrees})`;
    element(this.marks, "path", { d: "M1 0L-10 4.5V-4.5Z", transform, class: `head ${style}` });
  }

  /**
   * A knob that pointer and arrow keys move. `where()` gives its x and y, and `moved` receives
   * new ones. Returns the function that puts the knob where it belongs.
   */
  knob({ id, label, style, text = "", where, moved }) {
    const attributes = { id, class: `knob ${style}`, tabindex: 0, role: "button" };
    const knob = element(this.svg, "g", { ...attributes, "aria-label": `${label}; use arrow keys` });
    element(knob, "circle", { r: 20, class: "grip" });
    element(knob, "circle", { r: text ? 10 : 7, class: "face" });
    element(knob, "text").textContent = text;
    const move = ([x, y]) => moved([clamp(x, this.x), clamp(y, this.y)]);
    onDrag(knob, (event) => move(this.under(event)));
    onArrows(knob, (way) => move(plus(where(), scaled(way, 0.05))));
    return () => {
      const [x, y] = where();
      knob.setAttribute("transform", `translate(${this.pixel([clamp(x, this.x), clamp(y, this.y)])})`);
    };
  }
}

function onDrag(target, dragged) {
  target.addEventListener("pointerdown", (event) => target.setPointerCapture(event.pointerId));
  target.addEventListener("pointermove", (event) => {
    if (target.hasPointerCapture(event.pointerId)) dragged(event);
  });
  target.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
}

function onArrows(target, pressed) {
  const ways = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
  target.addEventListener("keydown", (event) => {
    if (!(event.key in ways)) return;
    event.preventDefault();
    pressed(ways[event.key]);
  });
}

/** Wire a scene's Play and Step buttons and its slider to `draw(step)`, for steps 0 to `last`. */
function player(name, last, draw, pause = 250) {
  const [slider, play, step] = ["slider", "play", "step"].map((part) => byId(`${name}-${part}`));
  let timer = null;
  const goTo = (position) => {
    slider.value = position;
    show({ [`${name}-position`]: `step ${slider.value} of ${last}` });
    draw(slider.valueAsNumber);
  };
  const stop = () => {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  };
  const advance = () => {
    goTo((slider.valueAsNumber + 1) % (last + 1));
    if (slider.valueAsNumber === last) stop();
  };
  slider.max = last;
  slider.addEventListener("input", () => {
    stop();
    goTo(slider.valueAsNumber);
  });
  step.addEventListener("click", () => {
    stop();
    advance();
  });
  play.addEventListener("click", () => {
    if (timer) return stop();
    play.textContent = "Pause";
    timer = setInterval(advance, pause);
  });
  goTo(0);
}
