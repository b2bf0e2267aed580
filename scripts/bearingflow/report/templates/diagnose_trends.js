// The plots of one bearing over time: its status, its trends and the waterfall, each with the events.

const AXIS_COLOURS = [TRACE_COLOUR, "#e07b1a", "#22a07a", "#b06ad1", "#8a929b", "#c9a400"];
const AXIS_DASHES = ["solid", "dash", "dot", "dashdot"];
const STATUS_COLOURS = { unknown: "#8a929b", ok: "#2f9e5f", watch: "#dba117", alarm: "#dc3d43" };
const SPECTRUM_TITLES = { envelope: "Envelope spectrum", velocity: "Velocity spectrum", spectrum: "Full spectrum" };
const MAX_MARKED_POINTS = 200;
const MAX_WATERFALL_SPECTRA = 16;
const WATERFALL_PEAK_HEIGHT = 3; // of the largest peak, in spacings between spectra
const WATERFALL_MIN_FRACTION = 0.03; // of the largest peak; a velocity waterfall ends soon after the last such point
const WATERFALL_MIN_ORDER = 10;
const LEADING_TREND_COUNT = 2; // the trends above the waterfall
const CHARACTER_PIXELS = 7;
const MAX_LABEL_NAMES = 2;

const parseTime = time => Date.parse(time.length > 10 ? `${time}Z` : time);

// Split `rows` into groups of one operating condition and about one speed, and return them by title.
function groupByOperatingPoint(rows, { columns: { rpm, condition }, speedTolerance }) {
  const groups = [];
  for (const row of rows.filter(other => rpm[other] || condition[other]).sort((a, b) => rpm[a] - rpm[b])) {
    const group = groups.findLast(([first]) => condition[first] === condition[row] && rpm[row] <= rpm[first] * (1 + speedTolerance));
    if (group) group.push(row);
    else groups.push([row]);
  }
  const formatTitle = group => [rpm[group[0]] && `${Math.round(rpm[group[group.length >> 1]])} rpm`, condition[group[0]]].filter(Boolean).join(", ");
  return Object.fromEntries(groups.map(group => [formatTitle(group), new Set(group)]));
}

// Return the layout that all plots over time share: the time axis, and a labelled line at each of `allEvents`.
function buildTimeLayout(times, allEvents, plotWidth) {
  // An event far outside the recordings' period would compress the trend, so it is only listed.
  const [start, end] = [times[0], times.at(-1)].map(parseTime);
  const events = allEvents.filter(([time]) => Math.abs(parseTime(time) - (start + end) / 2) <= end - start);
  const timestamps = [start, end, ...events.map(([time]) => parseTime(time))];
  const [first, last] = [Math.min(...timestamps), Math.max(...timestamps)];
  const range = [first - 0.03 * (last - first), last + 0.03 * (last - first)];
  return {
    xaxis: { type: "date", range: range.map(timestamp => new Date(timestamp).toISOString().slice(0, -1)) },
    shapes: events.map(([time]) => ({ ...createVerticalLine(time, BASELINE_COLOUR, "dash", 1.5), name: "event" })),
    annotations: buildEventLabels(events, range[0], (plotWidth - MARGIN.l - MARGIN.r) / (range[1] - range[0])),
  };
}

// Return labels above the plot, each ending at its event and also naming the earlier `events` that it spans.
function buildEventLabels(events, startMs, pixelsPerMs) {
  const formatNames = names => [...names.slice(MAX_LABEL_NAMES).length ? ["…"] : [], ...names.slice(0, MAX_LABEL_NAMES).toReversed()].join(", ");
  const getWidth = names => CHARACTER_PIXELS * (formatNames(names).length + 1);
  const labels = [];
  for (const [time, name] of events.toReversed()) {
    const [label, pixels] = [labels.at(-1), (parseTime(time) - startMs) * pixelsPerMs];
    if (!label || label.pixels - pixels >= getWidth(label.names)) labels.push({ time, pixels, names: [name] });
    else if (!label.names.includes(name)) label.names.push(name);
  }
  return labels.map(({ time, pixels, names }) => ({
    x: time, xanchor: "right", xshift: Math.max(4, getWidth(names) - pixels - MARGIN.l), yref: "paper", y: 1, yanchor: "bottom", text: escapeHtml(formatNames(names)), showarrow: false,
  }));
}

