// The part of dygraphs that the page uses, for the type check.
declare class Dygraph {
  static Plugins: { Axes: object, Grid: object };
  constructor(element: HTMLElement, rows: (number | number[])[][], options: object);
  updateOptions(options: object): void;
  resize(): void;
  destroy(): void;
}
