// Ties the page's controls and tables to plotly. Every trace and name comes ready from explorer.py.
// A user's text is only ever set as `textContent`.

const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

const bytes = Uint8Array.from(atob($("#packed").textContent), (character) => character.charCodeAt(0));
const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
const [plot, readout, slider] = [$("#map"), $("#readout"), $("#slice")];
const rows = new Map(all("tr[data-id]").map((row) => [Number(row.dataset.id), row]));
const LARGEST = 15; // px, of a name
const REACH = 6; // px, around a mark
const ACCENT = "#0072B2";
const CONFIG = {
  displaylogo: false,
  displayModeBar: true,
  doubleClick: "reset",
  showTips: false,
  modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"]],
};

let slice, lettering;
let pointed = [], chosen = []; // shapes at the pointer, and at the chosen measurement
let lastRead = "";

const isOn = (layer) => !layer || Boolean($(`input[value="${layer}"]`)?.checked);

// Names keep their size on the map, so that they never overlap, until they are large enough to read.
function annotations() {
  const [low, high] = plot.layout.xaxis.range;
  const zoom = (lettering.ranges[0][1] - lettering.ranges[0][0]) / (high - low);
  const { l, r } = slice.layout.margin;
  const pixels = (zoom * (plot.clientWidth - l - r)) / lettering.inches[0] / 72;
  return [...lettering.scales, ...(isOn("Names") ? lettering.names : [])].map((note) => ({
    ...note,
    font: { ...note.font, size: Math.min(note.font.size * pixels, LARGEST) },
  }));
}

async function draw(keepZoom = true) {
  slice = data.slices[slider?.value ?? 0];
  const width = $("#stage").clientWidth;
  const isPhone = width < 600;
  lettering = slice.letterings[isPhone ? 0 : 1];
  const { l, r, t, b } = slice.layout.margin;
  const layout = {
    ...structuredClone(slice.layout),
    width,
    height: ((width - l - r) * lettering.inches[1]) / lettering.inches[0] + t + b,
    font: { family: "DejaVu Sans, Verdana, sans-serif", color: "#222", size: isPhone ? 11 : 14 },
    showlegend: false,
    hovermode: "closest",
    hoveranywhere: true,
    clickanywhere: true,
    // A finger scrolls the page until a tool is chosen.
    dragmode: plot.layout?.dragmode ?? (matchMedia("(pointer: coarse)").matches ? false : "zoom"),
    shapes: chosen,
  };
  ["xaxis", "yaxis"].forEach((axis, k) => {
    const range = keepZoom ? plot.layout[axis].range : lettering.ranges[k];
    Object.assign(layout[axis], { range: [...range], autorange: false });
  });
  const thinned = (trace) => ({
    ...trace,
    ...(trace.line && { line: { ...trace.line, width: 0.6 * trace.line.width } }),
    ...(trace.marker && { marker: { ...trace.marker, size: 0.7 * trace.marker.size } }),
  });
  const traces = slice.traces.filter((trace) => isOn(trace.meta)).map((trace) => (isPhone ? thinned(trace) : trace));
  await (plot.layout ? Plotly.react : Plotly.newPlot)(plot, traces, layout, CONFIG);
  await Plotly.relayout(plot, { annotations: annotations() });
  $("#letters").replaceChildren(...lettering.key.map((line) => element("li", line)));
  if (slider) $("#level").textContent = slice.title;
}

function nearestPoint(x, y) {
  const { points, origin, span } = slice;
  const [across, up] = [x, y].map((value, k) => (1e4 * (value - origin[k])) / span[k]);
  const isStrip = slice.layout.yaxis.visible === false && !slice.layout.yaxis.scaleanchor;
  let best = -1;
  let least = Math.max(400, 2e4 / points.x.length ** (isStrip ? 1 : 0.5));
  for (let i = 0; i < points.x.length; i++) {
    const away = Math.hypot(points.x[i] - across, isStrip ? 0 : points.y[i] - up);
    if (away < least) [best, least] = [i, away];
  }
  return best;
}

const placeOf = (points, i) => [points.x[i], points.y[i]].map((own, k) => slice.origin[k] + (slice.span[k] * own) / 1e4);

function ring([xanchor, yanchor], radius, fillcolor = "rgba(0,0,0,0)") {
  const box = { x0: -radius, x1: radius, y0: -radius, y1: radius, xsizemode: "pixel", ysizemode: "pixel" };
  return { type: "circle", ...box, xanchor, yanchor, fillcolor, line: { color: ACCENT, width: 2.5 } };
}

const valuesOf = (points, i, count) =>
  data.columns.slice(0, count).map(([name, unit], k) => `${name} ${points.values[k][i]} ${unit}`.trim()).join(", ");

