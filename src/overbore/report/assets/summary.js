// The first page: what needs action, worst first, and then what could not be seen.

function summaryPage() {
  const rows = allRows(), having = (standing) => rows.filter((row) => row.standing === standing);
  const [act, check, rejected] = ["act", "check", "rejected"].map(having);
  const nothing = data.sheets.length ? "Nothing that was seen needs action. What was not seen, below, is not known to be sound." : "Nothing was surveyed.";
  const listed = (title, items, hint) => items.length > 0 && make("section", make("h2", title), make("p.soft", hint), findingTable(items, 12, true));
  return [
    make("h1", "Survey summary"),
    !data.complete && make("p.banner", "The job that wrote this folder did not finish, so some inputs may be missing. Run it again."),
    data.failed.length > 0 && make("p.banner", make("b", `${counted(data.failed.length, "input")} failed`), " and gave no result. See “What could not be seen”."),
    tiles(act, check),
    make("section", { id: "action" }, make("h2", "Needs action, worst first"), act.length ? findingTable(act, 10, true) : make("p", nothing)),
    unseenSection(),
    listed("To check", check, "These did not pass the calibrated rule, but are worth a person's look."),
    data.sheets.some(hasPath) && plan(380),
    listed("Rejected in review", rejected, "Kept for the record."),
    make("footer", `overbore ${data.version}. Findings marked unreviewed are automatic: no person has checked them.`),
  ];
}

function tiles(act, check) {
  const tile = (style, count, title, more) => make(`section.${style}`, make("b", count), title, make("small", more));
  const gaps = data.sheets.reduce((sum, sheet) => sum + sheet.unseen.length, 0);
  const unreviewed = act.filter((row) => row.verdict === "unreviewed").length;
  const tunnels = data.structures.length ? `; ${counted(data.structures.length, "tunnel")} mapped` : "";
  const surveyed = Object.entries({ pipe: "pipe", radar: "radar line", stills: "image set" }).flatMap(([type, noun]) => {
    const sheets = data.sheets.filter((sheet) => sheet.type === type);
    const metres = sheets.reduce((sum, sheet) => sum + sheet.surveyed_m, 0);
    const length = metres >= 2000 ? `${(metres / 1000).toFixed(1)} km` : `${metres.toFixed(0)} m`;
    return sheets.length ? [tile("", metres ? length : sheets.length, "surveyed", counted(sheets.length, noun))] : [];
  });
  return make(
    "div.tiles",
    tile("act", act.length, act.length === 1 ? "needs action" : "need action", `${unreviewed} unreviewed${tunnels}`),
    tile("check", check.length, "to check", "below the calibrated rule"),
    tile("", gaps, `${gaps === 1 ? "part" : "parts"} not seen`, `${counted(data.failed.length, "input")} failed, ${data.skipped.length} skipped`),
    surveyed,
  );
}

function unseenSection() {
  const shared = new Map();
  for (const sheet of data.sheets) for (const note of sheet.notes) shared.set(note, [...(shared.get(note) ?? []), sheet]);
  const notes = make("ul");
  const note = ([text, sheets]) => {
    const whose = sheets.length > 3 ? `${sheets.length === data.sheets.length ? "All " : ""}${sheets.length} sheets` : sheets.map((sheet, i) => [i > 0 && ", ", sheetLink(sheet)]);
    return make("li", make("b", whose, ": "), text);
  };
  const line = (sheet) => {
    const gaps = [sheet.unseen.length > 0 && unseenList(sheet.unseen, 3), make("span.soft", sheet.limits)];
    return make("tr", make("td", sheetLink(sheet)), make("td", sheet.extent && ribbon(sheet)), make("td", sheet.coverage.map(meter)), make("td", gaps));
  };
  const seen = (sheet) => Math.max(0, ...sheet.coverage.map(([, , share]) => share ?? 0));
  const leastSeen = data.sheets.toSorted((a, b) => (b.unseen.length > 0) - (a.unseen.length > 0) || seen(a) - seen(b));
  return make(
    "section",
    { id: "unseen" },
    make("h2", "What could not be seen"),
    make("p.soft", "Ground or wall that a sensor did not see is not known to be sound. Hatched: not seen."),
    data.failed.map((message) => make("p.banner", make("b", "Failed: "), message)),
    data.skipped.map((message) => make("p.banner.mild", make("b", "Skipped: "), message)),
    data.sheets.length > 0 && table("seen", ["Pipe or line", "Along its length", "Share seen", "Not seen"], leastSeen, 12, line),
    shared.size > 0 && [make("h3", "Notes"), notes, paged(notes, [...shared], 20, note)],
  );
}

function ribbon(sheet) {
  const share = scale(...sheet.extent, 0, 1);
  const mark = (style, [start, end]) => make(`i.${style}`, { style: `left:${percent(share(start))};width:${percent(share(end) - share(start))}` });
  const gaps = sheet.unseen.filter((gap) => gap.span).map((gap) => mark(gap.sensor ? "partly" : "", gap.span));
  return make("div.ribbon", gaps, threatsOf(sheet).map((row) => mark(row.standing, spanOf(row))));
}
