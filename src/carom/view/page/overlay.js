const DOT_RADIUS = 4.5;
const LEADER = [46, -52]; // from a point to the corner of its label, in pixels
const TICK = 9;

/** The marks that no body may hide: dots, curves, the line of a measure, and its label. */
class Overlay {
  constructor(canvas, label) {
    this.pen = canvas.getContext("2d");
    this.label = label;
  }

  begin(camera) {
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.clearRect(0, 0, camera.width, camera.height);
    this.pen.lineCap = "round";
    this.label.hidden = true;
  }

  drawDot([x, y], colour) {
    const pen = this.pen;
    pen.beginPath();
    pen.arc(x, y, DOT_RADIUS, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: colour, strokeStyle: "white", lineWidth: 1.5 });
    pen.fill();
    pen.stroke();
  }

  /** Segments between pixels, edged in white so that they show on any colour. */
  drawLines(segments, colour, width) {
    const pen = this.pen;
    pen.beginPath();
    for (const [start, end] of segments) {
      pen.moveTo(...start);
      pen.lineTo(...end);
    }
    for (const [strokeStyle, lineWidth] of [["white", width + 2], [colour, width]]) {
      Object.assign(pen, { strokeStyle, lineWidth });
      pen.stroke();
    }
  }

  /** A line with a tick across each end, as a drawing gives a dimension. */
  drawDimension([start, end], colour) {
    const [dx, dy] = minus(end, start);
    const tick = times([-dy, dx], TICK / (Math.hypot(dx, dy) || 1));
    const ticks = [start, end].map((x) => [minus(x, tick), plus(x, tick)]);
    this.drawLines([[start, end], ...ticks], colour, 2);
  }

  drawLabel(pixel, text, colour) {
    const [x, y] = plus(pixel, LEADER);
    this.drawLines([[pixel, [x, y]]], "#1d232b", 1);
    this.label.textContent = text;
    this.label.hidden = false;
    this.label.style.setProperty("--kind", colour);
    Object.assign(this.label.style, { left: `${x - 2}px`, top: `${y - this.label.offsetHeight + 2}px` });
  }
}
