// Has Plotly draw each chart from the record that charts.py wrote beside it.

const DASHES = { solid: "solid", dashed: "dash", dotted: "dot" };
const LINE_HEIGHT = 15;
const MOST_DOTS_ON_A_LINE = 12;

async function loadPlotly() {
  const text = atob(document.getElementById("plotly").textContent);
  const packed = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) packed[k] = text.charCodeAt(k);
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const script = document.createElement("script");
  script.textContent = await new Response(unpacked).text();
  document.head.append(script);
}

/** Plotly reads its labels as HTML, and a user's names must stay text. */
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** A label in lines of at most so many letters, broken after a space or a comma if it has one. */
function wrapped(text, width) {
  const pattern = new RegExp(`.{1,${width}}$|.{0,${width - 1}}[ ,]|.{${width}}`, "gu");
  return (text.match(pattern) ?? []).map(plain);
}

/** A chart of categories lies on its side, and each category is a numbered row. */
function point(chart, x, y) {
  const categories = chart.x.categories;
  if (!categories) return { x, y };
  const row = (name) => categories.indexOf(name);
  return { x: y, y: Array.isArray(x) ? x.map(row) : row(x) };
}

function band(series) {
  const edge = { x: series.x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  return [
    { ...edge, y: series.low },
    { ...edge, y: series.high, fill: "tonexty", fillcolor: `${series.color}26` },
  ];
}

function traces(chart, series) {
  const names = series.notes ?? series.x.map((x) => `${series.name} ${chart.x.title} ${x}`);
  const trace = {
    ...point(chart, series.x, series.y),
    mode: series.x.length > MOST_DOTS_ON_A_LINE ? "lines" : "lines+markers",
    line: { color: series.color, dash: DASHES[series.dashes], width: 2 },
    marker: { color: series.color, size: 5 },
    text: names.map((name, k) => wrapped(`${name.trim()}: ${series.y[k]}`, 36).join("<br>")),
    hoverinfo: "text",
  };
  if (!chart.x.categories) return series.low ? [...band(series), trace] : [trace];

  trace.mode = "markers";
  trace.marker = { color: series.color, size: 9, opacity: 0.75 };
  if (series.low) {
    const above = series.high.map((high, k) => high - series.y[k]);
    const below = series.low.map((low, k) => series.y[k] - low);
    trace.error_x = { array: above, arrayminus: below, color: series.color, width: 0 };
  }
  return [trace];
}

function numberAxis(axis) {
  const layout = { title: { text: plain(axis.title), standoff: 6 }, ticksuffix: axis.unit };
  if (axis.is_log) {
    Object.assign(layout, { type: "log", exponentformat: "power", minorloglabels: "none" });
  }
  if (axis.is_share) Object.assign(layout, { tickformat: ".0%", range: [-0.03, 1.03] });
  if (axis.ticks) layout.tickvals = axis.ticks;
  return { ...layout, automargin: true, fixedrange: true, zerolinecolor: "#aab2ba" };
}

function categoryAxis(labels) {
  return {
    tickvals: labels.map((_, row) => row),
    ticktext: labels.map((lines) => lines.join("<br>")),
    range: [labels.length - 0.4, -0.9],
    automargin: true,
    fixedrange: true,
    zeroline: false,
  };
}

/** Where Plotly puts a number on an axis. */
function onAxis(axis, value) {
  return axis.is_log ? Math.log10(value) : value;
}

/** A mark's name leans towards the middle of the chart, so that the edge never cuts it off. */
function annotation(chart, mark, everything) {
  const isSideways = Boolean(chart.x.categories);
  const [across, up] = isSideways ? [chart.y, chart.x] : [chart.x, chart.y];
  const place = point(chart, mark.x, mark.y);
  const [x, y] = [onAxis(across, place.x), onAxis(up, place.y)];
  const middle = (axis, key) => {
    const values = everything.flatMap((trace) => trace[key]).filter((value) => value !== null);
    return (onAxis(axis, Math.min(...values)) + onAxis(axis, Math.max(...values))) / 2;
  };
  const isRight = x > middle(across, "x");
  const goesUp = isSideways || y > middle(up, "y");
  return {
    ...{ x, y, ax: isRight ? -12 : 12, ay: goesUp ? -12 : 12 },
    text: wrapped(mark.text, 26).join("<br>"),
    xanchor: isRight ? "right" : "left",
    yanchor: goesUp ? "bottom" : "top",
    bgcolor: "#fff8dcdd",
    arrowwidth: 1,
    borderpad: 1,
  };
}

function draw(element) {
  const chart = JSON.parse(element.nextElementSibling.textContent);
  const data = chart.series.flatMap((series) => traces(chart, series));
  const layout = {
    height: 290,
    xaxis: numberAxis(chart.x),
    yaxis: numberAxis(chart.y),
    annotations: chart.marks.map((mark) => annotation(chart, mark, data)),
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: "system-ui, sans-serif", size: 12, color: "#1b1f24" },
    showlegend: false,
    dragmode: false,
  };
  if (chart.x.categories) {
    const labels = chart.x.categories.map((name) => wrapped(name, 20));
    const rowHeight = LINE_HEIGHT * (1 + Math.max(...labels.map((lines) => lines.length)));
    layout.height = 80 + rowHeight * labels.length;
    [layout.xaxis, layout.yaxis] = [layout.yaxis, categoryAxis(labels)];
  }
  if (chart.marks.length) {
    const places = chart.marks.map((mark) => point(chart, mark.x, mark.y));
    const [x, y] = [places.map((place) => place.x), places.map((place) => place.y)];
    const marker = { symbol: "circle-open", size: 14, color: "#1b1f24" };
    data.push({ x, y, mode: "markers", marker, hoverinfo: "skip" });
  }
  if (chart.level) {
    const { y, text } = chart.level;
    const line = { dash: "dot", width: 1.5, color: "#4b5560" };
    const label = { text, textposition: "start" };
    layout.shapes = [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line, label }];
  }
  element.style.height = `${layout.height}px`;
  return window.Plotly.newPlot(element, data, layout, { responsive: true, displayModeBar: false });
}

await loadPlotly();
for (const element of document.querySelectorAll(".chart")) await draw(element);
document.body.dataset.drawn = "";
