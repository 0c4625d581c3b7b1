// Fills in the page.
/* global Timeline, barsOf, byId, colour, element, grouped, quantity, seriesOf */

/** @param {Recording} recording */
function showFacts({ file, program, damage, sources, verdict }) {
  /** @type {[string, (source: Source) => string][]} */
  const facts = [
    ["Program", () => program],
    ["Device", ({ device, eus, isSimulated }) =>
      device + (eus ? `, ${eus} EUs` : "") + (isSimulated ? " (simulated)" : "")],
    ["Metric set", (source) => source.set],
    ["Period", (source) => (source.period ? quantity(source.period, "ns") : "")],
    ["Duration", () => quantity(Math.max(...sources.map(({ from, to }) => to - from)), "ns")],
    ["Coverage", (source) => source.coverage],
  ];
  document.title = `${file} – oatrace`;
  byId("file").textContent = file;
  for (const [name, read] of facts) {
    const text = [...new Set(sources.map(read))].filter(Boolean).join(" · ")
      || (name === "Device" ? verdict.device : "");
    const style = name === "Coverage" && text !== "100%" ? "warning" : "";
    if (text) byId("facts").append(element("div", "", element("dt", "", name), element("dd", style, text)));
  }
  byId("damage").hidden = !damage;
  byId("damage").textContent = `The recording is not whole, and this is what survives: ${damage}`;
}

/** @param {Verdict} verdict */
function showVerdict({ isKnown, subject, name, sentence, evidence, lacking, command }) {
  byId("verdict").classList.toggle("known", isKnown);
  byId("verdict-name").textContent = name;
  byId("verdict-sentence").textContent = sentence + (subject && ` This is about ${subject}.`);
  byId("evidence").append(...evidence.map((line) => element("li", "", line)));
  if (lacking) byId("evidence").append(element("li", "", `Not recorded: ${lacking}`));
  if (command) byId("evidence").append(element("li", "", "To know more: ", element("code", "", command)));
}

/** @param {HotSpot} spot */
function reasonsCell(spot) {
  const reasons = Object.entries(spot).filter(([name]) => name.endsWith("_count"))
    .map(([name, count], index) => ({ name: name.replace("_count", ""), share: 100 * Number(count) / spot.sum, index }))
    .filter(({ share }) => share > 0)
    .sort((a, b) => b.share - a.share);
  const pieces = reasons.map(({ name, share, index }) => {
    const piece = element("span", "");
    piece.style.background = colour(index);
    piece.style.width = `${share}%`;
    piece.title = `${name} ${share.toFixed(0)}%`;
    return piece;
  });
  const largest = pieces.slice(0, 2).map((piece) => piece.title).join(", ");
  return element("td", "muted", element("span", "reasons", ...pieces), largest);
}

/** @param {Stalls} stalls */
function showStalls({ samples, addresses, drops, hotSpots }) {
  byId("stalls").hidden = false;
  byId("stall-count").textContent =
    `The top ${hotSpots.length} of ${grouped(addresses)} addresses, in ${grouped(samples)} samples`
    + (drops ? `. Some are missing: records were lost (${grouped(drops)}×)` : "");
  byId("hot-spots").append(...hotSpots.map((spot) => element("tr", "",
    element("td", "", element("code", "", spot.offset)),
    element("td", "number", grouped(spot.sum)),
    element("td", "number", quantity(spot.share || 0, "percent")),
    reasonsCell(spot),
    element("td", "muted", spot.shader),
    element("td", "", element("code", "", spot.instruction)))));
}

/**
 * @param {Source} source
 * @param {Counter} counter
 * @param {Node | string} name
 */
function counterRow(source, { total, unit, isCount, description }, name) {
  const average = isCount ? Number(total) * 1e9 / source.covered : Number(total);
  return element("tr", "",
    element("td", "", name),
    element("td", "number", total ? grouped(total.includes(".") ? Number(total).toFixed(3) : total) : "unknown"),
    element("td", "muted", unit),
    element("td", "number", total ? quantity(average, unit, isCount) : ""),
    element("td", "muted", description));
}

