// Which page is open and which finding is chosen. The address holds both, so that Back works and links can be shared.

function adopt(fresh) {
  data = fresh;
  for (const sheet of data.sheets) for (const row of sheet.rows) row.sheet = sheet;
}

function navigation() {
  const link = (sheet) => {
    const counts = ["act", "check"].map((standing) => [standing, sheet.rows.filter((row) => row.standing === standing).length]);
    const href = `#${data.sheets.indexOf(sheet)}`, badges = counts.map(([standing, count]) => count > 0 && pill(standing, count));
    return make(sheet === state.sheet ? "a.here" : "a", { href, title: sheet.name }, make("span", sheet.name), badges);
  };
  const groups = Object.entries({ pipe: "Pipes", radar: "Radar lines", stills: "Images" }).map(([type, title]) => {
    const sheets = data.sheets.filter((sheet) => sheet.type === type);
    return sheets.length > 0 && [make("h3", title), sheets.map(link)];
  });
  return make("div", make(state.sheet ? "a" : "a.here", { href: "#" }, make("span", "Summary")), groups);
}

function showSheet() {
  document.querySelector("nav").replaceChildren(navigation());
  document.querySelector("main").replaceChildren(make("div", state.sheet ? sheetPage(state.sheet) : summaryPage()));
  showChoice();
}

function showChoice() {
  document.querySelector("aside")?.replaceChildren(evidencePanel(state.row));
  for (const element of document.querySelectorAll("[data-key]")) element.classList.toggle("here", element.dataset.key === state.row?.key);
  repaint();
}

/** Shows what the address names. `anew` rebuilds the page in place; `chosen` moves to the finding even if it was the open one. */
function route(anew = false, chosen = false) {
  const [index, key] = location.hash.slice(1).split("/");
  const sheet = data.sheets[index] ?? null, turned = sheet?.name !== state.sheet?.name;
  const row = sheet?.rows.find((row) => row.key === key) ?? null, moved = row && (chosen || row.key !== state.row?.key);
  const worst = () => sheet?.rows.reduce((best, row) => (best?.rank < row.rank ? best : row), null);
  Object.assign(state, { sheet, row: row ?? worst() ?? null });
  if (turned) Object.assign(state, { view: sheet?.extent, mark: null });
  if (moved && spanOf(row)) {
    const [start, end] = spanOf(row), usual = { m: sheet.type === "pipe" ? 6 : 30, s: 120 }[sheet.unit] ?? Infinity;
    const length = Math.max(Math.min(state.view[1] - state.view[0], usual), (end - start) * 1.5);
    lookAt((start + end - length) / 2, (start + end + length) / 2);
  }
  turned || anew ? showSheet() : showChoice();
  if (turned) scrollTo(0, 0);
  const lanes = document.getElementById("lanes");
  if (moved && lanes?.getBoundingClientRect().top < 0) scrollBy(0, lanes.getBoundingClientRect().top - 56);
}

function choose(row) {
  const address = `#${data.sheets.indexOf(row.sheet)}/${row.key}`;
  row.sheet === state.sheet ? history.replaceState(null, "", address) : history.pushState(null, "", address);
  route(false, true);
}

/** The next or previous finding along the sheets, passing over sound joints. */
function step(direction) {
  const rows = data.sheets.flatMap((sheet) => sheet.rows).filter((row) => row.kind !== "joint" || row === state.row);
  const next = state.row ? rows[rows.indexOf(state.row) + direction] : allRows()[0];
  if (next) choose(next);
}

const whenDrawn = (action) => () => state.sheet?.extent && action();
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  "+": whenDrawn(() => zoom(0.5)),
  "=": whenDrawn(() => zoom(0.5)),
  "-": whenDrawn(() => zoom(2)),
  0: whenDrawn(() => lookAt(...state.sheet.extent)),
  arrowleft: whenDrawn(() => pan(-0.25)),
  arrowright: whenDrawn(() => pan(0.25)),
};

addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog, input")) return;
  event.preventDefault();
  action(event);
});
addEventListener("hashchange", () => route());
addEventListener("resize", repaint);
addEventListener("DOMContentLoaded", () => route(true));
adopt(data);
