const GREY = [0.74, 0.77, 0.81];
const SPOT = 0.14; // the radius that is coloured round a point, as a share of its close-up's
const INSET = 0.3; // the side of the small picture that says where a close-up is, of the large one's
// The cut lies a little behind the point, where it would often coincide with a face and flicker.
const CUT_DEPTH = 0.004;
const PICKING_PIXELS = 10;

const styleOf = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const colourOf = (name) => [1, 3, 5].map((k) => parseInt(styleOf(name).slice(k, k + 2), 16) / 255);

/** The picture: the whole assembly with a dot for each listed row, or the close-up of one row. */
class Stage {
  constructor(data) {
    this.data = data;
    this.camera = new Camera(data.up);
    this.overlay = new Overlay(byId("marks"), byId("label"));
    this.row = null;
    this.listed = [];
    const canvas = byId("bodies");
    const connect = () => {
      const gl = canvas.getContext("webgl2", { stencil: true });
      this.renderer = gl && new Renderer(gl, data.meshes);
      byId("trouble").hidden = Boolean(gl);
      byId("trouble").textContent = "This browser has no WebGL 2, so the parts cannot be drawn.";
      this.redraw();
    };
    connect();
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", connect);
    for (const id of ["cut", "others"]) byId(id).addEventListener("change", () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(byId("picture"));
  }

  /** Turn to a row, or with null to the whole. A resolved row has only its point. */
  show(row) {
    this.row = row;
    this.staysFitted = !row?.bodies.length;
    for (const id of ["cut", "others"]) byId(id).parentElement.hidden = this.staysFitted;
    if (this.staysFitted) {
      this.camera.faceObliquely(cross([1, 0, 0], this.data.up), 0.6, 0.5);
    } else {
      byId("cut").checked = row.cut;
      Object.assign(this.camera, { target: row.point, radius: row.radius });
      this.camera.faceObliquely(row.facing, 0.3, 0.2);
    }
    this.redraw();
  }

  list(rows) {
    this.listed = rows;
    this.redraw();
  }

  /** Let the user change the camera. */
  steer(change) {
    this.staysFitted = false;
    change(this.camera);
    this.redraw();
  }

  /** The listed row whose dot is nearest to a pixel, if one is drawn there. */
  rowAt(pixel) {
    let [found, least] = [null, PICKING_PIXELS];
    for (const row of this.row ? [] : this.listed) {
      const gap = Math.hypot(...minus(this.camera.toPixel(row.point), pixel));
      if (gap < least) [found, least] = [row, gap];
    }
    return found;
  }

  redraw() {
    byId("picture").ariaBusy = "true";
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.resize();
      if (this.renderer) this.draw();
      byId("picture").ariaBusy = "false";
    });
  }

  resize() {
    const { clientWidth, clientHeight } = byId("picture");
    Object.assign(this.camera, { width: clientWidth || 1, height: clientHeight || 1 });
    const [width, height] = [clientWidth, clientHeight].map((x) => Math.round(x * devicePixelRatio));
    for (const canvas of [byId("bodies"), byId("marks")]) {
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    }
    if (this.staysFitted) this.camera.fit(this.data.bodies);
  }

  draw() {
    const { camera, renderer, overlay, row } = this;
    renderer.begin(camera, NONE);
    overlay.begin(camera);
    if (row?.bodies.length) {
      this.drawCloseUp(row);
    } else {
      renderer.drawBodies(this.data.bodies, GREY, 1);
      for (const each of row ? [row] : [...this.listed].reverse()) {
        overlay.drawDot(camera.toPixel(each.point), each.colour);
      }
    }
    if (row) overlay.drawLabel(camera.toPixel(row.point), `${row.kind} ${row.measure}`, row.colour);
  }

  drawCloseUp(row) {
    const { camera, renderer, overlay } = this;
    const pair = row.bodies.map((id) => this.data.bodies[id]);
    pair[0] = { ...pair[0], origin: plus(pair[0].origin, row.shift) };
    const colours = ["first", "second"].map(colourOf);
    const point = minus(row.point, times(row.facing, CUT_DEPTH * row.radius));
    const plane = byId("cut").checked ? { point, normal: row.facing } : null;
    renderer.cutAway(plane);
    renderer.colourRound({ point: row.point, radius: SPOT * row.radius, colour: colourOf(row.kind) });
    pair.forEach((body, k) => renderer.drawBodies([body], colours[k], plane ? 1 : 0.25));
    renderer.colourRound(null);
    if (plane) {
      const paler = colours.map((colour) => colour.map((x) => 0.5 + x / 2));
      renderer.drawSection(pair, plane, paler, colourOf(row.kind === "inside" ? "inside" : "overlap"));
    }
    if (byId("others").checked) {
      renderer.cutAway(plane);
      renderer.drawBodies(this.data.bodies.filter((_, id) => !row.bodies.includes(id)), GREY, 0.12);
    }
    if (!plane) overlay.drawLines(this.curveOf(row), row.colour, 1.5);
    if (row.line.length) overlay.drawDimension(row.line.map((x) => camera.toPixel(x)), "#1d232b");
    else overlay.drawDot(camera.toPixel(row.point), row.colour);
    this.drawInset(row, pair, colours);
  }

  curveOf({ curve, point }) {
    const end = (k) => this.camera.toPixel(plus(point, curve.subarray(k, k + 3)));
    return Array.from({ length: curve.length / 6 }, (_, k) => [end(6 * k), end(6 * k + 3)]);
  }

  /** The row's bodies whole, from the same side, in the lower left corner. */
  drawInset(row, pair, colours) {
    const { camera, renderer, overlay } = this;
    const side = Math.round(INSET * Math.min(camera.width, camera.height));
    const small = Object.assign(new Camera(camera.vertical), camera, { width: side, height: side });
    small.fit(pair);
    renderer.begin(small, [1, 1, 1, 1]);
    pair.forEach((body, k) => renderer.drawBodies([body], colours[k], 0.3));
    const top = camera.height - side;
    overlay.pen.clearRect(0, top, side, side);
    overlay.drawLines([[[0, top], [side, top]], [[side, top], [side, camera.height]]], styleOf("line"), 1);
    overlay.drawDot(plus(small.toPixel(row.point), [0, top]), row.colour);
  }
}