function drawStatus(plot, rows, bearing, { columns: { time, status } }) {
  const visits = [...new Map(rows.map(row => [time[row], status[row]]))].filter(([, value]) => value);
  const { xaxis, ...eventLayout } = buildTimeLayout(rows.map(row => time[row]), bearing.events, plot.clientWidth);
  return drawPlot(plot, [{
    x: visits.map(([value]) => value), y: visits.map(([, value]) => formatStatus(value)), mode: "markers", hoverinfo: "x+y",
    marker: { color: visits.map(([, value]) => STATUS_COLOURS[value]), symbol: "square", size: 9 },
  }], {
    height: 150, margin: { ...MARGIN, l: 70 }, xaxis, ...eventLayout,
    yaxis: { type: "category", categoryarray: Object.keys(STATUS_COLOURS).map(formatStatus), range: [-0.5, 3.5], dtick: 1 },
  });
}

// Return [column, title, note, thresholds] for each trend of `bearing`. A threshold is [value, label, status].
function listMeasures(bearing, hasSeveralSpeeds, data) {
  const unit = bearing.unit ?? "in raw units";
  const labelLimits = (limits, labels, statuses) => limits.map((limit, index) => [limit, labels[index], statuses[index]]);
  const faultLocations = Object.keys(data.faultLocations).filter(faultLocation => faultLocation === bearing.fault || !(bearing.fault in data.faultLocations));
  const limitNote = hasSeveralSpeeds && bearing.highLimits.length ? "; limits at the latest speed" : "";
  return [
    ["rise", "Rise over the baseline", "dB, in the band that rose most", labelLimits(data.riseLimits, ["watch", "alarm"], ["watch", "alarm"])],
    ["velocity", "Velocity", "mm/s RMS", labelLimits(bearing.limits, ["B", "C", "D"], ["ok", "watch", "alarm"])],
    ["high", "High frequencies", `RMS above 1 kHz, ${unit}${limitNote}`, labelLimits(bearing.highLimits, ["watch", "alarm", "danger"], ["watch", "alarm", "alarm"])],
    ...faultLocations.map(faultLocation => [faultLocation, `${data.faultLocations[faultLocation]} lines`, `amplitude, ${unit}`, []]),
    ["kurtosis", "Kurtosis", "3 without impacts", []],
    ["crest", "Crest factor", "peak over RMS", []],
    ...(hasSeveralSpeeds ? [["rpm", "Shaft speed", "rpm", []]] : []),
  ];
}

function drawTrend(plot, column, thresholds, series, timeLayout, { columns }) {
  const traces = series.map(({ name, colour, dash, rows }) => ({
    x: rows.map(row => columns.time[row]), y: rows.map(row => columns[column][row]), customdata: rows,
    text: rows.map(row => escapeHtml([name, columns.rpm[row] && `${Math.round(columns.rpm[row])} rpm`].filter(Boolean).join(", "))),
    mode: rows.length > MAX_MARKED_POINTS ? "lines" : "lines+markers", marker: { size: 5 }, line: { color: colour, dash, width: 1.5 },
    hovertemplate: "%{x|%-d %b %Y, %H:%M}<br>%{y}<br>%{text}<extra></extra>",
  }));
  // Only the next threshold above the data is drawn, as a distant one would flatten the trend.
  const maximum = traces.flatMap(trace => trace.y).reduce((a, b) => Math.max(a, b), 0);
  const visibleThresholds = thresholds.filter((_, index) => !index || thresholds[index - 1][0] <= maximum);
  return drawPlot(plot, traces, {
    xaxis: structuredClone(timeLayout.xaxis), yaxis: { rangemode: "tozero" }, hovermode: "closest",
    shapes: [...timeLayout.shapes, ...visibleThresholds.map(([value, , status]) => (
      { type: "line", xref: "paper", x0: 0, x1: 1, y0: value, y1: value, layer: "below", line: { color: STATUS_COLOURS[status], dash: "dot", width: 1.5 } }))],
    annotations: [...timeLayout.annotations, ...visibleThresholds.map(([value, text], rank) => (
      { xref: "paper", x: 0, xshift: rank * (text.length > 1 ? 44 : 16), y: value, xanchor: "left", yanchor: "bottom", text, showarrow: false }))],
  });
}

