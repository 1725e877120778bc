// The levelling triangle: Rp is fixed, and the runs are Rp→B, B→C and Rp→C.
// Heights and differences are in metres. A run's weight is 1 / its length.

/** Parametric method: the heights of B and C above Rp solve AᵀWAθ = AᵀWl. */
function byHeights(rise, lengths) {
  const [w1, w2, w3] = lengths.map((km) => 1 / km);
  const normal = [
    [w1 + w2, -w2],
    [-w2, w2 + w3],
  ];
  const right = [w1 * rise[0] - w2 * rise[1], w2 * rise[1] + w3 * rise[2]];
  const determinant = normal[0][0] * normal[1][1] - normal[0][1] ** 2;
  const b = (normal[1][1] * right[0] - normal[0][1] * right[1]) / determinant;
  const c = (normal[0][0] * right[1] - normal[0][1] * right[0]) / determinant;
  return { normal, right, b, c, corrections: minus([b, c - b, c], rise) };
}

/** Condition method: the loop B = (1, 1, −1) must close, so v = −W⁻¹Bᵀ(BW⁻¹Bᵀ)⁻¹w. */
function byCondition(rise, lengths) {
  const loop = [1, 1, -1];
  const misclosure = dot(loop, rise);
  const loopLength = lengths[0] + lengths[1] + lengths[2];
  const redundancy = scaled(lengths, 1 / loopLength);
  const corrections = loop.map((sign, i) => -sign * redundancy[i] * misclosure);
  const [b, , c] = plus(rise, corrections);
  const sigma = Math.abs(misclosure) / Math.sqrt(loopLength);
  return { misclosure, loopLength, redundancy, sigma, b, c, corrections };
}
