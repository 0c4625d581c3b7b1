// One counter's chart. dygraphs is given only numbers, since it takes labels and legends for HTML.
/* global Dygraph, GAP_COLOUR, GUTTER, columnsOf, element, firstIndex, quantity, rungOf, ticks, visibleBars */
/* exported Chart */

/**
 * @typedef {object} Subject A counter that can be charted.
 * @property {string} name
 * @property {Counter} counter
 * @property {Series} series
 * @property {Bar[]} gaps
 * @property {string} colour
 */

// Its legend would also set a style attribute, which the page's policy forbids.
Dygraph.PLUGINS = [Dygraph.Plugins.Axes, Dygraph.Plugins.Grid];

class Chart {
  /**
   * @param {Subject} subject
   * @param {() => void} close
   */
  constructor(subject, close) {
    const button = element("button", "", "×");
    button.setAttribute("aria-label", `Remove ${subject.name}`);
    button.addEventListener("click", close);
    this.subject = subject;
    this.readout = element("output", "");
    this.plot = element("div", "plot");
    this.element = element("div", "chart", element("div", "title", element("h3", "", subject.name),
      element("span", "muted", subject.counter.description), this.readout, button), this.plot);
    /** @type {Column[]} */
    this.columns = [];
    /** @type {Dygraph | undefined} */
    this.graph = undefined;
  }

  /** The range of the vertical axis, and its labels. */
  axis() {
    const { unit, isCount } = this.subject.counter;
    const bottom = Math.min(0, ...this.columns.map((column) => column.low));
    const peak = Math.max(0, ...this.columns.map((column) => column.high));
    const top = Math.max(peak || 1, unit === "percent" && peak > 25 ? 100 : 0);
    const { scale } = rungOf(top, unit);
    const marks = ticks(bottom / scale, top / scale, 3.9).values
      .map((value) => ({ v: value * scale, label: value ? quantity(value * scale, unit, isCount) : "0" }));
    return { valueRange: [bottom, top], ticker: () => marks };
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {View} view
   */
  shadeGaps(pen, view) {
    pen.save();
    pen.fillStyle = GAP_COLOUR;
    pen.globalAlpha = 0.18;
    for (const gap of visibleBars(this.subject.gaps, view)) {
      const left = Math.max(view.x(gap.start), 0);
      pen.fillRect(GUTTER + left, 0, Math.max(Math.min(view.x(gap.end), view.pixels) - left, 1), pen.canvas.height);
    }
    pen.restore();
  }

  /** @param {View} view */
  draw(view) {
    this.columns = columnsOf(this.subject.series, view);
    const rows = this.columns.flatMap(({ start, end, known, low, value, high }) => {
      const cell = known ? [low, value, high] : [NaN, NaN, NaN];
      return [[Math.max(start, view.from), cell], [Math.min(end, view.to), cell]];
    });
    const file = rows.length ? rows : [[view.from, [NaN, NaN, NaN]]];
    const options = {
      dateWindow: [view.from, view.to],
      axes: {
        x: { drawAxis: false, ticker: () => view.ticks().values.map((v) => ({ v, label: "" })) },
        y: { axisLabelWidth: GUTTER - 6, ...this.axis() },
      },
      underlayCallback: (/** @type {CanvasRenderingContext2D} */ pen) => this.shadeGaps(pen, view),
    };
    if (this.graph) {
      this.graph.updateOptions({ ...options, file });
      return;
    }
    this.graph = new Dygraph(this.plot, file, {
      ...options,
      labels: ["time", "value"],
      colors: [this.subject.colour],
      customBars: true,
      fillAlpha: 0.25,
      strokeWidth: 1.2,
      axisLineColor: "transparent",
      gridLineColor: "#8888",
      axisTickSize: 3,
      rightGap: 0,
      yRangePad: 5,
      highlightCircleSize: 0,
      interactionModel: {},
    });
  }

  /** @param {number} time NaN when the pointer has left. */
  read(time) {
    const { unit, isCount } = this.subject.counter;
    const spell = (/** @type {number} */ value) => quantity(value, unit, isCount);
    const column = this.columns[firstIndex(this.columns.length, (i) => this.columns[i].end > time)];
    if (!column || column.start > time) {
      this.readout.replaceChildren();
      return;
    }
    const range = column.low < column.high ? ` (${spell(column.low)} to ${spell(column.high)})` : "";
    this.readout.replaceChildren(element("b", "", (range && column.rows > 1 ? "≈ " : "") + spell(column.value)), range);
  }

  destroy() {
    if (this.graph) this.graph.destroy();
    this.element.remove();
  }
}
