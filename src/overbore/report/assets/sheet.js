// The page of one pipe, line or set of stills.

function sheetPage(sheet) {
  const missing = sheet.legs.map((leg) => detailOf(leg.folder)).some((detail) => detail?.missing);
  const header = make(
    "section",
    factList("header", sheet.facts),
    sheet.coverage.length > 0 && make("div.meters", make("h3", sheet.type === "pipe" ? "Driven wall inspected" : "Seen to the depth searched"), sheet.coverage.map(meter)),
  );
  const listed = sheet.rows.length ? findingTable(sheet.rows, 200, false) : make("p", "Nothing was found in what was seen.");
  return [
    make("h1", sheet.name),
    missing && make("p.banner", "The pictures are missing. Keep report.html together with the folders beside it."),
    make(
      "div.columns",
      make(
        "div",
        header,
        sheet.notes.length > 0 && make("div.banner.mild", make("ul", sheet.notes.map((note) => make("li", note)))),
        sheet.type === "stills" ? gallery(sheet) : make("section", { id: "lanes" }, toolbar(sheet), lanesOf(sheet)),
        sheet.unseen.length > 0 && make("section", make("h2", "Not seen"), unseenList(sheet.unseen, 8)),
        hasPath(sheet) && plan(280),
        make("section", make("h2", "Findings"), listed),
      ),
      make("aside"),
    ),
  ];
}

function toolbar(sheet) {
  const button = (text, title, onclick) => make("button", { title, onclick }, text);
  const counts = sheet.broken ? `Beyond the gap, \u25C2 counts from ${sheet.manholes[1]}. ` : "";
  const oninput = (event) => {
    state.contrast = event.target.valueAsNumber;
    repaint();
  };
  const contrast = make("input", { type: "range", min: 1, max: 5, step: 0.25, value: state.contrast, oninput, onchange: () => contrast.blur() });
  return make(
    "div.toolbar",
    make("small", `${counts}Drag to move, Ctrl + wheel to zoom, J and K to step through findings.`),
    make("span", { id: "readout" }),
    sheet.type === "radar" && make("label", "Contrast ", contrast),
    button("\u2212", "Zoom out", () => zoom(2)),
    button("+", "Zoom in", () => zoom(0.5)),
    button("All", "Whole length", () => lookAt(...sheet.extent)),
  );
}

function gallery(sheet) {
  const inPhoto = Map.groupBy(sheet.rows, (row) => row.photo?.url), grid = make("div.gallery");
  const worst = (still) => Math.min(1e9, ...(inPhoto.get(still.url) ?? []).map((row) => row.rank));
  const card = (still) => {
    const rows = (still.url && inPhoto.get(still.url)) || [];
    const frame = still.url && photo(still.url, rows.map((row) => ({ box: row.photo.box, style: row.standing, key: row.key })));
    if (frame) frame.dataset.photo = still.photo;
    if (frame && rows.length) frame.onclick = (event) => choose(rows.find((row) => row.key === event.target.dataset.key) ?? rows[0]);
    const counter = still.counter_m == null ? "" : `, counter ${still.counter_m.toFixed(2)} m`;
    const found = [...new Set(rows.map((row) => row.label))].join(", ") || "Nothing found";
    return make("figure", frame, make("figcaption", { title: still.image }, still.image), make("small.soft", `${found}, picture quality ${still.reliability.toFixed(2)}${counter}`));
  };
  return make("section", grid, paged(grid, sheet.stills.toSorted((a, b) => worst(a) - worst(b)), 48, card));
}