// Draw the spectra `name` of `rows` on one amplitude scale, the oldest in front, and mark the harmonics of the location `fault`.
function drawWaterfall({ plot, note }, name, rows, fault, data) {
  const available = rows.filter(row => data.plots[row]?.curves[name]);
  const latest = data.plots[available.at(-1)];
  const comparable = available.filter(row => getAmplitudeFactor(name, data.plots[row], latest, data));
  const count = Math.min(comparable.length, MAX_WATERFALL_SPECTRA);
  const selected = Array.from({ length: count }, (_, index) => comparable[Math.round(index * (comparable.length - 1) / (count - 1 || 1))]);
  const usesOrders = name !== "spectrum" && selected.every(row => data.plots[row].shaftHz);
  const spectra = selected.map(row => {
    const entry = data.plots[row];
    const { x, y } = decodeCurve(entry.curves[name], data.curveBytes);
    return { row, x: usesOrders ? x.map(hz => hz / entry.shaftHz) : x, y: y.map(value => value * getAmplitudeFactor(name, entry, latest, data)) };
  });
  const maximum = Math.max(0, ...spectra.map(({ y }) => Math.max(...y)));
  const [suffix, unit] = [usesOrders ? "×" : " Hz", { envelope: "modulation depth", velocity: "mm/s" }[name] ?? latest?.unit ?? "units"];
  const times = selected.map(row => data.columns.time[row]);
  const isHourly = new Set(times.map(time => time.slice(0, 10))).size < count;
  const labels = times.map(time => formatTime(isHourly ? time : time.slice(0, 10)));
  const findLastPeak = ({ x, y }) => x[y.findLastIndex(value => value >= WATERFALL_MIN_FRACTION * maximum)] ?? 0;
  const fullEnd = Math.max(0, ...spectra.map(({ x }) => x.at(-1)));
  const end = name === "velocity" && usesOrders ? Math.min(fullEnd, Math.max(WATERFALL_MIN_ORDER, 1.2 * Math.max(...spectra.map(findLastPeak)))) : fullEnd;
  const faultOrder = usesOrders && latest?.lines[fault]?.[0];
  const markers = Array.from({ length: faultOrder ? Math.min(MAX_FAULT_HARMONICS, Math.floor(end / faultOrder)) : 0 }, (_, index) => (
    { ...createVerticalLine((index + 1) * faultOrder, `${MARKER_COLOURS[fault]}40`, "solid", 5), name: "fault" }));
  note.textContent = `${count} of ${rows.length} recordings; largest peak: ${formatSignificant(maximum)} (${unit})${markers.length ? `; bands: ${data.faultLocations[fault]}` : ""}`;
  const traces = spectra.map(({ row, x, y }, index) => ({
    x, y: y.map(value => index + WATERFALL_PEAK_HEIGHT * value / (maximum || 1)), customdata: x.map(() => row), text: y.map(value => formatSignificant(value)),
    mode: "lines", line: { color: STATUS_COLOURS[data.columns.status[row]] ?? TRACE_COLOUR, width: 1.1, simplify: false },
    hovertemplate: `${labels[index]}<br>%{x:.4~g}${suffix} · %{text} ${unit}<extra></extra>`,
  }));
  return drawPlot(plot, traces.toReversed(), {
    height: 150 + 18 * count, hovermode: "closest", shapes: markers, xaxis: { range: [0, end], ticksuffix: suffix, exponentformat: "none" },
    yaxis: { tickvals: [...labels.keys()], ticktext: labels, range: [-0.3, count - 0.9 + WATERFALL_PEAK_HEIGHT], automargin: true, showgrid: false },
  });
}

