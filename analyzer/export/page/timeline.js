// The lanes and charts under one time axis, and the gestures that move it.
/* global Chart, GUTTER, Lane, byId, element, quantity, ticks, timePhrase */
/* exported Timeline */

/** The stretch of time that is on the screen. */
class View {
  /**
   * @param {number} from
   * @param {number} to
   */
  constructor(from, to) {
    this.from = from;
    this.to = to;
    this.pixels = Math.max(byId("ruler").clientWidth, 1);
    this.nsPerPixel = (to - from) / this.pixels;
  }

  /** @param {number} time */
  x(time) {
    return (time - this.from) / this.nsPerPixel;
  }

  /** @param {number} x */
  time(x) {
    return this.from + x * this.nsPerPixel;
  }

  ticks() {
    return ticks(this.from, this.to, Math.max(this.pixels / 90, 2));
  }
}

const SHORTEST_VIEW = 1000;
const SHORTEST_DRAG = 4;

class Timeline {
  /**
   * @param {Source[]} sources
   * @param {(view: View) => void} onChange
   */
  constructor(sources, onChange) {
    this.from = sources[0].from;
    this.to = Math.max(this.from + SHORTEST_VIEW, ...sources.map((source) => source.to));
    this.view = new View(this.from, this.to);
    this.onChange = onChange;
    /** @type {Lane[]} */
    this.lanes = [];
    /** @type {Map<Subject, Chart>} */
    this.charts = new Map();
    /** @type {{x: number, view: View, pans: boolean} | undefined} */
    this.drag = undefined;
    for (const source of sources) this.addLanes(source);
    this.listenToButtons();
    this.listenToPointer();
  }

  /** @param {Source} source */
  addLanes(source) {
    if (source.label) byId("lanes").append(element("h3", "", source.label));
    for (const kind of ["marker", "point", "query", "context", "gap"]) {
      const stored = source.lanes.filter((lane) => lane.kind === kind);
      // A range is placed after those that it holds, and reads best above them.
      if (kind === "marker") stored.reverse();
      const lanes = stored.map((lane, index) => new Lane(source, lane, index === 0));
      this.lanes.push(...lanes);
      byId("lanes").append(...lanes.map((lane) => lane.element));
    }
  }

  /**
   * Adds a chart, or removes it. Gives the new chart.
   * @param {Subject} subject
   * @param {() => void} close
   */
  toggle(subject, close) {
    const old = this.charts.get(subject);
    if (old) {
      old.destroy();
      this.charts.delete(subject);
      return undefined;
    }
    const chart = new Chart(subject, close);
    this.charts.set(subject, chart);
    byId("charts").append(chart.element);
    chart.draw(this.view);
    return chart;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const length = Math.min(Math.max(to - from, SHORTEST_VIEW), this.to - this.from);
    const start = Math.min(Math.max((from + to - length) / 2, this.from), this.to - length);
    const view = this.view = new View(start, start + length);
    const { step, values } = view.ticks();
    byId("ruler").replaceChildren(...values.filter((time) => view.x(time) < view.pixels - 50).map((time) => {
      const label = element("span", "", timePhrase(time, step));
      label.style.left = `${view.x(time)}px`;
      return label;
    }));
    byId("window").textContent = `${timePhrase(view.from, view.nsPerPixel)} to ${timePhrase(view.to, view.nsPerPixel)}`
      + ` (${quantity(length, "ns")})`;
    for (const id of ["zoom-out", "zoom-reset"]) byId(id).toggleAttribute("disabled", length === this.to - this.from);
    for (const track of [...this.lanes, ...this.charts.values()]) track.draw(view);
    this.onChange(view);
  }

  reset() {
    this.show(this.from, this.to);
  }

  /**
   * @param {number} factor Below 1 to zoom in.
   * @param {number} [pivot] The time that stays in place.
   */
  zoom(factor, pivot = (this.view.from + this.view.to) / 2) {
    this.show(pivot + (this.view.from - pivot) * factor, pivot + (this.view.to - pivot) * factor);
  }

