// Poses are multiplied here in float64, so the shaders see only small numbers round the target.
const VERTEX_SHADER = `#version 300 es
uniform mat3 axes;
uniform vec3 origin, scale;
in vec3 position;
out vec3 eye;
void main() {
  eye = axes * position + origin;
  gl_Position = vec4(eye * scale, 1);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
uniform vec4 colour, cut, spot;
uniform vec3 spotColour;
uniform vec2 hatch;
uniform bool lit;
in vec3 eye;
out vec4 result;
void main() {
  vec3 normal = normalize(cross(dFdx(eye), dFdy(eye)));
  if (dot(cut, vec4(eye, 1)) > 0.) discard;
  float near = spot.w > 0. ? 1. - smoothstep(.6, 1., distance(eye, spot.xyz) / spot.w) : 0.;
  vec4 paint = mix(colour, vec4(spotColour, max(colour.a, .55)), near);
  if (lit) paint.rgb *= .55 + .45 * abs(dot(normal, normalize(vec3(-.35, .5, .8))));
  if (fract(dot(gl_FragCoord.xy, hatch) + .5) < .12) paint.rgb *= .78;
  result = vec4(paint.rgb * paint.a, paint.a);
}`;

const NONE = [0, 0, 0, 0];
const HATCH_PIXELS = 11;
// The stencil counts surfaces in its low bits, and marks the inside of each cut body in a high one.
const COUNT_BITS = 0x3f;
const INSIDE_BITS = [0x40, 0x80];

/** Draws bodies with WebGL 2. A body has a `mesh`, and a pose given by `axes` and `origin`. */
class Renderer {
  constructor(gl, meshes) {
    this.gl = gl;
    this.program = gl.createProgram();
    this.compile(gl.VERTEX_SHADER, VERTEX_SHADER);
    this.compile(gl.FRAGMENT_SHADER, FRAGMENT_SHADER);
    gl.bindAttribLocation(this.program, 0, "position");
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    gl.enableVertexAttribArray(0);
    gl.enable(gl.BLEND);
    gl.enable(gl.SCISSOR_TEST);
    gl.enable(gl.POLYGON_OFFSET_FILL); // so that creases lie in front of their faces
    gl.polygonOffset(1, 1);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    const names = ["axes", "origin", "scale", "colour", "cut", "spot", "spotColour", "hatch", "lit"];
    this.uniforms = Object.fromEntries(names.map((x) => [x, gl.getUniformLocation(this.program, x)]));
    this.meshes = meshes.map((mesh) => this.upload(mesh));
    this.square = this.upload({
      vertices: new Float32Array([-1, -1, 0, 1, -1, 0, 1, 1, 0, -1, 1, 0]),
      faces: new Uint32Array([0, 1, 2, 0, 2, 3]),
      creases: new Uint32Array(),
    });
  }

  compile(kind, source) {
    const shader = this.gl.createShader(kind);
    this.gl.shaderSource(shader, source);
    this.gl.compileShader(shader);
    this.gl.attachShader(this.program, shader);
  }

  upload(mesh) {
    const gl = this.gl;
    const stored = (target, array) => {
      const buffer = gl.createBuffer();
      gl.bindBuffer(target, buffer);
      gl.bufferData(target, array, gl.STATIC_DRAW);
      return { buffer, count: array.length };
    };
    return {
      ...mesh,
      vertices: stored(gl.ARRAY_BUFFER, mesh.vertices),
      faces: stored(gl.ELEMENT_ARRAY_BUFFER, mesh.faces),
      creases: stored(gl.ELEMENT_ARRAY_BUFFER, mesh.creases),
    };
  }