function describe(i) {
  const { points } = slice;
  const chance = (percent) => (percent === undefined ? "" : `: ${percent > 99 ? "over 99" : percent}%`);
  const lines = [valuesOf(points, i)];
  if (points.field[i] >= 0) lines.push(data.names[points.field[i]] + chance(points.chance?.[i]));
  if (points.rivalChance?.[i]) lines.push(`or ${data.names[points.rival[i]]}${chance(points.rivalChance[i])}`);
  const ends = [];
  const { phases } = points;
  for (let k = phases?.first[i]; k < phases?.first[i + 1]; k++) {
    ends.push(placeOf(phases, k));
    lines.push(`${phases.fraction[k]} mol% ${data.names[phases.name[k]]} (${valuesOf(phases, k, data.parts)})`);
  }
  const shapes = [ring(placeOf(points, i), 5)];
  if (ends.length > 1 && slice.holdsTies) {
    const line = { type: "path", path: `M${ends.join("L")}Z`, line: { color: ACCENT, width: 2.5 } };
    shapes.push(line, ...ends.map((end) => ring(end, 3, ACCENT)));
  }
  return [lines, shapes];
}

function describeRow(row) {
  const headers = row.closest("table").tHead.rows[0].cells;
  return [...row.cells].filter((cell) => cell.textContent).map((cell) => `${headers[cell.cellIndex].textContent}: ${cell.textContent}`);
}

function show(lines, shapes) {
  if (lines.join() === lastRead) return;
  lastRead = lines.join();
  readout.replaceChildren(...lines.map((line) => element("div", line)));
  readout.hidden = !lines.length;
  pointed = shapes;
  Plotly.relayout(plot, { shapes: [...chosen, ...pointed] });
}

// The row of the measurement whose mark is under the pointer.
function rowAt(x, y) {
  const { l, r, t, b } = slice.layout.margin;
  const { width, height, xaxis, yaxis } = plot.layout;
  const across = (width - l - r) / (xaxis.range[1] - xaxis.range[0]);
  const up = (height - t - b) / (yaxis.range[1] - yaxis.range[0]);
  let [best, least] = [undefined, REACH];
  for (const trace of plot.data) {
    trace.customdata?.forEach((id, k) => {
      const away = Math.hypot((trace.x[k] - x) * across, (trace.y[k] - y) * up);
      if (away < least) [best, least] = [id, away];
    });
  }
  return rows.get(best);
}

function read({ xvals: [across], yvals: [up], event }) {
  const [row, i] = [rowAt(across, up), nearestPoint(across, up)];
  show(...(row ? [describeRow(row), []] : i < 0 ? [[], []] : describe(i)));
  const stage = $("#stage").getBoundingClientRect();
  const [x, y] = [event.clientX - stage.left, event.clientY - stage.top];
  readout.style.left = `${Math.max(0, x < stage.width / 2 ? x + 18 : x - 18 - readout.offsetWidth)}px`;
  readout.style.top = `${Math.max(0, y - 18 - readout.offsetHeight)}px`;
  return row;
}

// Ring a measurement's marks, on the slice that has them.
async function choose(row) {
  const id = Number(row.dataset.id);
  $("tr[aria-current]")?.removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  const home = data.slices.findIndex(({ traces }) => traces.some((trace) => trace.customdata?.includes(id)));
  chosen = (data.slices[home]?.traces ?? []).flatMap(({ customdata = [], x, y }) =>
    customdata.flatMap((own, k) => (own === id ? [ring([x[k], y[k]], 11)] : [])),
  );
  if (slider && home >= 0) slider.value = home;
  await draw();
}

$("#explorer").hidden = false;
await draw(false);
plot.on("plotly_hover", read);
plot.on("plotly_click", (event) => {
  const row = read(event);
  if (!row) return;
  choose(row);
  const box = row.closest(".scroll");
  box.scrollTop += row.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
});
plot.on("plotly_relayout", (change) => {
  if (Object.keys(change).some((name) => name.startsWith("xaxis"))) Plotly.relayout(plot, { annotations: annotations() });
});
plot.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && show([], []));
for (const box of all("input[name=layer]")) box.addEventListener("change", () => draw());
slider?.addEventListener("input", () => {
  chosen = [];
  show([], []);
  draw();
});
for (const row of rows.values()) {
  const go = () => choose(row).then(() => plot.scrollIntoView({ block: "center" }));
  row.addEventListener("click", go);
  row.addEventListener("keydown", ({ key }) => key === "Enter" && go());
}
addEventListener("resize", () => {
  const width = $("#stage").clientWidth;
  if (width && width !== plot.layout.width) draw(false);
});
$("#mass")?.addEventListener("input", ({ target }) => {
  const mass = target.valueAsNumber;
  const decimals = Math.min(mass < 1 ? 4 - Math.floor(Math.log10(mass)) : 4, 10);
  for (const cell of all("td[data-share]")) cell.textContent = mass > 0 ? (mass * cell.dataset.share).toFixed(decimals) : "";
});
document.body.dataset.ready = "";
