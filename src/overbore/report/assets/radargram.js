// The views of a radar line: its radargrams along the sheet, and close up beside a finding.

const CLOSE_UP_M = 4; // each side of a finding

/** From a depth to the share of the radargram's height at which it lies. */
function shareAt(depths, depth) {
  const i = depths.findIndex((value) => value > depth);
  const step = i < 0 ? depths.length - 1 : i && i - (depths[i] - depth) / (depths[i] - depths[i - 1]);
  return step / (depths.length - 1);
}

function drawRadargram(pen, leg, name, x, height, view) {
  pen.filter = state.contrast === 1 ? "none" : `contrast(${state.contrast})`;
  drawStrip(pen, leg, name, x, 0, height, view);
  pen.filter = "none";
}

/** The top and height of a finding's box: the range of its roof's depth, or the whole record if that is not known. */
function roofBox(row, depths, height) {
  if (row.depth_m == null || !depths.length) return [2, height - 4];
  const [top, bottom] = [row.depth_min_m, row.depth_max_m].map((depth) => shareAt(depths, depth ?? row.depth_m) * height);
  const tall = Math.max(bottom - top, 18);
  return [(top + bottom - tall) / 2, tall];
}

function depthAxis(pen, depths, height, right) {
  for (const depth of depths.length ? ticks(Math.max(depths[0], 0), depths.at(-1), height / 36) : []) {
    label(pen, `${figure(depth)} m`, right, shareAt(depths, depth) * height, "right");
  }
}

function radarLane(sheet, name) {
  const [leg] = sheet.legs, depths = leg.depths_m, processed = name === "processed", height = processed ? 260 : 190;
  const y = (depth) => shareAt(depths, depth) * height;
  const inside = (pen, x, width, target) => {
    pen.fillStyle = hatch(pen);
    pen.fillRect(0, 0, width, height);
    drawRadargram(pen, leg, name, x, height);
    if (processed && depths.length) {
      const floor = curveOf(leg, "seen_depth_m", x, y).filter(Boolean);
      if (floor.length) {
        const [[, first], [, last]] = [floor[0], floor.at(-1)];
        stroke(pen, [[0, height + 2], [0, first], ...floor, [width, last], [width, height + 2]], "#7fd4ff", 1.5);
        pen.fillStyle = hatch(pen, "#14283f88");
        pen.fill();
      }
      for (const depth of sheet.band ?? []) stroke(pen, [[0, y(depth)], [width, y(depth)]], "#fff", 1, [6, 4]);
    }
    if (processed) drawUnseen(pen, x, height - 8, 8);
    const free = placer();
    boxFirst(pen, rowsInView().filter((row) => row === state.row || row.standing !== "rejected"), (row) => {
      const [top, tall] = roofBox(row, depths, height), room = pen.measureText(row.id).width + 8;
      drawBox(pen, row, x, top, tall, target);
      const tag = [Math.max(x(spanOf(row)[0]) - 4, LEFT), Math.max(top - 16, 0), room, 15];
      if (!processed || !free(...tag)) return;
      pen.fillStyle = TONES[row.standing];
      pen.fillRect(...tag);
      label(pen, row.id, tag[0] + 4, tag[1] + 8, "left", "#fff");
    });
  };
  const outside = (pen, x, width) => {
    depthAxis(pen, depths, height, LEFT - 6);
    for (const time of leg.time_ns ? ticks(...leg.time_ns, height / 40) : []) {
      label(pen, `${figure(time)} ns`, width - RIGHT + 4, scale(...leg.time_ns, 0, height)(time), "left");
    }
  };
  const keys = ["box: where the roof may lie", "dashed: depths searched"].map((text) => make("span", text));
  const legend = processed && depths.length > 0 && [keys, swatch("var(--hatch)", "not seen")];
  const at = (share) => {
    const step = share * (depths.length - 1), above = Math.min(Math.floor(step), depths.length - 2);
    const depth_m = depths.length ? Math.max(scale(above, above + 1, depths[above], depths[above + 1])(step), 0) : null;
    return { depth_m, time_ns: leg.time_ns && share * leg.time_ns[1] };
  };
  return lane({ title: `${processed ? "Processed" : "Raw"} radargram`, legend, height, inside, outside, at });
}

/** The echo itself, with only corners marked, so that nothing hides it. */
function closeUps(row) {
  const [leg] = row.sheet.legs, span = spanOf(row), left = 30, height = 150;
  if (!span || row.sheet.unit !== "m") return null;
  const view = [Math.max(span[0] - CLOSE_UP_M, row.sheet.extent[0]), Math.min(span[1] + CLOSE_UP_M, row.sheet.extent[1])];
  return ["processed", "raw"].filter((name) => leg.strips[name]?.length).map((name) => {
    const canvas = surface(height + 22, (pen, width) => {
      const x = scale(...view, left, width - 8), [top, tall] = roofBox(row, leg.depths_m, height);
      pen.translate(0, PAD);
      clipped(pen, left, width - 8, height, () => drawRadargram(pen, leg, name, x, height, view));
      for (const [at, inward] of [[x(span[0]), 5], [x(span[1]), -5]]) {
        for (const [level, down] of [[top, 5], [top + tall, -5]]) stroke(pen, [[at + inward, level], [at, level], [at, level + down]], CHOSEN, 2);
      }
      depthAxis(pen, leg.depths_m, height, left - 4);
      for (const value of ticks(...view, 5)) label(pen, figure(value), x(value), height + 9);
    });
    return make("figure", make("figcaption", `Close up, ${name}`), canvas);
  });
}
