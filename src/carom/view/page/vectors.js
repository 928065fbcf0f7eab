// Vectors are arrays of three numbers.

const plus = (a, b) => a.map((x, k) => x + b[k]);
const minus = (a, b) => a.map((x, k) => x - b[k]);
const times = (a, factor) => a.map((x) => x * factor);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];
const unit = (a) => times(a, 1 / Math.hypot(...a));

/** Rodrigues' formula, for a unit axis. */
function turned(vector, axis, angle) {
  const along = times(axis, dot(axis, vector));
  const across = times(minus(vector, along), Math.cos(angle));
  return plus(plus(along, across), times(cross(axis, vector), Math.sin(angle)));
}
