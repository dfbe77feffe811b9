// The page's data and state, and the small parts that every view is built of. Text is never parsed as HTML.

let data = JSON.parse(document.getElementById("data").textContent);
const state = { sheet: null, row: null, view: [0, 1], mark: null, contrast: 1 };
const extensions = { evidence: () => null, decision: () => null }; // the review fills these in
const TONES = { act: "#d8232c", check: "#e08a00", feature: "#55708c", rejected: "#8b95a1" };
const INK = "#1b2430", SOFT = "#5d6978", RULE = "#dde2e8", BLUE = "#1f66b3", CHOSEN = "#ffd23f";

/** An element from `tag.class.class`, its properties (optional) and its children. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${100 * share}%`;
const pill = (standing, text = data.standings[standing]) => make(`span.pill.${standing}`, text);
const changeTag = (row) => row.change && make(`span.tag.${row.change}`, row.change);
const tunnelTag = (row) => data.structures.some(({ id }) => id === row.structure) && make("span.tag", `tunnel ${row.structure}`);
const swatch = (background, label) => make("span", make("i.swatch", { style: `background:${background}` }), label);
const allRows = () => data.sheets.flatMap((sheet) => sheet.rows).sort((a, b) => a.rank - b.rank);
const sheetLink = (sheet) => make("a", { href: `#${data.sheets.indexOf(sheet)}` }, sheet.name);

/** Where a finding lies on its sheet's axis, or null. */
function spanOf(row) {
  if (row.sheet.unit === "s") return row.video_s == null ? null : [row.video_s, row.video_s];
  return row.start_m == null || row.end_m == null ? null : [row.start_m, row.end_m];
}

/** The worst last, so that it is drawn on top. */
const threatsOf = (sheet) => sheet.rows.filter((row) => spanOf(row) && ["act", "check"].includes(row.standing)).sort((a, b) => b.rank - a.rank);

function factList(style, facts) {
  return make(`dl.${style}`, facts.map(([label, value]) => make("div", make("dt", label), make("dd", value))));
}

function meter([label, text, share]) {
  const bar = share == null ? make("span") : make("span.bar", make("i", { style: `width:${percent(share)}` }));
  return make(`div.meter${share == null ? ".soft" : ""}`, make("span", label), bar, make("span", text));
}

/** Fills `parent` with the first of the items, and returns a button that adds more. */
function paged(parent, items, first, build) {
  let shown = 0;
  const button = make("button.more", { onclick: () => show(500) });
  function show(count) {
    if (items.length - shown - count <= 5) count += 5; // a button for so few would take their room
    parent.append(...items.slice(shown, (shown += count)).map(build));
    button.textContent = `Show ${Math.min(500, items.length - shown)} more of ${items.length}`;
    button.hidden = shown >= items.length;
  }
  show(first);
  return button;
}

function table(style, titles, items, first, build) {
  const body = make("tbody");
  const more = paged(body, items, first, build);
  return [make(`table.${style}`, make("thead", make("tr", titles.map((title) => make("th", title)))), body), more];
}

function findingTable(rows, first, withSheet) {
  const inPipes = rows.some((row) => row.sheet.type !== "radar"), onLines = rows.some((row) => row.sheet.type === "radar");
  const title = (pipe, line) => (inPipes && onLines ? `${pipe} or ${line.toLowerCase()}` : onLines ? line : pipe);
  const columns = [
    ["No.", (row) => pill(row.standing, row.id)],
    ["Finding", (row) => [make("b", row.label), tunnelTag(row), changeTag(row)]],
    [title("Pipe", "Line"), (row) => withSheet && row.sheet.name],
    ["Position", (row) => row.where],
    [title("Clock", "Roof"), (row) => row.across],
    ["Size", (row) => row.size],
    ["Code", (row) => row.code],
    ["Confidence", (row) => withSheet && row.confidence?.toFixed(2)],
    ["Review", (row) => make(row.verdict === "unreviewed" ? "span.soft" : "span", row.review)],
  ].filter(([, cell]) => rows.some(cell));
  return table("findings", columns.map(([text]) => text), rows, first, (row) => {
    const line = make(`tr.${row.standing}`, { tabIndex: 0 }, columns.map(([, cell]) => make("td", cell(row))));
    line.dataset.key = row.key;
    line.onclick = () => choose(row);
    line.onkeydown = (event) => event.key === "Enter" && choose(row);
    return line;
  });
}

function unseenList(unseen, first) {
  const list = make("ul");
  const item = (gap) => make("li", gap.where && make("b", `${gap.where}: `), gap.text);
  return [list, paged(list, unseen, first, item)];
}

function photo(url, boxes) {
  const frames = boxes.filter(({ box }) => box).map(({ box: [x0, y0, x1, y1], style, key }) => {
    const place = `left:${percent(x0)};top:${percent(y0)};width:${percent(x1 - x0)};height:${percent(y1 - y0)}`;
    const frame = make(`i.${style}`, { style: place });
    if (key) frame.dataset.key = key;
    return frame;
  });
  return make("span.photo", make("img", { src: url, alt: "Camera frame", loading: "lazy", draggable: false }), frames);
}

/** The surroundings of a small box, enlarged. */
function detailPhoto(url, [x0, y0, x1, y1]) {
  const side = Math.max(1.4 * (x1 - x0), 1.4 * (y1 - y0), 0.2);
  if (side > 0.6) return null;
  const [left, top] = [x0 + x1, y0 + y1].map((sum) => clamp((sum - side) / 2, 0, 1 - side));
  const style = `transform-origin:0 0;transform:scale(${1 / side}) translate(${percent(-left)},${percent(-top)})`;
  return make("figure", make("figcaption", "Close up"), make("span.photo", make("img", { src: url, alt: "The boxed part of the frame", style })));
}

// Curves and plots come from a script beside each source's pictures, since a page on disk may not fetch.
const details = new Map();
function detailOf(folder) {
  if (!details.has(folder)) {
    details.set(folder, null);
    const onerror = () => loaded(folder, { missing: true, position_m: [], curves: {}, plots: [] });
    document.head.append(make("script", { src: `report/${folder}/view.js`, onerror }));
  }
  return details.get(folder);
}

function loaded(folder, detail) {
  details.set(folder, detail);
  if (state.sheet?.legs.some((leg) => leg.folder === folder)) state.sheet.type === "stills" && !detail.missing ? showChoice() : showSheet();
}
