// The views of one sheet, stacked on one distance axis: zoom or move any of them and all follow.

const LEFT = 52, RIGHT = 44, PAD = 6;
const MOST_BOXES = 40; // more would hide the picture
const CURVES = {
  score: ["Score", "", 0],
  thickness_mm: ["Wall thickness under the probe", "mm", 4],
  ovality_pct: ["Ovality", "%", 2],
  water_pct: ["Water or sediment", "%", 10],
  diameter_mm: ["Diameter", "mm", 20],
};

function lookAt(low, high) {
  const [start, end] = state.sheet.extent, length = clamp(high - low, Math.min(0.3, end - start), end - start);
  low = clamp((low + high - length) / 2, start, end - length);
  state.view = [low, low + length];
  repaint();
}

function zoom(factor, about = (state.view[0] + state.view[1]) / 2) {
  lookAt(...state.view.map((end) => about + (end - about) * factor));
}

function pan(share) {
  const step = (state.view[1] - state.view[0]) * share;
  lookAt(...state.view.map((end) => end + step));
}

/** The chosen one first, and then the worst. */
const rowsInView = () =>
  state.sheet.rows
    .filter((row) => spanOf(row)?.[1] >= state.view[0] && spanOf(row)[0] <= state.view[1])
    .sort((a, b) => (b === state.row) - (a === state.row) || a.rank - b.rank);
const across = (width, range = state.view) => scale(...range, LEFT, width - RIGHT);

/** `inside` paints within the frame and `outside` its axes; `at` names what a share of the height means. */
function lane({ title, legend, height, inside, outside, at }) {
  let targets = [];
  const canvas = surface(height + 2 * PAD, (pen, width) => {
    const x = across(width);
    targets = [];
    pen.translate(0, PAD);
    clipped(pen, LEFT, width - RIGHT, height, () => {
      inside(pen, x, width, (row, ...box) => targets.push({ row, box }));
      if (state.mark?.along != null) stroke(pen, [[x(state.mark.along), 0], [x(state.mark.along), height]], BLUE, 1, [3, 3]);
    });
    outside?.(pen, x, width);
  });
  const place = (px, py) => ({ along: scale(LEFT, canvas.clientWidth - RIGHT, ...state.view)(px), ...at?.(clamp(py / height, 0, 1)) });
  canvas.addEventListener("pointermove", (event) => readOut(place(event.offsetX, event.offsetY - PAD)));
  canvas.onpointerleave = () => readOut(null);
  steer(canvas, (px, py) => {
    const hit = ({ box: [left, top, w, h] }) => px >= left - 4 && px <= left + w + 4 && py >= top - 4 && py <= top + h + 4;
    const [smallest] = targets.filter(hit).sort((a, b) => a.box[2] * a.box[3] - b.box[2] * b.box[3]);
    state.mark = place(px, py);
    smallest ? choose(smallest.row) : repaint();
  });
  return make("div.lane", title && make("div.caption", make("b", title), legend), canvas);
}

/** Says in the toolbar where the pointer is. */
function readOut(place) {
  const { sheet } = state, { along, angle_deg, depth_m, time_ns } = place ?? {}, far = sheet.broken && sheet.legs.at(-1);
  const distance = far && along > far.stretch[0] ? `${(far.mirror - along).toFixed(2)} m \u25C2` : `${along?.toFixed(2)} ${sheet.unit}`;
  const parts = [
    place && distance,
    angle_deg != null && `${Math.round(angle_deg / 30) || 12} o'clock`,
    depth_m != null && `${depth_m.toFixed(2)} m deep`,
    time_ns != null && `${time_ns.toFixed(1)} ns`,
  ];
  document.getElementById("readout").textContent = parts.filter(Boolean).join(", ");
}

