// The views of a pipe: its graph, and the layers of its unrolled wall.

const WALL_LAYERS = { picture: "Unrolled wall", residual: "Radial residual", coverage: "Inspected by" };

/** The pipe between its manholes, with its joints, and a flag for each finding. */
function pipeGraph(sheet) {
  const top = 58, bore = 18;
  const inside = (pen, x, width, target) => {
    pen.fillStyle = "#cdd5de";
    pen.fillRect(0, top, width, bore);
    drawUnseen(pen, x, top, bore);
    drawUnseen(pen, x, top + bore * 0.7, bore * 0.3, Object.keys(data.sensors));
    const free = placer(), rows = rowsInView(), flags = [];
    for (const row of rows.toReversed()) {
      const [start, end] = spanOf(row).map(x);
      pen.fillStyle = row === state.row ? CHOSEN : TONES[row.standing];
      pen.fillRect(Math.min(start, (start + end) / 2 - 1), top - 2, Math.max(end - start, 2), bore + 4);
      target(row, start, top, end - start, bore);
    }
    for (const row of rows.slice(0, MOST_BOXES)) {
      const middle = x((spanOf(row)[0] + spanOf(row)[1]) / 2);
      const text = `${row.id} ${row.label}`, room = pen.measureText(text).width + 8;
      const left = clamp(middle - room / 2, LEFT, width - RIGHT - room);
      const y = (row.kind !== "joint" || row === state.row) && [37, 19, 1].find((y) => free(left - 1, y, room + 2, 15));
      if (!y) continue;
      stroke(pen, [[middle, y + 15], [middle, top]], TONES[row.standing]);
      flags.push({ row, text, box: [left, y, room, 15] });
    }
    for (const { row, text, box } of flags) {
      pen.fillStyle = row === state.row ? CHOSEN : TONES[row.standing];
      pen.fillRect(...box);
      label(pen, text, box[0] + 4, box[1] + 8, "left", row === state.row ? INK : "#fff");
      target(row, ...box);
    }
  };
  const outside = (pen, x, width) => {
    [0, sheet.far_m].forEach((at, end) => {
      if (at == null || sheet.unit !== "m" || at < state.view[0] - 1e-6 || at > state.view[1] + 1e-6) return;
      dot(pen, x(at) + (end ? 13 : -13), top + bore / 2, 13, "#fff", INK);
      label(pen, sheet.manholes[end] ?? "", x(at) + (end ? 28 : -28), top + bore + 13, end ? "right" : "left", INK);
    });
  };
  return lane({ height: 92, inside, outside });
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
    boxFirst(pen, rowsInView().filter(boxed), (row) => {
      const ring = row.angle_deg == null || row.kind === "joint_offset" || row.span_deg >= 345;
      const tall = ring ? height - 4 : Math.max(((row.span_deg ?? 0) / 360) * height + 6, 10);
      const middle = ring ? height / 2 : (row.angle_deg / 360) * height;
      for (const turn of ring ? [0] : [-height, 0, height]) drawBox(pen, row, x, middle + turn - tall / 2, tall, target);
    });
  };
  const outside = (pen) => {
    const hours = height > 100 ? [0, 3, 6, 9, 12] : [0, 6, 12];
    for (const hour of hours) label(pen, `${hour || 12}:00`, LEFT - 6, (hour / 12) * height, "right");
  };
  const at = (share) => ({ angle_deg: 360 * share });
  return lane({ title: WALL_LAYERS[name], legend: [legend, swatch(colours.unseen, "not seen")], height, inside, outside, at });
}
