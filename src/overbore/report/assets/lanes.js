// The views of one sheet, stacked on one distance axis: zoom or move any of them and all follow.

const LEFT = 52, RIGHT = 44, PAD = 6;
const CURVES = {
  score: ["Score", "", 0],
  thickness_mm: ["Wall thickness under the probe", "mm", 4],
  ovality_pct: ["Ovality", "%", 2],
  water_pct: ["Water or sediment", "%", 10],
  diameter_mm: ["Diameter", "mm", 20],
};
const WALL_LAYERS = { picture: "Unrolled wall", residual: "Radial residual", coverage: "Inspected by" };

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

const rowsInView = () => state.sheet.rows.filter((row) => spanOf(row)?.[1] >= state.view[0] && spanOf(row)[0] <= state.view[1]);
const across = (width, range = state.view) => scale(...range, LEFT, width - RIGHT);

/** `inside` paints within the frame and `outside` its axes; `at` names what a share of the height means. */
function lane({ title, legend, height, inside, outside, at }) {
  let targets = [];
  const canvas = surface(height + 2 * PAD, (pen, width) => {
    const x = across(width);
    targets = [];
    pen.translate(0, PAD);
    pen.save();
    pen.beginPath();
    pen.rect(LEFT, 0, width - LEFT - RIGHT, height);
    pen.clip();
    inside(pen, x, width, (row, ...box) => targets.push({ row, box }));
    if (state.mark?.along != null) stroke(pen, [[x(state.mark.along), 0], [x(state.mark.along), height]], BLUE, 1, [3, 3]);
    pen.restore();
    outside?.(pen, x, width);
  });
  steer(canvas, (px, py) => {
    const hit = ({ box: [left, top, w, h] }) => px >= left - 4 && px <= left + w + 4 && py >= top - 4 && py <= top + h + 4;
    const [smallest] = targets.filter(hit).sort((a, b) => a.box[2] * a.box[3] - b.box[2] * b.box[3]);
    state.mark = { along: scale(LEFT, canvas.clientWidth - RIGHT, ...state.view)(px), ...at?.(clamp(py / height, 0, 1)) };
    smallest ? choose(smallest.row) : repaint();
  });
  return make("div.lane", title && make("div.caption", make("b", title), legend), canvas);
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

/** The whole length, with the part in view outlined. */
function overview(sheet) {
  const canvas = surface(20, (pen, width) => {
    const x = across(width, sheet.extent);
    pen.fillStyle = "#e4e9ee";
    pen.fillRect(LEFT, 4, width - LEFT - RIGHT, 12);
    drawUnseen(pen, x, 4, 12);
    for (const row of sheet.rows.filter((row) => spanOf(row) && ["act", "check"].includes(row.standing))) {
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
    label(pen, sheet.unit, 0, 9, "left", INK);
  });
}

/** The pipe between its manholes, with its joints, and a flag for each finding. */
function pipeGraph(sheet) {
  const top = 40, bore = 18;
  const inside = (pen, x, width, target) => {
    pen.fillStyle = "#cdd5de";
    pen.fillRect(0, top, width, bore);
    drawUnseen(pen, x, top, bore);
    drawUnseen(pen, x, top + bore * 0.7, bore * 0.3, Object.keys(data.sensors));
    const ends = [-1e9, -1e9];
    for (const row of rowsInView()) {
      const [start, end] = spanOf(row).map(x), middle = (start + end) / 2, tone = TONES[row.standing];
      pen.fillStyle = row === state.row ? CHOSEN : tone;
      pen.fillRect(Math.min(start, middle - 1), top - 2, Math.max(end - start, 2), bore + 4);
      target(row, start, top, end - start, bore);
      const text = `${row.id} ${row.code || row.label}`, room = pen.measureText(text).width + 8;
      const left = clamp(middle - room / 2, LEFT, width - RIGHT - room), tier = ends.findIndex((end) => end < left);
      if (tier < 0 || (row.kind === "joint" && row !== state.row)) continue;
      ends[tier] = left + room + 2;
      const y = 19 - 18 * tier;
      pen.globalCompositeOperation = "destination-over";
      stroke(pen, [[middle, y + 15], [middle, top]], tone);
      pen.globalCompositeOperation = "source-over";
      pen.fillStyle = row === state.row ? CHOSEN : tone;
      pen.fillRect(left, y, room, 15);
      label(pen, text, left + 4, y + 8, "left", row === state.row ? INK : "#fff");
      target(row, left, y, room, 15);
    }
  };
  const outside = (pen, x, width) => {
    [0, sheet.far_m].forEach((at, end) => {
      if (at == null || sheet.unit !== "m" || at < state.view[0] - 1e-6 || at > state.view[1] + 1e-6) return;
      dot(pen, x(at) + (end ? 13 : -13), top + bore / 2, 13, "#fff", INK);
      label(pen, sheet.manholes[end] ?? "", x(at) + (end ? 28 : -28), top + bore + 13, end ? "right" : "left", INK);
    });
  };
  return lane({ height: 74, inside, outside });
}

function wallLane(sheet, name) {
  const height = { picture: 168, residual: 120, coverage: 60 }[name], { colours } = data;
  const ramp = make("i.swatch", { style: `width:90px;background:linear-gradient(90deg,${colours.residual})` });
  const legend = {
    residual: make("span", `${colours.residual_mm} mm in`, ramp, `${colours.residual_mm} mm out`),
    coverage: Object.entries(colours.coverage).map(([text, colour]) => swatch(colour, text)),
  }[name];
  const inside = (pen, x, width, target) => {
    pen.fillStyle = hatch(pen);
    pen.fillRect(0, 0, width, height);
    for (const leg of sheet.legs) drawStrip(pen, leg, name, x, 0, height);
    const boxed = (row) => row === state.row || (name !== "coverage" && row.kind !== "joint" && row.standing !== "rejected");
    for (const row of rowsInView().filter(boxed)) {
      const ring = row.angle_deg == null || row.kind === "joint_offset" || row.span_deg >= 345;
      const tall = ring ? height - 4 : Math.max(((row.span_deg ?? 0) / 360) * height + 6, 10);
      const middle = ring ? height / 2 : (row.angle_deg / 360) * height;
      for (const turn of ring ? [0] : [-height, 0, height]) drawBox(pen, row, x, middle + turn - tall / 2, tall, target);
    }
  };
  const outside = (pen) => {
    const hours = height > 100 ? [0, 3, 6, 9, 12] : [0, 6, 12];
    for (const hour of hours) label(pen, `${hour || 12}:00`, LEFT - 6, (hour / 12) * height, "right");
  };
  const at = (share) => ({ angle_deg: 360 * share });
  return lane({ title: WALL_LAYERS[name], legend: [legend, swatch(colours.unseen, "not seen")], height, inside, outside, at });
}

/** The points of a leg's curve that are in view. */
function curveOf(leg, name, x, y) {
  const { position_m: positions = [], curves = {} } = detailOf(leg.folder) ?? {};
  const slack = positions.length > 1 ? 2 * Math.abs(positions[1] - positions[0]) : 0, points = [];
  curves[name]?.forEach((value, i) => {
    const along = leg.mirror == null ? positions[i] : leg.mirror - positions[i];
    if (along >= state.view[0] - slack && along <= state.view[1] + slack) points.push(value == null ? null : [x(along), y(value)]);
  });
  return points;
}

function curveLane(sheet, name) {
  const [title, unit, leastSpan] = CURVES[name], height = name === "score" ? 80 : 52;
  const [reference, meaning] = { score: [sheet.threshold, "threshold"], thickness_mm: [sheet.wall_mm, "nominal"] }[name] ?? [];
  const range = rangeOf([reference, ...sheet.legs.flatMap((leg) => detailOf(leg.folder)?.curves[name] ?? [])], leastSpan);
  const y = scale(...range, height, 0), marks = ticks(...range, height / 24);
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
    if (reference != null) stroke(pen, [[0, y(reference)], [width, y(reference)]], TONES.act, 1, [5, 3]);
    for (const leg of sheet.legs) stroke(pen, curveOf(leg, name, x, y), BLUE, 1.4);
  };
  const outside = (pen) => marks.forEach((value) => label(pen, figure(value), LEFT - 6, y(value), "right"));
  const legend = [reference != null && make("span", `dashed: ${meaning}`), make("span", "no line: not measured")];
  return lane({ title: unit ? `${title}, ${unit}` : title, legend, height, inside, outside });
}

function radarLane(sheet, name) {
  const [leg] = sheet.legs, depths = leg.depths_m, processed = name === "processed", height = processed ? 260 : 170;
  const y = (depth) => {
    const i = depths.findIndex((value) => value > depth);
    const step = i < 0 ? depths.length - 1 : i && i - (depths[i] - depth) / (depths[i] - depths[i - 1]);
    return (step / (depths.length - 1)) * height;
  };
  const inside = (pen, x, width, target) => {
    pen.fillStyle = hatch(pen);
    pen.fillRect(0, 0, width, height);
    drawStrip(pen, leg, name, x, 0, height);
    if (processed && depths.length) {
      const floor = curveOf(leg, "seen_depth_m", x, y).filter(Boolean);
      if (floor.length) {
        stroke(pen, [[floor[0][0], height + 2], ...floor, [floor.at(-1)[0], height + 2]], "#7fd4ff", 1.5);
        pen.fillStyle = hatch(pen, "#14283f88");
        pen.fill();
      }
      for (const depth of sheet.band ?? []) stroke(pen, [[0, y(depth)], [width, y(depth)]], "#fff", 1, [6, 4]);
    }
    if (processed) drawUnseen(pen, x, height - 8, 8);
    for (const row of rowsInView().filter((row) => row === state.row || row.standing !== "rejected")) {
      const placed = row.depth_m != null && depths.length;
      drawBox(pen, row, x, placed ? y(row.depth_m) - 12 : 2, placed ? 44 : height - 4, target);
      if (!processed || (row.standing === "feature" && row !== state.row)) continue;
      const left = x(spanOf(row)[0]) - 4, top = placed ? Math.max(y(row.depth_m) - 28, 0) : 2;
      pen.fillStyle = TONES[row.standing];
      pen.fillRect(left, top, pen.measureText(row.id).width + 8, 15);
      label(pen, row.id, left + 4, top + 8, "left", "#fff");
    }
  };
  const outside = (pen, x, width) => {
    for (const depth of depths.length ? ticks(Math.max(depths[0], 0), depths.at(-1), height / 40) : []) {
      label(pen, `${figure(depth)} m`, LEFT - 6, y(depth), "right");
    }
    for (const time of leg.time_ns ? ticks(...leg.time_ns, height / 40) : []) {
      label(pen, `${figure(time)} ns`, width - RIGHT + 4, scale(...leg.time_ns, 0, height)(time), "left");
    }
  };
  const legend = processed && depths.length > 0 && [make("span", "dashed: depths searched"), swatch("var(--hatch)", "not seen")];
  const at = (share) => ({ depth_m: depths[Math.round(share * (depths.length - 1))] });
  return lane({ title: `${processed ? "Processed" : "Raw"} radargram`, legend, height, inside, outside, at });
}

function lanesOf(sheet) {
  const layers = (names) => names.filter((name) => sheet.legs.some((leg) => leg.strips[name]?.length));
  const curves = Object.keys(CURVES).filter((name) => sheet.legs.some((leg) => detailOf(leg.folder)?.curves[name]));
  const plots = curves.map((name) => curveLane(sheet, name));
  const [processed, raw] = layers(["processed", "raw"]).map((name) => radarLane(sheet, name));
  const walls = layers(Object.keys(WALL_LAYERS)).map((name) => wallLane(sheet, name));
  const stack = sheet.type === "radar" ? [processed, plots, raw] : [pipeGraph(sheet), walls, plots];
  return [overview(sheet), distanceAxis(sheet), stack, stack.flat().length > 2 && distanceAxis(sheet)];
}
