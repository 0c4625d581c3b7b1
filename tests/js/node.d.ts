// The part of Node.js that the tests use, for the type check.
declare const Buffer: {
  from(source: string | ArrayLike<number>): Buffer;
  concat(parts: Buffer[]): Buffer;
};
interface Buffer extends Uint8Array {
  subarray(start: number, end: number): Buffer;
  readDoubleLE(at: number): number;
}
declare const console: { log(text: string): void };
declare const global: object;
declare const process: { argv: string[] };
declare function setTimeout(callback: (value: unknown) => void): void;
declare module "fs" {
  function readFileSync(file: string): Buffer;
  function readFileSync(file: string | number, encoding: "utf8"): string;
}
declare module "path" {
  function join(...parts: string[]): string;
}
declare module "vm" {
  function runInThisContext(code: string): unknown;
}
