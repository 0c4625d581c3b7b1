// Elements, colours and numbers. The scripts of this folder are joined into one, so they share a scope.
/* exported GUTTER, colour, element, byId, firstIndex, quantity, grouped, ticks, timePhrase, rungOf */
"use strict";

/** Pixels to the left of every track. */
const GUTTER = 84;

/** @param {number} index */
function colour(index) {
  const palette = ["#2f6fed", "#0e9384", "#d97706", "#8b5cf6", "#db2777", "#0891b2", "#5f9a0d", "#a1622f", "#6366f1",
    "#64748b"];
  return palette[index % palette.length];
}

/**
 * Strings become text nodes, which is what keeps names from being taken for markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * The first index for which `holds` is true, as it then is for all later ones; or `count`.
 * @param {number} count
 * @param {(index: number) => boolean} holds
 */
function firstIndex(count, holds) {
  let first = 0;
  for (let end = count; first < end;) {
    const middle = (first + end) >> 1;
    if (holds(middle)) end = middle;
    else first = middle + 1;
  }
  return first;
}

/** @type {Map<string, {step: number, rungs: string[], start?: number}>} */
const LADDERS = new Map([
  ["percent", { step: 1, rungs: ["%"] }],
  ["ns", { step: 1000, rungs: [" ns", " µs", " ms", " s"] }],
  ["us", { step: 1000, rungs: [" ns", " µs", " ms", " s"], start: 1e-3 }],
  ["hz", { step: 1000, rungs: [" Hz", " kHz", " MHz", " GHz"] }],
  ["bytes", { step: 1024, rungs: [" B", " KiB", " MiB", " GiB", " TiB"] }],
  ["gbps", { step: 1, rungs: [" GB/s"] }],
]);

/**
 * The multiple of a unit in which a value reads best.
 * @param {number} value
 * @param {string} unit
 */
function rungOf(value, unit) {
  const { step, rungs, start = 1 } = LADDERS.get(unit) || { step: 1000, rungs: ["", " k", " M", " G", " T"] };
  let rung = 0;
  while (rung + 1 < rungs.length && Math.abs(value) >= start * step ** (rung + 1)) rung++;
  return { scale: start * step ** rung, suffix: rungs[rung] };
}

/**
 * "74.82%", "1.3 GHz", "12.5 GiB/s".
 * @param {number} value
 * @param {string} unit
 * @param {boolean} [isRate]
 */
function quantity(value, unit, isRate) {
  const { scale, suffix } = rungOf(value, unit);
  if (Number.isNaN(value)) return "unknown";
  return `${Number((value / scale).toPrecision(4))}${suffix}${isRate ? "/s" : ""}`;
}

/** @param {string | number} digits */
function grouped(digits) {
  return String(digits).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

/**
 * At most about `count` round numbers between two values.
 * @param {number} from
 * @param {number} to
 * @param {number} count
 */
function ticks(from, to, count) {
  const rough = (to - from) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) || 10);
  const first = Math.ceil(from / step);
  return { step, values: Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step) };
}

/**
 * A time, with enough decimals to tell it from one that is `grain` away.
 * @param {number} ns
 * @param {number} grain
 */
function timePhrase(ns, grain) {
  if (!ns) return "0";
  const { scale, suffix } = rungOf(ns, "ns");
  const decimals = Math.max(0, Math.ceil(Math.log10(scale / Math.max(grain, 1)) - 1e-9));
  return (ns / scale).toFixed(decimals) + suffix;
}
