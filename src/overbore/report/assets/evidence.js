// The panel beside a sheet: all that is known of the chosen finding.

function evidencePanel(row) {
  if (!row) return make("section", make("p.soft", "There is no finding here."), extensions.evidence(null));
  const plots = (row.index != null && detailOf(row.folder)?.plots[row.index]) || [];
  const frame = row.photo && photo(row.photo.url, [{ box: row.photo.box, style: "here" }]);
  return make(
    "section",
    make("h2", `${row.id} ${row.label} `, pill(row.standing), changeTag(row)),
    make("p.soft", row.review),
    extensions.evidence(row),
    frame && make("figure", make("a", { href: row.photo.url, target: "_blank" }, frame)),
    row.note && make("p", row.note),
    factList("list", row.facts),
    row.sheet.type === "radar" && closeUps(row),
    row.testimony.length > 0 && [make("h3", "What each sensor said"), row.testimony.map(testimony)],
    row.photo?.box && detailPhoto(row.photo.url, row.photo.box),
    plots.map((plot) => make("figure", make("figcaption", plot.title), plotCanvas(plot))),
    row.history.length > 0 && [make("h3", "Decisions"), make("ul.history", row.history.map(decisionItem))],
  );
}

function testimony({ sensor, score, reliability, observability, reason }) {
  const trust = `Data quality ${reliability.toFixed(2)}, ability to see this kind ${observability.toFixed(2)}.`;
  const said = meter([data.sensors[sensor], score == null ? "no evidence" : `score ${score.toFixed(2)}`, score]);
  return make("div.said", said, make("p", reason), score != null && make("p.soft", trust));
}

function decisionItem(decision) {
  const said = [decision.action, data.kinds[decision.kind] ?? decision.kind, decision.code].filter(Boolean).join(" ");
  const when = `${decision.at.slice(0, 16).replace("T", " ")} UTC`;
  return make("li", make("b", said), ` by ${decision.who}, ${when} `, extensions.decision(decision), decision.comment && make("p", decision.comment));
}

function plotCanvas(plot) {
  return surface(plot.section ? 250 : 160, (pen, width, height) => {
    const [left, right, top, bottom] = [42, width - 8, 18, height - 32];
    let xs = rangeOf([...plot.x, ...plot.reference_x]), ys = rangeOf([...plot.y, ...plot.reference_y]);
    if (plot.section) {
      const perPixel = Math.max((xs[1] - xs[0]) / (right - left), (ys[1] - ys[0]) / (bottom - top));
      const widened = ([low, high], pixels) => [-1, 1].map((side) => (low + high + side * perPixel * pixels) / 2);
      [xs, ys] = [widened(xs, right - left), widened(ys, bottom - top)];
    }
    const x = scale(...xs, left, right), y = scale(...ys, bottom, top);
    for (const value of ticks(...xs, 5)) {
      stroke(pen, [[x(value), top], [x(value), bottom]], RULE);
      label(pen, figure(value), x(value), bottom + 9);
    }
    for (const value of ticks(...ys, 4)) {
      stroke(pen, [[left, y(value)], [right, y(value)]], RULE);
      label(pen, figure(value), left - 4, y(value), "right");
    }
    label(pen, plot.x_label, (left + right) / 2, height - 8);
    label(pen, plot.y_label, 0, 8, "left");
    if (plot.reference_x.length) label(pen, "dashed: expected", right, 8, "right");
    stroke(pen, plot.reference_x.map((value, i) => [x(value), y(plot.reference_y[i])]), SOFT, 1, [4, 3]);
    const points = plot.x.map((value, i) => [x(value), y(plot.y[i])]);
    stroke(pen, plot.section ? points.flatMap((point) => [point, null]) : points, BLUE, 1.3);
  });
}
