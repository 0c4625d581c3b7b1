// trace_processor.js FOLDER < JOB: runs SQL in Perfetto's trace processor, the WebAssembly build that FOLDER holds.
// JOB is JSON, { trace: PATH, queries: [SQL, ...] }. The last line printed has each query's rows, as JSON.
"use strict";

const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [APPEND, FINISH, QUERY] = [1, 2, 3];

/** @param {number} value */
function varint(value) {
  const bytes = [];
  for (; value >= 128; value >>>= 7) bytes.push(value & 127 | 128);
  return Buffer.from([...bytes, value]);
}

/**
 * @param {number} number
 * @param {number | Buffer} value
 */
function field(number, value) {
  return Buffer.concat(typeof value === "number" ? [varint(number << 3), varint(value)]
    : [varint(number << 3 | 2), varint(value.length), value]);
}

class Reader {
  /** @param {Buffer} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  varint() {
    let value = BigInt(0);
    for (let shift = 0; ; shift += 7) {
      const byte = this.bytes[this.at++];
      value |= BigInt(byte & 127) << BigInt(shift);
      if (!(byte & 128)) return BigInt.asIntN(64, value);
    }
  }
}

/**
 * The length-delimited fields of one number, in a message whose other fields are varints.
 * @param {Buffer} bytes
 * @param {number} number
 */
function fields(bytes, number) {
  const found = [];
  for (const reader = new Reader(bytes); reader.at < bytes.length;) {
    const [key, size] = [Number(reader.varint()), Number(reader.varint())];
    if (key === (number << 3 | 2)) found.push(bytes.subarray(reader.at, reader.at + size));
    if (key % 8 === 2) reader.at += size;
  }
  return found;
}

/**
 * A batch's cells, spelled as JSON so that 64-bit integers stay exact.
 * @param {Buffer} batch
 */
function cellsOf(batch) {
  const [kinds, varints, doubles, strings] = [1, 2, 3, 5].map((number) => Buffer.concat(fields(batch, number)));
  const integers = new Reader(varints);
  const texts = strings.toString().split("\0").values();
  let doubleCount = 0;
  return [...kinds].map((kind) => {
    if (kind === 2) return String(integers.varint());
    if (kind === 3) return JSON.stringify(doubles.readDoubleLE(8 * doubleCount++));
    return kind === 4 ? JSON.stringify(texts.next().value) : "null";
  });
}

/**
 * Starts the bundle, which expects to be a web worker, and gives a function that makes one call.
 * @param {string} folder
 */
async function start(folder) {
  /** @type {Buffer[]} */
  let replies = [];
  let count = 0;
  /** @type {any} */
  const worker = Object.assign(global, {
    self: global,
    location: { href: "file:///" },
    importScripts() {},
    XMLHttpRequest: class {
      open() {}
      send() {
        this.response = fs.readFileSync(path.join(folder, "trace_processor.wasm"));
      }
    },
  });
  /** @type {any} */
  const port = { postMessage: (/** @type {Uint8Array} */ bytes) => replies.push(Buffer.from(bytes)) };
  vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));
  await new Promise((resolve) => setTimeout(resolve));
  worker.onmessage({ data: port });
  return (/** @type {number} */ request, /** @type {Buffer[]} */ ...details) => {
    replies = [];
    port.onmessage({ data: field(1, Buffer.concat([field(1, count++), field(2, request), ...details])) });
    return fields(Buffer.concat(replies), 1);
  };
}

/**
 * The results under one field number, unless one of them is an error.
 * @param {Buffer[]} replies
 * @param {number} number
 */
function resultsOf(replies, number) {
  const results = replies.flatMap((reply) => fields(reply, number));
  const [error] = results.flatMap((result) => fields(result, 2));
  if (error) throw new Error(error.toString());
  return results;
}

/** @param {Buffer[]} results */
function rowsOf(results) {
  const width = fields(results[0], 1).length;
  const cells = results.flatMap((result) => fields(result, 3)).flatMap(cellsOf);
  return Array.from({ length: cells.length / width }, (_, row) => `[${cells.slice(row * width, (row + 1) * width)}]`);
}

start(process.argv[2]).then((call) => {
  /** @type {{trace: string, queries: string[]}} */
  const { trace, queries } = JSON.parse(fs.readFileSync(0, "utf8"));
  resultsOf(call(APPEND, field(101, fs.readFileSync(trace))), 201);
  call(FINISH);
  const tables = queries.map((sql) => rowsOf(resultsOf(call(QUERY, field(103, field(1, Buffer.from(sql)))), 203)));
  console.log(`\n[${tables.map((rows) => `[${rows}]`)}]`);
});