function steer(canvas, onclick) {
  let last = null, moved = 0;
  const inner = () => canvas.clientWidth - LEFT - RIGHT;
  canvas.onpointerdown = (event) => {
    [last, moved] = [event.clientX, 0];
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (last == null) return;
    moved += Math.abs(event.clientX - last);
    pan((last - event.clientX) / inner());
    last = event.clientX;
  };
  canvas.onpointercancel = () => (last = null);
  canvas.onpointerup = (event) => {
    last = null;
    if (moved < 4) onclick(event.offsetX, event.offsetY - PAD);
  };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.shiftKey) return;
    event.preventDefault();
    zoom(event.deltaY + event.deltaX > 0 ? 1.25 : 0.8, scale(0, inner(), ...state.view)(event.offsetX - LEFT));
  };
}

function drawUnseen(pen, x, top, height, sensors = [null], ground = undefined) {
  pen.fillStyle = hatch(pen, ground);
  for (const { span, sensor } of state.sheet.unseen) {
    if (span && sensors.includes(sensor)) pen.fillRect(x(span[0]), top, Math.max(x(span[1]) - x(span[0]), 2), height);
  }
}

function drawBox(pen, row, x, top, height, target) {
  const [start, end] = spanOf(row).map(x), width = Math.max(end - start + 6, 8), left = (start + end - width) / 2;
  const corners = [[left, top], [left + width, top], [left + width, top + height], [left, top + height], [left, top]];
  stroke(pen, corners, row === state.row ? CHOSEN : "#fffa", row === state.row ? 5 : 3);
  stroke(pen, corners, TONES[row.standing], 1.5, row.standing === "act" ? [] : [4, 3]);
  target(row, left, top, width, height);
}

/** Calls `draw` on the first of the rows, and says so if there are more. */
function boxFirst(pen, rows, draw) {
  rows.slice(0, MOST_BOXES).forEach(draw);
  if (rows.length <= MOST_BOXES) return;
  const text = `Only the worst ${MOST_BOXES} of ${rows.length} findings are boxed. Zoom in for all.`;
  pen.fillStyle = "#fffe";
  pen.fillRect(LEFT, 0, pen.measureText(text).width + 10, 16);
  label(pen, text, LEFT + 5, 8, "left", INK);
}

/** The whole length, with the part in view outlined. */
function overview(sheet) {
  const canvas = surface(20, (pen, width) => {
    const x = across(width, sheet.extent);
    pen.fillStyle = "#e4e9ee";
    pen.fillRect(LEFT, 4, width - LEFT - RIGHT, 12);
    drawUnseen(pen, x, 4, 12);
    label(pen, "Whole", 0, 10, "left");
    for (const row of threatsOf(sheet)) {
      pen.fillStyle = TONES[row.standing];
      pen.fillRect(x((spanOf(row)[0] + spanOf(row)[1]) / 2) - 1, 4, 2, 12);
    }
    Object.assign(pen, { strokeStyle: BLUE, lineWidth: 2 });
    pen.strokeRect(x(state.view[0]), 1, x(state.view[1]) - x(state.view[0]), 18);
  });
  canvas.onpointerdown = canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    const centre = scale(LEFT, canvas.clientWidth - RIGHT, ...sheet.extent)(event.offsetX), half = (state.view[1] - state.view[0]) / 2;
    lookAt(centre - half, centre + half);
  };
  return canvas;
}

/** Beyond a gap of unknown length, distance counts from the far manhole. */
function distanceAxis(sheet) {
  return surface(22, (pen, width) => {
    const x = across(width), [low, high] = state.view, count = width / 80;
    let marks = ticks(low, high, count).map((value) => [value, figure(value)]);
    if (sheet.broken) {
      const far = sheet.legs.at(-1), reach = (mirrored) => sheet.legs.filter((leg) => (leg.mirror != null) === mirrored).flatMap((leg) => leg.stretch);
      const back = ticks(far.mirror - high, far.mirror - low, count).map((value) => [far.mirror - value, `${figure(value)} \u25C2`]);
      marks = [...marks.filter(([at]) => at <= Math.max(...reach(false))), ...back.filter(([at]) => at >= Math.min(...reach(true)))];
    }
    for (const [value, text] of marks) {
      stroke(pen, [[x(value), 16], [x(value), 21]], SOFT);
      label(pen, text, x(value), 9);
    }
    stroke(pen, [[LEFT, 21], [width - RIGHT, 21]], SOFT);
    label(pen, { m: "Metres", s: "Seconds" }[sheet.unit] ?? "Traces", 0, 9, "left");
  });
}

