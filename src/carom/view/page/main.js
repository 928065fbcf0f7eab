const VERDICTS = { clear: "Passed", faults: "Failed", unchecked: "Nothing was checked" };
const HINT = "Drag to turn, drag with Shift or the right button to pan, and scroll to zoom.";
const ZOOM_PER_PIXEL = 0.0015; // of scrolling
const PIXELS_PER_LINE = 30;
const CLICK_PIXELS = 4; // a pointer that strays further is dragging

/** The report, with each [offset, count] of its geometry replaced by the array. */
async function readData() {
  const data = JSON.parse(byId("data").textContent);
  const text = atob(byId("arrays").textContent);
  const packed = new Uint8Array(text.length).map((_, k) => text.charCodeAt(k));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  for (const mesh of data.meshes) {
    mesh.vertices = new Float32Array(buffer, ...mesh.vertices);
    mesh.faces = new Uint32Array(buffer, ...mesh.faces);
    mesh.creases = new Uint32Array(buffer, ...mesh.creases);
  }
  for (const body of data.bodies) body.half = data.meshes[body.mesh].half;
  const colours = {};
  data.rows.forEach((row, k) => {
    row.number = k + 1;
    row.colour = colours[row.kind] ??= styleOf(row.kind);
    row.curve &&= new Float32Array(buffer, ...row.curve);
  });
  return data;
}

function showHeading(data) {
  const verdict = byId("verdict");
  verdict.className = data.verdict;
  verdict.firstElementChild.textContent = VERDICTS[data.verdict];
  verdict.lastElementChild.textContent = data.outcome;
  byId("facts").textContent = data.facts;
  byId("warnings").append(...data.warnings.map((text) => element("li", {}, text)));
}

function showDetails(row, count) {
  if (!row) {
    const choosing = count ? "Click a row or a dot, or step through with the arrow keys." : "";
    byId("details").replaceChildren(element("p", {}, choosing), element("p", {}, HINT));
    return;
  }
  const title = element("strong", {}, `No. ${row.number} of ${count}: ${row.kind} ${row.measure}`);
  const status = row.was ? `${row.status}, was ${row.was}` : row.status;
  const notes = [`at ${row.where}`, status].map((text) => element("span", {}, text));
  const parts = row.names.map((name, k) => {
    const path = row.paths[k] === name ? "" : element("span", {}, row.paths[k]);
    return element("p", { className: "part" }, name, path);
  });
  byId("details").replaceChildren(element("p", {}, title, ...notes), ...parts);
}

/** One pointer turns or pans, two pinch, and a click on a dot opens its row. */
function followPointers(stage, table) {
  const canvas = byId("marks");
  const pointers = new Map();
  const pixelOf = (event) => [event.offsetX, event.offsetY];
  let strayed = 0;
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixelOf(event));
    strayed = 0;
  };
  canvas.onpointermove = (event) => {
    const [before, now] = [pointers.get(event.pointerId), pixelOf(event)];
    if (!before) return;
    const step = minus(now, before);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, now);
    strayed += Math.hypot(...step);
    if (strayed < CLICK_PIXELS) return;
    stage.steer((camera) => {
      const [was, is] = [before, now].map((x) => (other ? Math.hypot(...minus(x, other)) : 0));
      if (other) camera.zoom(was / (is || 1), ...other);
      else if (event.shiftKey || event.buttons > 1) camera.pan(...step);
      else camera.orbit(...step);
    });
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    const row = strayed < CLICK_PIXELS && stage.rowAt(pixelOf(event));
    if (row) table.choose(row);
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? PIXELS_PER_LINE : 1);
    stage.steer((camera) => camera.zoom(Math.exp(ZOOM_PER_PIXEL * pixels), ...pixelOf(event)));
  };
}

const data = await readData();
const stage = new Stage(data);
const table = new Table(data.rows, (rows) => stage.list(rows), (row) => {
  showDetails(row, data.rows.length);
  stage.show(row);
  // The address names the open row, so a reload keeps it and a link can lead to it.
  history.replaceState(null, "", row ? `#${row.number}` : location.href.split("#")[0]);
});
const followAddress = () => table.choose(data.rows[location.hash.slice(1) - 1] ?? null);
showHeading(data);
followPointers(stage, table);
byId("show-all").onclick = () => table.choose(null);
addEventListener("hashchange", followAddress);
followAddress();
