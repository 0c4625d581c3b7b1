#!/usr/bin/env python3
"""Measures oatrace beside its peers and prints Markdown tables. It needs a build with the tests on."""
import argparse
import sys
import tempfile
from pathlib import Path

import capture
import events
import survey
import targets
from bench import Bench, Row, print_table

PARTS = {"igt": targets.beside_igt, "zstd": targets.beside_zstd, "stalls": events.stalls, "queries": events.queries,
         "recording": capture.recording}


def measure(bench: Bench, parts: list[str]) -> list[Row]:
    rows = [row for name, part in PARTS.items() if name in parts for row in part(bench)]
    if "igt" in parts:
        print_table(["Work", "CPU time", "`zstd -t` of the file", "Ratio"], targets.floors(bench))
    if "survey" in parts:
        results = survey.survey(bench)
        print_table(["Command", "Input", "Small", "Usual", "Tenfold", "Growth", "MiB"],
                    [result.cells() for result in results])
        rows += survey.conclusions(results)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", type=Path, help="a folder with Intel's metrics/ and tools/make-recording.c")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--only", nargs="+", choices=[*PARTS, "survey"], default=[*PARTS, "survey"])
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--quick", action="store_true", help="only check that it all runs, on tiny inputs")
    options = parser.parse_args()
    if not options.reference:
        print("Skipped: the benchmark needs --reference FOLDER.")
        return 0
    with tempfile.TemporaryDirectory(prefix="oatrace-benchmark-") as folder:
        bench = Bench(options.build.resolve(), options.reference.resolve(), Path(folder),
                      scale=0.002 if options.quick else 1, repeats=1 if options.quick else 15, seed=options.seed)
        rows = measure(bench, options.only)
    print_table(
        ["Work", "Measured", "Target", "Met"],
        [[row.work, row.measured, row.target, "" if options.quick or not row.target else "yes" if row.is_met else "NO"]
         for row in rows])
    return 0 if options.quick or all(row.is_met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