/**
 * Makes a click on a counter's row add its chart, or remove it.
 * @param {HTMLElement} row
 * @param {Subject} subject
 * @param {Timeline} timeline
 * @param {boolean} isFeatured
 */
function linkToChart(row, subject, timeline, isFeatured) {
  /** @returns {Chart | undefined} */
  const toggle = () => {
    const chart = timeline.toggle(subject, toggle);
    row.classList.toggle("charted", Boolean(chart));
    return chart;
  };
  row.classList.add("chartable");
  row.addEventListener("click", () => {
    const chart = toggle();
    if (chart) chart.element.scrollIntoView({ block: "center" });
  });
  if (isFeatured) toggle();
}

/**
 * @param {Source[]} sources
 * @param {Timeline} timeline
 */
function showCounters(sources, timeline) {
  const rows = sources.flatMap((source, number) => {
    const series = seriesOf(source);
    const gaps = source.lanes.filter((lane) => lane.kind === "gap").flatMap((lane) => barsOf(source, lane));
    return source.counters.map((counter, i) => {
      const name = counter.symbol + (source.label && ` (${source.label})`);
      const row = counterRow(source, counter, series[i] ? element("button", "", name) : name);
      const subject = { name, counter, series: series[i], gaps, colour: colour(number + i) };
      if (series[i]) linkToChart(row, subject, timeline, i < source.featured);
      return { row, text: `${name} ${counter.description}`.toLowerCase() };
    });
  });
  const filter = /** @type {HTMLInputElement} */ (byId("filter"));
  for (const { row } of rows) byId("counters").append(row);
  filter.addEventListener("input", () => {
    for (const { row, text } of rows) row.hidden = !text.includes(filter.value.trim().toLowerCase());
  });
}

/** @param {Source} source */
function thinningsOf({ plots, counters, unlisted, lanes, hasCutTexts }) {
  const lines = plots.flatMap(({ step, width }, index) => {
    const which = plots.length === 1 ? "charts" : `${index ? "other" : "first"} ${width} charts`;
    return step ? [`The ${which} have steps of ${quantity(step, "ns")}, each with its lowest and highest sample.`] : [];
  });
  const uncharted = counters.length - plots.reduce((sum, plot) => sum + plot.width, 0);
  const merged = lanes.flatMap((lane) => lane.bars).reduce((sum, bar) => sum + (bar[3] || 0), 0);
  if (uncharted > 0) lines.push(`${grouped(uncharted)} counters have a total but no chart.`);
  if (unlisted) lines.push(`${grouped(unlisted)} counters are left out.`);
  if (merged) lines.push(`${grouped(merged)} short or crowded slices of the lanes are merged with their neighbours.`);
  if (hasCutTexts) lines.push("Long names and descriptions are cut, and end in “…”.");
  return lines;
}

/** @param {Recording} recording */
function showThinnings({ sources, unshownSources }) {
  const lines = sources.flatMap((source) =>
    thinningsOf(source).map((line) => (source.label && `${source.label}: `) + line));
  if (unshownSources) lines.push(`${unshownSources} streams are left out; choose with --device, --unit or --pass.`);
  byId("thinned").hidden = !lines.length;
  byId("thinnings").append(...lines.map((line) => element("li", "", line)));
}

/** @param {Source[]} sources */
function showTimeline(sources) {
  byId("timeline").hidden = byId("counter-card").hidden = false;
  const timeline = new Timeline(sources, ({ from, to }) => {
    const limits = `--from ${Math.floor(from / 1e3)}us --to ${Math.ceil(to / 1e3)}us`;
    byId("closer-look").textContent = `oatrace convert FILE ${limits} -c COUNTER,… -o closer.html`;
  });
  timeline.reset();
  showCounters(sources, timeline);
}

document.addEventListener("DOMContentLoaded", () => {
  /** @type {Recording} */
  const recording = JSON.parse(byId("data").textContent || "");
  showFacts(recording);
  showVerdict(recording.verdict);
  if (recording.stalls) showStalls(recording.stalls);
  showThinnings(recording);
  if (recording.sources.length) showTimeline(recording.sources);
});