  /** Clear the camera's picture, at the lower left of the canvas, to a colour and its opacity. */
  begin(camera, background) {
    const { gl, uniforms } = this;
    this.camera = camera;
    const size = [camera.width, camera.height].map((x) => Math.round(x * devicePixelRatio));
    gl.viewport(0, 0, ...size);
    gl.scissor(0, 0, ...size);
    gl.clearColor(...background);
    gl.depthMask(true);
    gl.stencilMask(0xff);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT | gl.STENCIL_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);
    const side = Math.min(camera.width, camera.height);
    const depth = (3 + Math.hypot(...camera.target)) / camera.radius;
    gl.uniform3f(uniforms.scale, side / camera.width, side / camera.height, -1 / depth);
    gl.uniform2f(uniforms.hatch, 0, 0);
    this.cutAway(null);
    this.colourRound(null);
  }

  /** From now on, draw nothing on the side of a plane that its normal points to. */
  cutAway(plane) {
    const normal = plane && this.camera.seen(plane.normal);
    const cut = plane ? [...normal, -dot(normal, this.camera.toEye(plane.point))] : NONE;
    this.gl.uniform4fv(this.uniforms.cut, cut);
  }

  /** From now on, give a colour to whatever is within a radius of a point. */
  colourRound(spot) {
    const ball = spot ? [...this.camera.toEye(spot.point), spot.radius / this.camera.radius] : NONE;
    this.gl.uniform4fv(this.uniforms.spot, ball);
    if (spot) this.gl.uniform3fv(this.uniforms.spotColour, spot.colour);
  }

  drawBodies(bodies, colour, opacity) {
    const gl = this.gl;
    gl.depthMask(opacity === 1);
    this.paint([...colour, opacity], true);
    for (const body of bodies) this.draw(body, gl.TRIANGLES, this.meshes[body.mesh].faces);
    this.paint([...times(colour, 0.4), Math.min(1, 2.5 * opacity)], false);
    for (const body of bodies) this.draw(body, gl.LINES, this.meshes[body.mesh].creases);
  }

  /** Fill the plane where it cuts each of two solids, and in `shared` where it cuts both. */
  drawSection(bodies, plane, colours, shared) {
    const gl = this.gl;
    const across = unit(cross(plane.normal, Math.abs(plane.normal[0]) < 0.7 ? [1, 0, 0] : [0, 1, 0]));
    const square = { axes: [across, cross(plane.normal, across), plane.normal], origin: plane.point };
    const fill = () => this.draw(square, gl.TRIANGLES, this.square.faces, this.square);
    gl.enable(gl.STENCIL_TEST);
    gl.disable(gl.DEPTH_TEST);
    gl.colorMask(false, false, false, false);
    bodies.forEach((body, k) => {
      this.cutAway(plane);
      this.countSurfaces(body);
      this.cutAway(null);
      gl.stencilMask(INSIDE_BITS[k] | COUNT_BITS);
      gl.stencilFunc(gl.NOTEQUAL, INSIDE_BITS[k], COUNT_BITS);
      gl.stencilOp(gl.KEEP, gl.KEEP, gl.REPLACE);
      fill();
    });
    gl.colorMask(true, true, true, true);
    gl.enable(gl.DEPTH_TEST);
    // Seen from the front, a cut hides all. Depths of lines can be too coarse to tell that.
    gl.depthFunc(dot(plane.normal, this.camera.back) > 0 ? gl.ALWAYS : gl.LESS);
    gl.depthMask(true);
    gl.stencilMask(0);
    const both = INSIDE_BITS[0] | INSIDE_BITS[1];
    const step = 1 / (HATCH_PIXELS * devicePixelRatio);
    for (const [bits, colour, hatch] of [
      [INSIDE_BITS[0], colours[0], [step, step]],
      [INSIDE_BITS[1], colours[1], [step, -step]],
      [both, shared, [0, 0]],
    ]) {
      gl.stencilFunc(gl.EQUAL, bits, both);
      gl.uniform2fv(this.uniforms.hatch, hatch);
      this.paint([...colour, 1], false);
      fill();
    }
    gl.disable(gl.STENCIL_TEST);
    gl.depthFunc(gl.LESS);
  }

  /** A point of the cut is inside a solid where its ray leaves more surfaces than it enters. */
  countSurfaces(body) {
    const gl = this.gl;
    const mesh = this.meshes[body.mesh];
    gl.stencilMask(COUNT_BITS);
    gl.stencilFunc(gl.ALWAYS, 0, 0);
    gl.stencilOpSeparate(gl.FRONT, gl.KEEP, gl.KEEP, mesh.oriented ? gl.INCR_WRAP : gl.INVERT);
    gl.stencilOpSeparate(gl.BACK, gl.KEEP, gl.KEEP, mesh.oriented ? gl.DECR_WRAP : gl.INVERT);
    this.draw(body, gl.TRIANGLES, { ...mesh.faces, count: mesh.solidCorners });
  }

  paint(colour, isLit) {
    this.gl.uniform4fv(this.uniforms.colour, colour);
    this.gl.uniform1i(this.uniforms.lit, isLit);
  }

  draw(body, mode, indices, mesh = this.meshes[body.mesh]) {
    const { gl, camera, uniforms } = this;
    const axes = body.axes.flatMap((axis) => times(camera.seen(axis), 1 / camera.radius));
    gl.uniformMatrix3fv(uniforms.axes, false, axes);
    gl.uniform3fv(uniforms.origin, camera.toEye(body.origin));
    gl.bindBuffer(gl.ARRAY_BUFFER, mesh.vertices.buffer);
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, indices.buffer);
    gl.drawElements(mode, indices.count, gl.UNSIGNED_INT, 0);
  }
}
