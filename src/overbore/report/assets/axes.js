// Drawing on canvases: scales, ticks, hatching, and pictures fetched as they come into view.

const FONT = '11px "Segoe UI", "Helvetica Neue", "Liberation Sans", system-ui, sans-serif';
const scale = (from, to, low, high) => (value) => low + ((value - from) / (to - from || 1)) * (high - low);
const figure = (value) => String(+value.toPrecision(7));

/** A canvas that calls `paint(pen, width, height)` on every `repaint`. */
function surface(height, paint) {
  const canvas = make("canvas", { style: `height:${height}px` });
  canvas.paint = () => {
    const width = canvas.clientWidth, ratio = devicePixelRatio, pen = canvas.getContext("2d");
    if (width < 100) return; // not laid out yet
    [canvas.width, canvas.height] = [width * ratio, height * ratio];
    pen.scale(ratio, ratio);
    Object.assign(pen, { font: FONT, textBaseline: "middle", lineJoin: "round" });
    paint(pen, width, height);
  };
  repaint();
  return canvas;
}

let painting = false;
function repaint() {
  if (painting) return;
  painting = true;
  requestAnimationFrame(() => {
    painting = false;
    for (const canvas of document.querySelectorAll("canvas")) canvas.paint();
  });
}

function ticks(low, high, count) {
  const rough = (high - low) / Math.max(count, 1), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8);
  const values = [];
  for (let i = Math.ceil(low / step); i * step <= high + step * 1e-6 && values.length < 100; i++) values.push(i * step);
  return values;
}

/** The least and greatest of the values that are known, a little apart. */
function rangeOf(values, leastSpan = 1e-9) {
  let low = Infinity, high = -Infinity;
  for (const value of values) if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  if (low > high) return [0, 1];
  const margin = Math.max((high - low) * 0.08, (leastSpan - (high - low)) / 2);
  return [low >= 0 ? Math.max(0, low - margin) : low - margin, high + margin];
}

function label(pen, text, x, y, align = "center", colour = SOFT) {
  Object.assign(pen, { fillStyle: colour, textAlign: align });
  pen.fillText(text, x, y);
}

/** A line through the points; a null point lifts the pen. */
function stroke(pen, points, colour, width = 1, dash = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dash);
  pen.beginPath();
  points.forEach((point, i) => {
    if (!point) return;
    if (points[i - 1]) return pen.lineTo(...point);
    pen.moveTo(...point);
    if (!points[i + 1]) pen.rect(point[0] - 0.5, point[1] - 0.5, 1, 1);
  });
  pen.stroke();
  pen.setLineDash([]);
}

function dot(pen, x, y, radius, fill, edge = "#fff") {
  Object.assign(pen, { fillStyle: fill, strokeStyle: edge, lineWidth: 1.5 });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}

function clipped(pen, left, right, height, paint) {
  pen.save();
  pen.beginPath();
  pen.rect(left, 0, right - left, height);
  pen.clip();
  paint();
  pen.restore();
}

/** Gives out room for labels, first come first served: the function says whether a rectangle was still free. */
function placer() {
  const taken = [];
  return (x, y, width, height) =>
    !taken.some(([u, v, w, h]) => x < u + w && u < x + width && y < v + h && v < y + height) && taken.push([x, y, width, height]) > 0;
}

const hatches = {};
function hatch(pen, ground = data.colours.unseen) {
  if (!hatches[ground]) {
    const swatch = (hatches[ground] = make("canvas", { width: 8, height: 8 })).getContext("2d");
    swatch.fillStyle = ground;
    swatch.fillRect(0, 0, 8, 8);
    stroke(swatch, [[0, 8], [8, 0]], "#7b8591");
  }
  return pen.createPattern(hatches[ground], "repeat");
}

const pictures = new Map(); // the most recently used last
function picture(url) {
  const image = pictures.get(url) ?? Object.assign(new Image(), { onload: repaint, src: url });
  pictures.delete(url);
  pictures.set(url, image);
  if (pictures.size > 120) pictures.delete(pictures.keys().next().value);
  return image.complete && image.naturalWidth ? image : null;
}

/** Draws one layer of a leg at the finest scale that needs only a few tiles. */
function drawStrip(pen, leg, name, x, top, height, view = state.view) {
  const along = (value) => (leg.mirror == null ? value : leg.mirror - value);
  const [low, high] = view.map(along).sort((a, b) => a - b);
  const levels = (leg.strips[name] ?? []).map((tiles) => tiles.filter((tile) => tile.end > low && tile.start < high));
  pen.imageSmoothingQuality = "high";
  for (const tile of levels.find((tiles) => tiles.length <= 12) ?? []) {
    const image = picture(`report/${leg.folder}/${tile.file}`);
    if (!image) continue;
    const [left, right] = [tile.start, tile.end].map((end) => Math.round(x(along(end))));
    pen.save();
    pen.translate(left, leg.mirror == null ? top : top + height);
    if (leg.mirror != null) pen.scale(-1, -1); // driven the other way, so distance and clock both run backwards
    pen.drawImage(image, 0, 0, Math.abs(right - left), height);
    pen.restore();
  }
}
