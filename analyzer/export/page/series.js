// One counter over time, and its reduction to what a chart's pixels can show.
/* global firstIndex */
/* exported seriesOf, columnsOf */

/**
 * @typedef {object} Series
 * @property {number} length
 * @property {(row: number) => number} edge
 * @property {(row: number) => number} value
 * @property {(row: number) => number} low
 * @property {(row: number) => number} high
 */

/**
 * @typedef {object} Column Neighbouring rows that share a pixel.
 * @property {number} start
 * @property {number} end
 * @property {number} rows
 * @property {number} known How much of its time has a value.
 * @property {number} value Weighted by time, and so only near the true ratio if there are several rows.
 * @property {number} low
 * @property {number} high
 */

/** @param {string} base64 */
function decode(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes.buffer;
}

/**
 * A series for each counter that has one.
 * @param {Source} source
 * @returns {Series[]}
 */
function seriesOf(source) {
  return source.plots.flatMap(({ width, step = 0, ...stored }) => {
    const values = new Float32Array(decode(stored.values));
    const lows = stored.lows ? new Float32Array(decode(stored.lows)) : values;
    const highs = stored.highs ? new Float32Array(decode(stored.highs)) : values;
    const edges = new Float64Array(decode(stored.edges || ""));
    return Array.from({ length: width }, (_, column) => /** @type {Series} */ ({
      length: values.length / width,
      edge: (row) => (step ? Math.min(source.from + row * step, source.to) : edges[row]),
      value: (row) => values[row * width + column],
      low: (row) => lows[row * width + column],
      high: (row) => highs[row * width + column],
    }));
  });
}

/**
 * @param {Series} series
 * @param {View} view
 */
function columnsOf(series, view) {
  /** @type {Column[]} */
  const columns = [];
  const first = firstIndex(series.length, (row) => series.edge(row + 1) > view.from);
  for (let row = first; row < series.length && series.edge(row) < view.to; row++) {
    const [start, end, value] = [series.edge(row), series.edge(row + 1), series.value(row)];
    if (!columns.length || end - columns[columns.length - 1].start > 2 * view.nsPerPixel) {
      columns.push({ start, end, rows: 0, known: 0, value: NaN, low: Infinity, high: -Infinity });
    }
    const column = columns[columns.length - 1];
    column.end = end;
    column.rows++;
    if (!Number.isFinite(value)) continue;
    column.value = column.known ? column.value + (value - column.value) * (end - start) / (column.known + end - start)
      : value;
    column.known += end - start;
    column.low = Math.min(column.low, series.low(row), value);
    column.high = Math.max(column.high, series.high(row), value);
  }
  return columns;
}
