// What html.c writes into the page. Times are nanoseconds from the first report; a text that is not known is "".

/**
 * @typedef {object} Recording
 * @property {string} file
 * @property {string} program
 * @property {string} damage
 * @property {Verdict} verdict
 * @property {Source[]} sources
 * @property {number} unshownSources
 * @property {Stalls} [stalls]
 */

/**
 * @typedef {object} Verdict
 * @property {boolean} isKnown
 * @property {string} device
 * @property {string} subject The unit that it is about, if there are several.
 * @property {string} name
 * @property {string} sentence
 * @property {string[]} evidence
 * @property {string} lacking
 * @property {string} command
 */

/**
 * @typedef {object} Source One OA unit in one pass.
 * @property {string} label
 * @property {string} device
 * @property {string} set
 * @property {boolean} isSimulated
 * @property {number} eus
 * @property {number} period
 * @property {number} from
 * @property {number} to
 * @property {number} covered
 * @property {string} coverage
 * @property {Counter[]} counters
 * @property {number} featured How many of the first counters are charted from the start.
 * @property {number} unlisted
 * @property {boolean} hasCutTexts
 * @property {Plot[]} plots Their columns, one plot after the other, are the first counters.
 * @property {StoredLane[]} lanes
 * @property {string[]} names
 */

/**
 * @typedef {object} Counter
 * @property {string} symbol
 * @property {string} unit
 * @property {string} description
 * @property {string} total
 * @property {boolean} isCount Its plot holds rates.
 */

/**
 * @typedef {object} Plot Rows of 32-bit floats in base64, with NaN for what is not known.
 * @property {number} width
 * @property {string} values
 * @property {string} [edges] Doubles, if every sample is there: row i lasts from edge i to edge i + 1.
 * @property {number} [step] Otherwise each row lasts this long, and has its lowest and highest sample.
 * @property {string} [lows]
 * @property {string} [highs]
 */

/**
 * @typedef {object} StoredLane
 * @property {"gap" | "context" | "marker" | "point" | "query"} kind
 * @property {boolean} isOverflow It takes what the other lanes of its kind cannot.
 * @property {number[][]} bars [time since the one before, length, name], then [count, busy, isMixed] if merged.
 */

/**
 * @typedef {object} Stalls
 * @property {number} samples
 * @property {number} addresses
 * @property {number} drops
 * @property {HotSpot[]} hotSpots
 */

/**
 * @typedef {object} HotSpot A row of `oatrace stalls --by ip`, which also has a REASON_count for each reason.
 * @property {string} offset
 * @property {number} sum
 * @property {number | null} share
 * @property {string} shader
 * @property {string} instruction
 */