/** The points of a leg's curve that are in view. */
function curveOf(leg, name, x, y) {
  const { position_m: positions = [], curves = {} } = detailOf(leg.folder) ?? {};
  const slack = positions.length > 1 ? 2 * Math.abs(positions[1] - positions[0]) : 0, points = [];
  curves[name]?.forEach((value, i) => {
    const along = leg.mirror == null ? positions[i] : leg.mirror - positions[i];
    if (along >= state.view[0] - slack && along <= state.view[1] + slack) points.push(value == null ? null : [x(along), y(value)]);
  });
  return points.length > 4000 ? envelope(points) : points;
}

/** The highest and lowest point in each column of pixels, so that no peak is lost. */
function envelope(points) {
  const kept = [];
  let column = null;
  for (const point of points) {
    const here = point && Math.round(point[0]);
    if (here !== column) kept.push(...(point ? [[...point], [...point]] : [null]));
    else if (point) [kept.at(-2)[1], kept.at(-1)[1]] = [Math.min(kept.at(-2)[1], point[1]), Math.max(kept.at(-1)[1], point[1])];
    column = here;
  }
  return kept;
}

function curveLane(sheet, name) {
  const [title, unit, leastSpan] = CURVES[name], height = name === "score" ? 80 : 52;
  const [reference, meaning] = { score: [sheet.threshold, "threshold"], thickness_mm: [sheet.wall_mm, "nominal"] }[name] ?? [];
  const range = rangeOf([reference, ...sheet.legs.flatMap((leg) => detailOf(leg.folder)?.curves[name] ?? [])], leastSpan);
  const y = scale(...range, height, 0), marks = ticks(...range, height / 18);
  const inside = (pen, x, width) => {
    pen.fillStyle = "#f7f9fb";
    pen.fillRect(0, 0, width, height);
    for (const value of marks) stroke(pen, [[0, y(value)], [width, y(value)]], RULE);
    drawUnseen(pen, x, 0, height, [null], "#0000");
    if (state.row && spanOf(state.row)) {
      const [start, end] = spanOf(state.row).map(x);
      pen.fillStyle = `${CHOSEN}66`;
      pen.fillRect(start - 3, 0, end - start + 6, height);
    }
    if (reference != null) stroke(pen, [[0, y(reference)], [width, y(reference)]], name === "score" ? TONES.act : SOFT, 1, [5, 3]);
    for (const leg of sheet.legs) stroke(pen, curveOf(leg, name, x, y), BLUE, 1.6);
  };
  const outside = (pen) => marks.forEach((value) => label(pen, figure(value), LEFT - 6, y(value), "right"));
  const legend = [reference != null && make("span", `dashed: ${meaning}`), make("span", "no line: not measured")];
  return lane({ title: unit ? `${title}, ${unit}` : title, legend, height, inside, outside });
}

function lanesOf(sheet) {
  const layers = (names) => names.filter((name) => sheet.legs.some((leg) => leg.strips[name]?.length));
  const curves = Object.keys(CURVES).filter((name) => sheet.legs.some((leg) => detailOf(leg.folder)?.curves[name]));
  const plots = curves.map((name) => curveLane(sheet, name));
  const [processed, raw] = layers(["processed", "raw"]).map((name) => radarLane(sheet, name));
  const walls = layers(Object.keys(WALL_LAYERS)).map((name) => wallLane(sheet, name));
  const stack = sheet.type === "radar" ? [processed, plots, raw] : [pipeGraph(sheet), walls, plots];
  return [make("div.whole", overview(sheet)), distanceAxis(sheet), stack, stack.flat().length > 2 && distanceAxis(sheet)];
}
