// The plan: radar lines, their findings and mapped tunnels, north up, on no map but a scale bar.

const hasPath = (sheet) => sheet.legs[0].path.length > 0;

/** The part of a line's path between two distances. */
function partOf(path, [start, end]) {
  const at = (along) => {
    const i = clamp(path.findLastIndex((point) => point[0] <= along), 0, Math.max(path.length - 2, 0)), [a, b] = [path[i], path[i + 1] ?? path[i]];
    return a.map((value, axis) => scale(a[0], b[0], value, b[axis])(clamp(along, path[0][0], path.at(-1)[0])));
  };
  return [at(start), ...path.filter(([along]) => along > start && along < end), at(end)];
}

/** The plan of all lines, or of the surroundings of the open one. */
function plan(height) {
  const sheets = data.sheets.filter(hasPath);
  const [, latitude0, longitude0] = sheets[0].legs[0].path[0];
  const metres = (latitude, longitude) => [
    (((longitude - longitude0 + 540) % 360) - 180) * 111320 * Math.cos((latitude0 * Math.PI) / 180),
    (latitude - latitude0) * 111132,
  ];
  let targets = [];
  const canvas = surface(height, (pen, width) => {
    const framed = state.sheet ? partOf(state.sheet.legs[0].path, state.view) : sheets.flatMap((sheet) => sheet.legs[0].path);
    const points = framed.map(([, latitude, longitude]) => metres(latitude, longitude));
    const [east, north] = [0, 1].map((axis) => rangeOf(points.map((point) => point[axis] + 1e8), 12).map((end) => end - 1e8));
    const perMetre = Math.min((width - 80) / (east[1] - east[0]), (height - 40) / (north[1] - north[0]));
    const place = (latitude, longitude) => {
      const [x, y] = metres(latitude, longitude);
      return [width / 2 + (x - (east[0] + east[1]) / 2) * perMetre, height / 2 - (y - (north[0] + north[1]) / 2) * perMetre];
    };
    const trace = (path) => path.map(([, latitude, longitude]) => place(latitude, longitude));
    pen.fillStyle = "#f7f9fb";
    pen.fillRect(0, 0, width, height);
    for (const tunnel of data.structures) stroke(pen, tunnel.path.map((point) => place(...point)), `${TONES.act}55`, 12);
    for (const sheet of sheets) {
      const { path } = sheet.legs[0], here = sheet === state.sheet;
      stroke(pen, trace(path), here ? BLUE : "#9aa7b6", here ? 2.5 : 1.2);
      for (const { span } of sheet.unseen.filter((gap) => gap.span)) {
        stroke(pen, trace(partOf(path, span)), INK, 4, [2, 2]);
      }
      dot(pen, ...place(...path[0].slice(1)), 2.5, SOFT, SOFT);
    }
    const shown = (row) => row.latitude != null && (row === state.row || ["act", "check"].includes(row.standing));
    const inside = ({ at: [x, y] }) => x >= 0 && x <= width && y >= 0 && y <= height;
    targets = allRows().filter(shown).reverse().map((row) => ({ row, at: place(row.latitude, row.longitude) })).filter(inside);
    for (const { row, at } of targets) {
      if (row === state.row) dot(pen, ...at, 10, CHOSEN);
      dot(pen, ...at, 5, TONES[row.standing]);
    }
    const free = placer(), name = (text, x, y, colour) => free(x, y - 6, pen.measureText(text).width + 4, 12) && label(pen, text, x, y, "left", colour);
    const first = (chosen) => (a, b) => chosen(b) - chosen(a);
    for (const { row, at } of targets.toReversed().sort(first(({ row }) => row === state.row)).slice(0, 40)) name(row.id, at[0] + 8, at[1] + 10, INK);
    for (const sheet of sheets.toSorted(first((sheet) => sheet === state.sheet)).slice(0, 40)) {
      const [x, y] = place(...sheet.legs[0].path[0].slice(1));
      name(sheet.name, x + 4, y - 9, SOFT);
    }
    const bar = ticks(0, width / 2 / perMetre, 3)[1];
    stroke(pen, [[12, height - 18], [12, height - 12], [12 + bar * perMetre, height - 12], [12 + bar * perMetre, height - 18]], INK, 1.5);
    label(pen, `${figure(bar)} m`, 18 + bar * perMetre, height - 14, "left", INK);
    stroke(pen, [[width - 20, 46], [width - 20, 24], [width - 24, 32], null, [width - 20, 24], [width - 16, 32]], INK, 1.5);
    label(pen, "N", width - 20, 14, "center", INK);
  });
  canvas.onclick = (event) => {
    const hit = targets.findLast(({ at }) => Math.hypot(at[0] - event.offsetX, at[1] - event.offsetY) < 9);
    if (hit) choose(hit.row);
  };
  const tunnels = data.structures.map(({ id, text }) => make("li", make("b", `Tunnel ${id}`), ` ${text}`));
  const key = "A dot marks where each line starts. Dashed black: not seen. The ground between lines was not surveyed.";
  return make("section.plan", make("h2", "Plan"), canvas, make("p.soft", make("small", key)), !state.sheet && make("ul", tunnels));
}
