const FIT_MARGIN = 1.08;
const RADIANS_PER_PIXEL = 0.008;
// Float32 draws nothing useful closer in, and the whole assembly is a dot further out.
const LEAST_RADIUS = 1e-6;
const MOST_RADIUS = 50;

/** An orthographic camera. `radius` is half of what the shorter side of its picture shows. */
class Camera {
  constructor(vertical) {
    this.vertical = vertical;
    this.target = [0, 0, 0];
    this.radius = 1;
    this.width = this.height = 1;
    this.face([0, 0, 1]);
  }

  /** Look along `-back`, upright if that is possible. */
  face(back) {
    this.back = unit(back);
    const [x, y, z] = this.vertical;
    const isSteep = Math.abs(dot(this.back, this.vertical)) > 0.95;
    this.right = unit(cross(isSteep ? [y, z, x] : this.vertical, this.back));
    this.up = cross(this.back, this.right);
  }

  /** Face a direction from a little above and to the right, so that depth shows. */
  faceObliquely(back, sideways, upward) {
    this.face(back);
    const [right, up] = [this.right, this.up];
    this.turn(up, sideways);
    this.turn(turned(right, up, sideways), -upward);
  }

  turn(axis, angle) {
    for (const name of ["right", "up", "back"]) this[name] = unit(turned(this[name], axis, angle));
  }

  orbit(dx, dy) {
    const isUpright = Math.abs(dot(this.up, this.vertical)) > 0.5;
    const axis = isUpright ? times(this.vertical, Math.sign(dot(this.up, this.vertical))) : this.up;
    this.turn(axis, -dx * RADIANS_PER_PIXEL);
    this.turn(this.right, -dy * RADIANS_PER_PIXEL);
  }

  pan(dx, dy) {
    const shift = plus(times(this.right, -dx), times(this.up, dy));
    this.target = plus(this.target, times(shift, 1 / this.pixelsPerUnit));
  }

  /** Widen the view by a factor, while the point under a pixel stays there. */
  zoom(factor, x, y) {
    const [dx, dy] = [x - this.width / 2, y - this.height / 2];
    this.pan(-dx, -dy);
    this.radius = Math.min(Math.max(this.radius * factor, LEAST_RADIUS), MOST_RADIUS);
    this.pan(dx, dy);
  }

  /** Centre some bodies, and show them whole in a picture of any shape. */
  fit(bodies) {
    const [across, upward, deep] = [this.right, this.up, this.back].map((axis) => {
      let [least, most] = [Infinity, -Infinity];
      for (const body of bodies) {
        const middle = dot(body.origin, axis);
        const reach = body.axes.reduce((sum, x, k) => sum + Math.abs(dot(x, axis)) * body.half[k], 0);
        [least, most] = [Math.min(least, middle - reach), Math.max(most, middle + reach)];
      }
      return { middle: times(axis, (least + most) / 2), half: (most - least) / 2 };
    });
    this.target = plus(plus(across.middle, upward.middle), deep.middle);
    const scale = Math.max(across.half / this.width, upward.half / this.height);
    this.radius = Math.max(FIT_MARGIN * scale * Math.min(this.width, this.height), LEAST_RADIUS);
  }

  get pixelsPerUnit() {
    return Math.min(this.width, this.height) / (2 * this.radius);
  }

  /** A direction in the camera's axes. */
  seen(vector) {
    return [dot(vector, this.right), dot(vector, this.up), dot(vector, this.back)];
  }

  /** A point in the camera's axes, from its target and in radii. */
  toEye(point) {
    return times(this.seen(minus(point, this.target)), 1 / this.radius);
  }

  toPixel(point) {
    const [x, y] = times(this.seen(minus(point, this.target)), this.pixelsPerUnit);
    return [this.width / 2 + x, this.height / 2 - y];
  }
}