async function addWaterfall(figure, series, bearing, data) {
  const { axis } = data.columns;
  const selection = {
    series: String(Math.max(0, series.findIndex(({ name }) => name === axis[bearing.latestRows[0]]))),
    spectrum: !bearing.fault && ["C", "D"].includes(data.columns.zone[bearing.latestRows[0]]) ? "velocity" : "envelope",
  };
  const redraw = () => drawWaterfall(figure, selection.spectrum, series[selection.series].rows, bearing.fault, data);
  const addSelect = (label, key, options) => figure.toolbar.append(Object.assign(createSelect(label, options, selection[key], value => {
    selection[key] = value;
    redraw();
  }), { className: "printed" }));
  const titles = Object.entries(SPECTRUM_TITLES).filter(([name]) => series.some(({ rows }) => rows.some(row => data.plots[row]?.curves[name])));
  if (!titles.some(([name]) => name === selection.spectrum)) selection.spectrum = titles[0][0];
  addSelect("Spectrum", "spectrum", Object.fromEntries(titles));
  if (series.length > 1) addSelect("Axis", "series", { ...series.map(({ name }) => name || "no axis") });
  await redraw();
}

async function drawHistory(parent, bearing, data) {
  const { columns } = data;
  const rows = bearing.rows.filter(row => columns.time[row]);
  const times = rows.map(row => columns.time[row]);
  if (times[0] === times.at(-1)) return parent.replaceWith(createElement("p", { className: "note" }, "A trend needs two recordings with a time."));
  const allSeries = [...Map.groupBy(rows, row => columns.axis[row])].map(([name, axisRows], index) => ({
    name, rows: axisRows, colour: AXIS_COLOURS[index % AXIS_COLOURS.length], dash: AXIS_DASHES[Math.floor(index / AXIS_COLOURS.length) % AXIS_DASHES.length],
  }));
  const operatingPoints = groupByOperatingPoint(rows, data);
  const hasSeveralPoints = Object.keys(operatingPoints).length > 1;
  const measures = listMeasures(bearing, hasSeveralPoints, data).filter(([column]) => rows.some(row => Number.isFinite(columns[column]?.[row])));

  // All the figures are laid out first, so that each plot is drawn at its final width.
  const statusPlot = addFigure(parent, bearing.name, "Status", "after each recording", true).plot;
  const toolbar = parent.appendChild(createElement("div", { className: "toolbar", hidden: !hasSeveralPoints }));
  const figures = measures.map(([, title, note]) => addFigure(parent, bearing.name, title, note));
  const hasWaterfall = allSeries.some(series => series.rows.filter(row => data.plots[row]?.curves.spectrum).length > 1);
  const waterfall = hasWaterfall && addFigure(parent, bearing.name, "Waterfall, coloured by status", "", true);
  if (waterfall) figures[LEADING_TREND_COUNT]?.plot.parentNode.before(waterfall.plot.parentNode);
  // The legend is outside the plot, which therefore keeps its height on a phone.
  for (const figure of allSeries.length > 1 ? figures : []) {
    figure.toolbar.classList.add("legend");
    figure.toolbar.append(...allSeries.map(({ name, colour, dash }) => (
      createElement("span", { className: "dot", style: `--accent: ${colour}` }, name || "no axis", dash !== "solid" && ` (${dash})`))));
  }
  const drawTrends = title => Promise.all(measures.map(([column, , , thresholds], index) => {
    const series = allSeries.map(entry => ({ ...entry, rows: entry.rows.filter(row => operatingPoints[title]?.has(row) ?? true) }));
    const { plot } = figures[index];
    return drawTrend(plot, column, thresholds, series, buildTimeLayout(times, bearing.events, plot.clientWidth), data);
  }));
  const options = Object.fromEntries(["all speeds and conditions", ...Object.keys(operatingPoints)].map(title => [title, title]));
  toolbar.append(createElement("label", {}, "Trends at ", createSelect("Trends at", options, "", drawTrends)));
  await Promise.all([drawStatus(statusPlot, rows, bearing, data), drawTrends(), waterfall && addWaterfall(waterfall, allSeries, bearing, data)]);
  for (const { plot } of [...figures, waterfall].filter(Boolean)) {
    plot.on("plotly_click", event => (location.hash = `#/recording-${event.points[0].customdata}`));
  }
}
