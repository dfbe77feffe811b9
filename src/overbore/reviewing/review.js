// Turns the report into a review: every decision goes to the server at once, and the page then shows what was stored.

const reviewer = make("input", { value: sessionStorage.reviewer ?? data.reviewer, maxLength: 80, size: 14, ariaLabel: "Reviewer" });
const status = make("div", { id: "status", role: "status" });
const left = make("span.stamp");
const PROMPT_KINDS = { radar: ["void", "utility"], pipe: Object.keys(data.kinds).filter((kind) => kind !== "void" && kind !== "utility") };
let busy = false, fading;

const unreviewed = () => allRows().filter((row) => row.verdict === "unreviewed" && row.standing !== "feature");

function announce(text, failed = false) {
  Object.assign(status, { textContent: text, className: failed ? "act" : "" });
  left.textContent = `${unreviewed().length} left to review`;
  clearTimeout(fading);
  if (!failed) fading = setTimeout(() => (status.textContent = ""), 2500);
}

/** Returns whether it was stored. Keys are ignored meanwhile, so that nobody rules on a finding that they have not seen. */
async function send(request, done, next) {
  if (busy) return false;
  busy = true;
  try {
    const body = JSON.stringify({ ...request, who: reviewer.value });
    const answer = await (await fetch("decisions", { method: "POST", headers: { "Content-Type": "application/json" }, body })).json();
    if (answer.error) throw new RangeError(answer.error);
    adopt(answer.data);
    const row = next?.() ?? allRows().find((row) => row.key === (answer.key ?? state.row?.key));
    if (row) history.replaceState(null, "", `#${data.sheets.indexOf(row.sheet)}/${row.key}`);
    route(true);
    announce(done);
    return true;
  } catch (error) {
    announce(error instanceof RangeError ? error.message : "Not stored: the review is not running. Start it again.", true);
    return false;
  } finally {
    busy = false;
  }
}

/** Accepts or rejects, and moves on to the next unreviewed finding of this sheet, or else the worst that is left. */
function rule(action) {
  const { row, sheet } = state;
  if (!row) return;
  const next = () => unreviewed().find((other) => other.sheet.name === sheet.name) ?? unreviewed()[0];
  send({ action, key: row.key }, `${row.id} ${action}ed`, next);
}

function undo(decision) {
  const made = allRows().flatMap((row) => row.history.map((decision) => ({ decision, row })));
  const mine = made.filter(({ decision }) => decision.who === reviewer.value.trim() && decision.order != null);
  const last = decision ? made.find((one) => one.decision === decision) : mine.sort((a, b) => a.decision.order - b.decision.order).at(-1);
  if (!last) return announce("Nothing of yours to undo");
  const back = () => allRows().find((row) => row.key === last.row.key);
  send({ action: "undo", decision: last.decision.id }, `Undone: ${last.decision.action} ${last.row.id}`, back);
}

/** A form that Enter submits and Escape leaves. It stays open until what was typed is stored. */
function ask(title, fields, submit) {
  const labels = fields.filter(Boolean).map(([text, input]) => make("label", text, input));
  const cancel = make("button", { type: "button", onclick: () => dialog.close() }, "Cancel"), problem = make("p.banner", { hidden: true });
  const form = make("form", make("h2", title), labels, problem, make("div.actions", make("button", "Store"), cancel));
  const dialog = make("dialog", { onclose: () => dialog.remove() }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const value = (input) => (input.value.trim() === "" ? null : input.type === "number" ? input.valueAsNumber : input.value);
    const values = Object.fromEntries([...form.elements].filter((input) => input.name).map((input) => [input.name, value(input)]));
    if (await submit(values)) return dialog.close();
    Object.assign(problem, { hidden: false, textContent: status.textContent });
  };
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || event.target.tagName !== "SELECT") return;
    event.preventDefault();
    form.requestSubmit();
  };
  document.body.append(dialog);
  dialog.showModal();
}

const textField = (text, name, more) => [text, make("input", { name, maxLength: name === "comment" ? 2000 : 80, autocomplete: "off", ...more })];
const numberField = (text, name, value, more) => [text, make("input", { name, type: "number", step: "any", value: value?.toFixed(2) ?? "", ...more })];
const choiceField = (text, name, options, chosen) => [text, make("select", { name }, options.map(([value, shown]) => make("option", { value, selected: value === chosen }, shown)))];

function kindField(chosen) {
  const kinds = new Set([...(PROMPT_KINDS[state.sheet.type] ?? PROMPT_KINDS.pipe), chosen ?? "other", "other"]);
  return choiceField("Kind", "kind", [...kinds].map((kind) => [kind, data.kinds[kind] ?? "Other"]), chosen);
}

