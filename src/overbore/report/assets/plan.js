// The plan: radar lines, their findings and mapped tunnels, north up, on no map but a scale bar.

const hasPath = (sheet) => sheet.legs[0].path.length > 0;

/** The plan of all lines, or of the surroundings of the open one. */
function plan(height) {
  const sheets = data.sheets.filter(hasPath);
  const [, latitude0, longitude0] = sheets[0].legs[0].path[0];
  const metres = (latitude, longitude) => [
    (((longitude - longitude0 + 540) % 360) - 180) * 111320 * Math.cos((latitude0 * Math.PI) / 180),
    (latitude - latitude0) * 111132,
  ];
  const inView = ([along]) => along >= state.view[0] && along <= state.view[1];
  let targets = [];
  const canvas = surface(height, (pen, width) => {
    const near = state.sheet?.legs[0].path.filter(inView) ?? [];
    const framed = near.length > 1 ? near : (state.sheet ? [state.sheet] : sheets).flatMap((sheet) => sheet.legs[0].path);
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
        stroke(pen, trace(path.filter(([along]) => along >= span[0] && along <= span[1])), INK, 4, [2, 2]);
      }
      const [[x, y]] = trace(path.slice(0, 1));
      dot(pen, x, y, 2.5, SOFT, SOFT);
      if (here || sheets.length <= 12) label(pen, sheet.name, x + 4, y - 9, "left");
    }
    const shown = (row) => row.latitude != null && (row === state.row || ["act", "check"].includes(row.standing));
    targets = allRows().filter(shown).reverse().map((row) => ({ row, at: place(row.latitude, row.longitude) }));
    for (const { row, at } of targets) {
      if (row === state.row) dot(pen, ...at, 10, CHOSEN);
      dot(pen, ...at, 5, TONES[row.standing]);
      if (row === state.row || targets.length <= 30) label(pen, row.id, at[0] + 8, at[1] + 10, "left", INK);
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
  const tunnels = data.structures.map((tunnel) => {
    const depth = tunnel.depth_m == null ? "" : `, about ${tunnel.depth_m.toFixed(1)} m deep`;
    return make("li", make("b", tunnel.id), ` crosses ${counted(tunnel.crossings.length, "line")}, heading ${tunnel.heading_deg.toFixed(0)}° east of north${depth}`);
  });
  const key = "A dot marks where each line starts. Dashed black: not seen. The ground between lines was not surveyed.";
  return make("section.plan", make("h2", "Plan"), canvas, make("p.soft", make("small", key)), !state.sheet && make("ul", tunnels));
}