  /**
   * @param {View} view
   * @param {number} pixels
   */
  pan(view, pixels) {
    this.show(view.time(pixels), view.time(view.pixels + pixels));
  }

  listenToButtons() {
    /** @type {Map<string, () => void>} */
    const actions = new Map([
      ["+", () => this.zoom(0.5)],
      ["-", () => this.zoom(2)],
      ["0", () => this.reset()],
      ["ArrowLeft", () => this.pan(this.view, -this.view.pixels / 4)],
      ["ArrowRight", () => this.pan(this.view, this.view.pixels / 4)],
    ]);
    byId("zoom-in").addEventListener("click", () => this.zoom(0.5));
    byId("zoom-out").addEventListener("click", () => this.zoom(2));
    byId("zoom-reset").addEventListener("click", () => this.reset());
    byId("timeline").addEventListener("keydown", (event) => {
      const action = actions.get(event.key);
      if (action && !event.ctrlKey && !event.metaKey && !event.altKey) action();
    });
    // A scroll bar that appears changes the width too, and the window reports no resize for that.
    new ResizeObserver(() => {
      if (byId("ruler").clientWidth === this.view.pixels) return;
      for (const { graph } of this.charts.values()) if (graph) graph.resize();
      this.show(this.view.from, this.view.to);
    }).observe(byId("ruler"));
  }

  /** @param {MouseEvent} event */
  xOf(event) {
    return Math.min(Math.max(event.clientX - byId("ruler").getBoundingClientRect().left, 0), this.view.pixels);
  }

  listenToPointer() {
    const tracks = byId("tracks");
    tracks.addEventListener("pointerdown", (event) => {
      if (event.button || event.target instanceof HTMLButtonElement) return;
      this.drag = { x: this.xOf(event), view: this.view, pans: event.shiftKey };
      tracks.setPointerCapture(event.pointerId);
    });
    tracks.addEventListener("pointermove", (event) => {
      if (this.drag && this.drag.pans) this.pan(this.drag.view, this.drag.x - this.xOf(event));
      this.point(event);
    });
    tracks.addEventListener("pointerup", (event) => {
      const { drag, view } = this;
      const x = this.xOf(event);
      this.drag = undefined;
      if (drag && !drag.pans && Math.abs(x - drag.x) >= SHORTEST_DRAG) {
        this.show(view.time(Math.min(x, drag.x)), view.time(Math.max(x, drag.x)));
      }
      this.point(event);
    });
    tracks.addEventListener("pointercancel", () => this.leave());
    // A finger leaves as soon as it has tapped, and its readout should stay.
    tracks.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.leave());
    tracks.addEventListener("dblclick", (event) => event.target instanceof HTMLButtonElement || this.reset());
    tracks.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 300), this.view.time(this.xOf(event)));
      this.point(event);
    }, { passive: false });
  }

  /** @param {MouseEvent} event */
  point(event) {
    const { drag, view } = this;
    const [cursor, selection, tip] = ["cursor", "selection", "tip"].map(byId);
    const x = this.xOf(event);
    const lane = this.lanes.find(({ canvas }) => canvas === event.target);
    const isOnTheLeft = x < view.pixels / 2;
    for (const chart of this.charts.values()) chart.read(view.time(x));
    cursor.hidden = tip.hidden = false;
    cursor.style.left = `${GUTTER + x}px`;
    tip.textContent = (lane && lane.describe(view.time(x), view)) || timePhrase(view.time(x), view.nsPerPixel);
    tip.style.top = `${event.clientY - byId("tracks").getBoundingClientRect().top + 14}px`;
    tip.style.left = isOnTheLeft ? `${GUTTER + x + 10}px` : "";
    tip.style.right = isOnTheLeft ? "" : `${view.pixels - x + 10}px`;
    selection.hidden = !drag || drag.pans;
    if (!drag) return;
    selection.style.left = `${GUTTER + Math.min(x, drag.x)}px`;
    selection.style.width = `${Math.abs(x - drag.x)}px`;
  }

  leave() {
    this.drag = undefined;
    for (const id of ["cursor", "selection", "tip"]) byId(id).hidden = true;
    for (const chart of this.charts.values()) chart.read(NaN);
  }
}