function recode({ row } = state) {
  if (!row) return;
  const fields = [kindField(row.kind), textField("Code, if not ours", "code", { value: row.entered ?? "", placeholder: "BAC A, or PL3" }), textField("Comment", "comment")];
  ask(`Recode ${row.id}`, fields, (values) => send({ action: "recode", key: row.key, ...values }, `${row.id} recoded`));
}

function comment({ row } = state) {
  if (!row) return;
  ask(`Comment on ${row.id}`, [textField("Comment", "comment", { required: true })], (values) => send({ action: "comment", key: row.key, ...values }, "Comment stored"));
}

/** Starts from the place last clicked, or else the middle of the view. */
function add({ sheet, mark } = state) {
  if (!sheet) return announce("Open a pipe, line or image set first");
  const along = mark?.along ?? (sheet.extent && (state.view[0] + state.view[1]) / 2), edges = ["Left", "Top", "Right", "Bottom"];
  const far = sheet.broken && sheet.legs.at(-1), ends = far ? sheet.manholes.map((name, end) => [String(end), name]) : [];
  const fromFar = far && along > far.stretch[0], start = fromFar ? far.mirror - along : along;
  const stretch = [far && choiceField("Measured from", "end", ends, fromFar ? "1" : "0"), numberField(`Start, ${sheet.unit}`, "start_m", start, { required: true }), numberField(`End, ${sheet.unit}`, "end_m")];
  const place = {
    radar: () => [...stretch, numberField("Roof depth, m", "depth_m", mark?.depth_m)],
    pipe: () => [
      ...(sheet.unit === "s" ? [numberField("Time in video, s", "video_s", along, { required: true })] : stretch),
      numberField("Clock, hours", "hour", mark?.angle_deg && mark.angle_deg / 30, { min: 0, max: 12 }),
      numberField("Size if measured, mm", "size_mm"),
    ],
    stills: () => [
      choiceField("Image", "photo", sheet.stills.filter((still) => still.photo).map((still) => [still.photo, still.image]), mark?.photo),
      ...edges.map((edge, i) => numberField(`${edge} of box, 0 to 1`, edge, mark?.box?.[i], { min: 0, max: 1, required: true })),
    ],
  }[sheet.type]();
  ask("Add a finding", [kindField(), ...place, textField("Code, if not ours", "code"), textField("Comment", "comment")], (values) => {
    const { hour, end, Left, Top, Right, Bottom, ...finding } = values;
    if (hour != null) finding.angle_deg = (hour * 30) % 360;
    if (Left != null) finding.box = [Math.min(Left, Right), Math.min(Top, Bottom), Math.max(Left, Right), Math.max(Top, Bottom)];
    if (end === "1") for (const key of ["start_m", "end_m"]) if (finding[key] != null) finding[key] = far.mirror - finding[key];
    return send({ action: "add", source: sheet.legs[0].source, ...finding }, "Finding added");
  });
}

/** Dragging over a still draws the box of a missed defect. */
addEventListener("pointerdown", (down) => {
  const frame = down.target.closest("[data-photo]");
  if (!frame) return;
  const { x, y, width, height } = frame.getBoundingClientRect();
  const corner = (event) => [clamp((event.clientX - x) / width, 0, 1), clamp((event.clientY - y) / height, 0, 1)];
  const finish = (up) => {
    if (Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < 8) return;
    add({ sheet: state.sheet, mark: { photo: frame.dataset.photo, box: [...corner(down), ...corner(up)] } });
  };
  addEventListener("pointerup", finish, { once: true });
});

const ACTIONS = [
  ["a", "Accept", () => rule("accept")],
  ["r", "Reject", () => rule("reject")],
  ["e", "Recode", () => recode()],
  ["c", "Comment", () => comment()],
  ["n", "Add", () => add()],
  ["u", "Undo", () => undo()],
];
for (const [key, , action] of ACTIONS) KEYS[key] = (event) => event.repeat || busy || action();
extensions.evidence = (row) => {
  const offered = ACTIONS.filter(([key]) => row || "nu".includes(key));
  return make("div.actions", offered.map(([key, text, onclick]) => make("button", { onclick }, make("kbd", key.toUpperCase()), ` ${text}`)));
};
extensions.decision = (decision) => make("button", { onclick: () => undo(decision) }, "Undo");
reviewer.onchange = () => {
  sessionStorage.reviewer = reviewer.value;
  reviewer.blur();
};
document.getElementById("tools").append(left, make("label", "Reviewer ", reviewer));
document.body.append(status);
announce("Press J to begin with the worst finding");
