// Contexts, markers, queries and gaps, as bars on canvases.
/* global colour, element, firstIndex, grouped, quantity, timePhrase */
/* exported Lane, GAP_COLOUR, barsOf, visibleBars */

const GAP_COLOUR = "#e5484d";
const LANE_HEIGHT = 18;
/** Bars narrower than this many pixels are drawn together. */
const SLIVER = 2;
const KIND_LABELS = { gap: "Gaps", context: "Contexts", marker: "Markers", point: "Points", query: "Queries" };

/**
 * @typedef {object} Bar One slice, or several that were merged.
 * @property {number} start
 * @property {number} end
 * @property {string} name The first slice's.
 * @property {number} count
 * @property {number} busy
 * @property {boolean} isMixed
 */

/**
 * @param {Source} source
 * @param {StoredLane} lane
 * @returns {Bar[]}
 */
function barsOf(source, lane) {
  let end = 0;
  return lane.bars.map(([pause, length, name, count = 1, busy = length, isMixed = 0]) => {
    end += pause + length;
    return { start: end - length, end, name: source.names[name], count, busy, isMixed: Boolean(isMixed) };
  });
}

/**
 * @param {Bar[]} bars
 * @param {{from: number, to: number}} view
 */
function visibleBars(bars, view) {
  return bars.slice(firstIndex(bars.length, (i) => bars[i].end >= view.from),
    firstIndex(bars.length, (i) => bars[i].start > view.to));
}

/** Names that differ only in their numbers, as those of frames do, share a colour. @type {Map<string, string>} */
const nameColours = new Map();

class Lane {
  /**
   * @param {Source} source
   * @param {StoredLane} stored
   * @param {boolean} isFirstOfKind
   */
  constructor(source, stored, isFirstOfKind) {
    this.kind = stored.kind;
    this.bars = barsOf(source, stored);
    let label = isFirstOfKind ? KIND_LABELS[this.kind] : "";
    if (this.kind === "context") label = stored.isOverflow ? "other ctx" : `ctx ${this.bars[0].name}`;
    this.canvas = element("canvas", "");
    this.element = element("div", `lane ${this.kind}`, element("span", "", label), this.canvas);
  }

  /** @param {Bar} bar */
  colourOf(bar) {
    if (this.kind === "gap") return GAP_COLOUR;
    if (this.kind === "context" && !bar.name.startsWith("0x")) return "#8b93a3";
    const key = this.kind === "context" ? bar.name : bar.name.replace(/\d+/g, "");
    if (!nameColours.has(key)) nameColours.set(key, colour(nameColours.size));
    return nameColours.get(key) || "";
  }

  /** @param {View} view */
  draw(view) {
    const { canvas } = this;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    canvas.width = Math.round(view.pixels * devicePixelRatio);
    canvas.height = Math.round(LANE_HEIGHT * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    /** @type {{bar: Bar, share: number}[]} */
    const slivers = [];
    for (const bar of visibleBars(this.bars, view)) {
      const left = Math.max(view.x(bar.start), 0);
      const width = Math.min(view.x(bar.end), view.pixels) - left;
      const share = bar.busy ? bar.busy / (bar.end - bar.start) : 1;
      if (width >= SLIVER) {
        this.paint(pen, bar, left, width > 4 ? width - 1 : width, share);
        continue;
      }
      const slot = Math.floor(Math.min(left + width / 2, view.pixels - 1) / SLIVER);
      slivers[slot] = slivers[slot] || { bar, share: 0 };
      // Contexts are shaded by their share of the time. Anything else must show, however short.
      slivers[slot].share += this.kind === "context" ? share * width / SLIVER : 1;
    }
    slivers.forEach(({ bar, share }, slot) => this.paint(pen, bar, slot * SLIVER, SLIVER, share));
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Bar} bar
   * @param {number} left
   * @param {number} width
   * @param {number} share
   */
  paint(pen, bar, left, width, share) {
    pen.save();
    pen.beginPath();
    pen.rect(left, 1, width, LANE_HEIGHT - 2);
    pen.globalAlpha = Math.min(0.15 + 0.85 * share, 1);
    pen.fillStyle = this.colourOf(bar);
    pen.fill();
    if (width > 24 && bar.count === 1) {
      pen.clip();
      pen.fillStyle = "#fff";
      pen.fillText(bar.name, left + 4, LANE_HEIGHT / 2 + 1);
    }
    pen.restore();
  }

  /**
   * What lies at a time or within a few pixels of it, or "".
   * @param {number} time
   * @param {View} view
   */
  describe(time, view) {
    const distance = (/** @type {Bar} */ bar) => Math.max(bar.start - time, time - bar.end);
    const reach = 3 * view.nsPerPixel;
    const [bar] = visibleBars(this.bars, { from: time - reach, to: time + reach })
      .sort((a, b) => distance(a) - distance(b));
    if (!bar) return "";
    const at = timePhrase(bar.start, Math.min(view.nsPerPixel, (bar.end - bar.start) / 10 || Infinity));
    const length = quantity(bar.end - bar.start, "ns");
    if (bar.count === 1) return `${bar.name}\n${this.kind === "point" ? "at" : `${length} from`} ${at}`;
    return `${bar.name}${bar.isMixed ? " and others" : ""}\n${grouped(bar.count)} merged in ${length} from ${at}`;
  }
}
