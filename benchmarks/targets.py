"""oatrace beside its peers."""
import csv
import io
import json
import math
import shutil
from collections.abc import Iterator

from bench import Bench, Command, Row, milliseconds

SPANS = "--by span -c all --format csv"


def peer(name: str, *options: str) -> Command:
    return ["i915-perf-reader", "-c", "all", *options, f"{name}.record"]


def faster(bench: Bench, work: str, ours: Command, theirs: Command, target: float) -> Row:
    our, their = bench.race(ours, theirs)
    return Row(work, f"{their.wall / our.wall:.1f}x ({milliseconds(our.wall)} against {milliseconds(their.wall)})",
               f"{target:g}x", their.wall / our.wall >= target)


def totals_are_exact(bench: Bench, name: str) -> bool:
    sums: dict[str, dict[str, int]] = {}
    for row in csv.DictReader(io.StringIO(bench.run(
            bench.oatrace(f"report {name}.oat --by span -c raw --format csv")))):
        total = sums.setdefault(row["context"], {})
        total.update({key: total.get(key, 0) + int(value) for key, value in row.items() if key[0].isupper()})
    return bool(sums == json.loads((bench.folder / f"{name}.json").read_text())["contexts"])


def beside_igt(bench: Bench) -> Iterator[Row]:
    if not shutil.which("i915-perf-reader"):
        print("Skipped the rows beside IGT: install intel-gpu-tools.\n")
        return
    for workload, target in (("game", 2), ("compute", 3)):
        name = bench.generate("tgl", workload, 100)
        if not totals_are_exact(bench, name):
            raise RuntimeError(f"the totals of {name} are not the generator's")
        yield faster(bench, f"By span, {workload}, with exact totals", bench.oatrace(f"report {name}.oat {SPANS}"),
                     peer(name), target)
    name = bench.generate("tgl", "game", 100, 13)
    yield faster(bench, "By sample, game at exponent 13",
                 bench.oatrace(f"report {name}.oat --by sample -c all --format csv"), peer(name, "-r"), 20)
    for workload in ("game", "compute"):
        name = bench.generate("tgl", workload, 100)
        yield faster(bench, f"By span from the IGT file, {workload}", bench.oatrace(f"report {name}.record {SPANS}"),
                     peer(name), 1)


def beside_zstd(bench: Bench) -> Iterator[Row]:
    name = bench.generate("tgl", "game", 100)
    ours, theirs = bench.race(bench.oatrace(f"convert {name}.record -o -"),
                              ["zstd", "-3", "-T1", "-c", f"{name}.record"])
    yield Row("CPU time of `convert`, against `zstd -3 -T1`",
              f"{ours.cpu / theirs.cpu:.2f} ({milliseconds(ours.cpu)} against "
              f"{milliseconds(theirs.cpu)})", "0.33", ours.cpu <= theirs.cpu / 3)
    ratios = []
    for platform, workload in (("tgl", "game"), ("tgl", "compute"), ("tgl", "desktop"), ("bmg", "game")):
        name = bench.generate(platform, workload, 100)
        bench.run(["zstd", "-3", "-q", "-f", f"{name}.record", "-o", "packed.zst"])
        ratios.append(bench.size(f"{name}.oat") / bench.size("packed.zst"))
    mean = math.prod(ratios) ** (1 / len(ratios))
    yield Row("File size, against `zstd -3`: Tiger Lake game, compute and desktop, and Battlemage game",
              f"{mean:.2f} ({', '.join(f'{ratio:.2f}' for ratio in ratios)})", "0.5", mean <= 0.5)


def floors(bench: Bench) -> list[list[str]]:
    """How far the main rows are from only reading, decompressing and checksumming the file."""
    rows = []
    for workload, exponent, view in (("game", 9, "span"), ("compute", 9, "span"), ("game", 13, "sample")):
        name = bench.generate("tgl", workload, 100, exponent)
        ours, floor = bench.race(bench.oatrace(f"report {name}.oat --by {view} -c all --format csv"),
                                 ["zstd", "-t", "-q", f"{name}.oat"])
        rows.append([f"By {view}, {workload} at exponent {exponent}", milliseconds(ours.cpu), milliseconds(floor.cpu),
                     f"{ours.cpu / floor.cpu:.1f}x"])
    return rows
