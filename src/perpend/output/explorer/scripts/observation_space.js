// The rotatable view of observation space, where each axis is one data point.
// The camera stays above the plane of the columns, so the plane is never seen edge-on.

const ONES = [1, 1, 1];
const ELEVATIONS = [0.35, 1.2]; // Radians above the plane.

const unit = (u) => scaled(u, 1 / length(u));
const cross = (u, v) => [0, 1, 2].map((i) => u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3]);

/** Three perpendicular unit vectors: along the column of ones, across the plane, and up from it. */
function planeFrame(x, best) {
  const along = unit(ONES);
  const lone = best.rss > NEGLIGIBLE ? cross(along, best.residual) : [-1, 0, 1];
  const across = unit(best.rank === 2 ? centred(x) : lone);
  return { along, across, up: cross(across, along) };
}

class ObservationSpace {
  constructor(id) {
    this.view = new View(id, { x: [-1, 1], y: [-1, 1] });
    this.azimuth = -0.4;
    this.elevation = 0.8;
    onDrag(this.view.svg, (event) => this.turn(-event.movementX / 100, event.movementY / 100));
    onArrows(this.view.svg, ([right, up]) => this.turn(-right / 10, -up / 10));
  }

  turn(round, above) {
    this.azimuth += round;
    this.elevation = clamp(this.elevation + above, ELEVATIONS);
    this.draw(...this.shown);
  }

  /** Returns the function from a vector to its place in the picture, with `vectors` in sight. */
  camera({ along, across, up }, vectors) {
    const mix = (u, v, angle) => plus(scaled(u, Math.cos(angle)), scaled(v, Math.sin(angle)));
    const right = mix(along, scaled(across, -1), this.azimuth);
    const top = mix(up, mix(scaled(across, -1), scaled(along, -1), this.azimuth), this.elevation);
    const middles = [right, top].map((axis) => {
      const places = vectors.map((vector) => dot(vector, axis));
      return [Math.min(...places), Math.max(...places)];
    });
    const zoom = 1.62 / Math.max(...middles.map(([low, high]) => high - low));
    return (vector) => [right, top].map((axis, i) => zoom * (dot(vector, axis) - mean(middles[i])));
  }

  draw(x, y, best, line) {
    this.shown = [x, y, best, line];
    const { view } = this;
    const frame = planeFrame(x, best);
    const origin = [0, 0, 0];
    const place = this.camera(frame, [origin, ONES, x, y, line.fitted]);
    const axes = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
    const arrows = [[x, "x", "green"], [ONES, "1", "green"], [line.fitted, "Aθ", "blue"], [y, "y", "ink"]];

    view.clear();
    if (best.rank === 2) this.drawPlane(place, frame, [origin, x, best.fitted]);
    else view.line([-9, 9].map((reach) => place(scaled(ONES, reach))), "column-line");
    for (const tip of axes) view.line([origin, tip].map(place), "dashed muted");
    view.line([y, best.fitted, line.fitted].map(place), "dashed muted");
    view.dot(place(best.fitted), "muted", 2.5);
    for (const [tip, , colour] of arrows) view.arrow(place(origin), place(tip), colour);
    view.line([line.fitted, y].map(place), "thick vermilion");
    if (line.excess < NEGLIGIBLE && best.rss > NEGLIGIBLE) this.drawRightAngle(place, frame, best);

    const names = [...arrows, ...axes.map((tip, i) => [tip, `y${"₁₂₃"[i]}`, "small muted"])];
    const strokes = [...names.map(([tip]) => [origin, tip]), [line.fitted, y]];
    if (line.sum > 0.05) names.push([scaled(plus(y, line.fitted), 0.5), "r", "vermilion"]);
    this.drawNames(place, names, strokes);
  }

  /** Write each name on that side of its point which is clearest of the strokes and other names. */
  drawNames(place, names, strokes) {
    const pixel = (vector) => this.view.pixel(place(vector));
    const inked = strokes.flatMap(([from, to]) =>
      Array.from({ length: 41 }, (_, i) => pixel(plus(from, scaled(minus(to, from), i / 40)))));
    const sides = Array.from({ length: 12 }, (_, i) =>
      scaled([Math.cos((i * Math.PI) / 6), Math.sin((i * Math.PI) / 6)], 16));
    for (const [vector, text, style] of names) {
      const spots = sides.map((side) => plus(pixel(vector), side));
      const room = spots.map((spot) => Math.min(...inked.map((ink) => length(minus(spot, ink)))));
      const clearest = room.findIndex((each) => each > Math.max(...room) - 0.5);
      this.view.text(place(vector), text, `name ${style}`, sides[clearest]);
      inked.push(...sides.map((side) => plus(spots[clearest], scaled(side, 0.5))));
    }
  }

  /** A ruled patch of the plane, a little larger than the vectors that lie in it. */
  drawPlane(place, { along, across }, vectors) {
    const rulings = (axis) => {
      const reaches = vectors.map((vector) => 2 * dot(vector, axis));
      const first = Math.floor(Math.min(...reaches)) - 1;
      const count = Math.ceil(Math.max(...reaches)) + 2 - first;
      return Array.from({ length: count }, (_, i) => (first + i) / 2);
    };
    const [us, vs] = [rulings(along), rulings(across)];
    const at = (u, v) => place(plus(scaled(along, u), scaled(across, v)));
    const [u0, u1, v0, v1] = [us[0], us.at(-1), vs[0], vs.at(-1)];
    this.view.line([at(u0, v0), at(u1, v0), at(u1, v1), at(u0, v1)], "area green");
    for (const u of us) this.view.line([at(u, v0), at(u, v1)], "faint green");
    for (const v of vs) this.view.line([at(u0, v), at(u1, v)], "faint green");
  }

  drawRightAngle(place, frame, { fitted, residual }) {
    const side = Math.min(0.22, 0.6 * length(residual));
    const up = scaled(unit(residual), side);
    const back = scaled(length(fitted) > side ? unit(fitted) : frame.along, -side);
    const corner = [up, plus(up, back), back].map((offset) => place(plus(fitted, offset)));
    this.view.line(corner, "right-angle thin vermilion");
  }
}
