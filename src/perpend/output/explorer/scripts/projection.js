// Least squares for a line y = a + bx: the projection of y on the columns 1 and x.

const dot = (u, v) => u.reduce((sum, ui, i) => sum + ui * v[i], 0);
const scaled = (u, factor) => u.map((ui) => ui * factor);
const plus = (u, v) => u.map((ui, i) => ui + v[i]);
const minus = (u, v) => u.map((ui, i) => ui - v[i]);
const length = (u) => Math.sqrt(dot(u, u));
const mean = (u) => u.reduce((sum, ui) => sum + ui, 0) / u.length;
const centred = (u) => u.map((ui) => ui - mean(u));

// A sum of squares below this is rounding: the points move in steps of 0.05.
const NEGLIGIBLE = 1e-18;

/** The best line through the points (x[i], y[i]), with the geometry of the fit. */
function project(x, y) {
  const dx = centred(x);
  const dy = centred(y);
  const spread = dot(dx, dx);
  const rank = spread > NEGLIGIBLE ? 2 : 1;

  // With all x equal, every line through (x̄, ȳ) is as good. Take the shortest (a, b).
  const b = rank === 2 ? dot(dx, dy) / spread : (mean(x) * mean(y)) / (1 + mean(x) ** 2);
  const a = mean(y) - b * mean(x);

  const fitted = x.map((xi) => a + b * xi);
  const residual = minus(y, fitted);
  const rss = dot(residual, residual);
  const total = dot(dy, dy);
  const rSquared = total > NEGLIGIBLE ? Math.max(0, 1 - rss / total) : NaN;
  const hat = dx.map((di) => dx.map((dj) => 1 / x.length + (rank === 2 ? (di * dj) / spread : 0)));
  return { a, b, rank, fitted, residual, rss, rSquared, hat };
}

/** How the line (a, b) falls short of `best`: S = S_min + |A(θ − θ̂)|². */
function tryLine(x, y, a, b, best) {
  const fitted = x.map((xi) => a + b * xi);
  const residual = minus(y, fitted);
  const offset = minus(fitted, best.fitted);
  return { fitted, residual, sum: dot(residual, residual), excess: dot(offset, offset) };
}

/**
 * The (a, b) at which |A(θ − θ̂)| equals `radius`, as a closed curve.
 *
 * That square is n(Δa + x̄Δb)² + Δb²Σ(x − x̄)²: an ellipse, which stretches into two parallel
 * lines (drawn as far as `reach`) when all x are equal.
 */
function bowlContour(x, best, radius, reach) {
  const spread = length(centred(x));
  return Array.from({ length: 121 }, (_, i) => {
    const turn = (2 * Math.PI * i) / 120;
    const [cos, sin] = [Math.cos(turn), Math.sin(turn)];
    const db = best.rank === 2 ? (radius * sin) / spread : reach * sin;
    const height = (radius * (best.rank === 2 ? cos : Math.sign(cos))) / Math.sqrt(x.length);
    return [best.a + height - mean(x) * db, best.b + db];
  });
}
