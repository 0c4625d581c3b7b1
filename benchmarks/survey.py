"""Every command, view and export, on a small, a usual and a tenfold input."""
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench import Bench, Command, Row, milliseconds
from events import query_file, stall_file

SECONDS = (1, 100, 1000)
CSV = "-c all --format csv"

# In these, {0} is the input's name without its extension. Those that begin with "library" go through the C API.
ON_COUNTERS = [
    "info {0}.oat",
    "report {0}.oat --from 0s --to 1s -c all",
    "verify {0}.oat",
    "report {0}.oat",
    *(f"report {{0}}.oat --by {view}" for view in ("total", "context", "span", "sample", "interval=10ms")),
    f"report {{0}}.oat --by span {CSV}",
    f"report {{0}}.oat --by sample {CSV}",
    "report {0}.oat --by span -c all --format json",
    "report {0}.oat --by sample --where 'GpuBusy > 50' --sort EuStall --top 10",
    "report {0}.oat --ranges {0}.csv",
    "check {0}.oat 'GpuBusy > 1'",
    "diff {0}.oat {0}.oat",
    f"report {{0}}.record --by span {CSV}",
    "convert {0}.record -o -",
    "convert {0}.oat -o -",
    "convert {0}.oat --from 0s --to 0.5s -o -",
    "convert {0}.oat -o - --format igt",
    "convert {0}.oat -o - --format perfetto -c key",
    "convert {0}.oat -o - --format html",
    "library {0}.oat context",
    "library {0}.oat sample",
    "library {0}.oat reports", ]
ON_MARKERS = [f"report {{0}}.oat --by {view}"
              for view in ("marker", "name", "process")] + ["diff {0}.oat {0}.oat --by marker"]
ON_STALLS = ["stalls {0}.oat", "stalls {0}.oat --by reason --format json", "stalls {0}.oat --format csv",
             "convert {0}.oat -o - --format pprof", "convert {0}.oat -o - --format folded"]
ON_QUERIES = [f"report {{0}}.oat --by query {CSV}", "library {0}.oat query"]


@dataclass(frozen=True)
class Result:
    work: str
    source: str
    walls: list[float]  # for each of SECONDS
    peak: float

    @property
    def growth(self) -> float:
        return self.walls[2] / self.walls[1]

    def cells(self) -> list[str]:
        return [
            f"`{self.work}`", self.source, *map(milliseconds, self.walls), f"{self.growth:.1f}x", f"{self.peak:.0f}"]


def counter_file(bench: Bench, platform: str, seconds: int) -> str:
    """With a range for each frame at 60 Hz."""
    name = bench.generate(platform, "game", seconds)
    frames = range(int(60 * (seconds if seconds <= 1 else seconds * bench.scale)))
    (bench.folder / f"{name}.csv").write_text("name,start_us,end_us\n" + "".join(f"f,{n * 16666},{n * 16666 + 12000}\n"
                                                                                 for n in frames))
    return name


def marker_file(bench: Bench, seconds: int) -> str:
    """A simulated game that marks a frame 60 times a second."""
    frames = int(60 * (seconds if seconds <= 1 else seconds * bench.scale))
    record = bench.oatrace(f"record -o marked-{seconds}.oat --", *bench.program("rec_ranges", frames, 8))
    bench.run(bench.oatrace("simulate -g tglgt2 --speed 50 --", *record))
    return f"marked-{seconds}"


def command_of(bench: Bench, template: str, name: str) -> Command:
    words = template.format(name)
    return bench.program("library_driver", *words.split()[1:]) if words.startswith("library") else bench.oatrace(words)


def measure(bench: Bench, source: str, make: Callable[[int], str], templates: list[str]) -> Iterator[Result]:
    names = [make(seconds) for seconds in SECONDS]
    for template in templates:
        small, usual, tenfold = (command_of(bench, template, name) for name in names)
        once, peak = bench.with_peak(tenfold)
        walls = [bench.race(command, seconds=0.2)[0].wall for command in (small, usual)]
        # The first run may have found the file out of the page cache.
        walls.append(min(once.wall, bench.once(tenfold).wall))
        result = Result(template.format("F"), source, walls, peak)
        print(*result.cells(), sep=" | ", file=sys.stderr)
        yield result
    bench.discard(f"{names[2]}.*")


def survey(bench: Bench) -> list[Result]:
    return [
        *measure(bench, "Tiger Lake", lambda seconds: counter_file(bench, "tgl", seconds), ON_COUNTERS),
        *measure(bench, "Battlemage", lambda seconds: counter_file(bench, "bmg", seconds), ON_COUNTERS),
        *measure(bench, "Markers", lambda seconds: marker_file(bench, seconds), ON_MARKERS),
        *measure(bench, "Stalls", lambda seconds: stall_file(bench, int(20_000 * seconds * bench.scale)), ON_STALLS),
        *measure(bench, "Queries", lambda seconds: query_file(bench,
                                                              int(1000 * seconds * bench.scale) + 1), ON_QUERIES)]


def conclusions(results: list[Result]) -> Iterator[Row]:
    def worst(candidates: list[Result], figure: Callable[[Result], float], shown: str) -> tuple[float, str]:
        result = max(candidates, key=figure)
        return figure(result), f"{shown.format(figure(result))} at worst (`{result.work}`, {result.source})"

    value, text = worst([r for r in results if r.work.startswith("info") or "--to 1s" in r.work], lambda r: r.growth,
                        "{:.1f}x")
    yield Row("`info`, or a 1 s window, on the tenfold file against the usual one", text, "2x", value <= 2)
    in_text = [r for r in results if r.work.startswith(("info", "report F.oat")) and "--format" not in r.work]
    value, text = worst(in_text, lambda r: r.walls[0] * 1000, "{:.1f} ms")
    yield Row("Any text view of a 1 s recording", text, "10 ms", value < 10)
    value, text = worst(results, lambda r: r.peak, "{:.0f} MiB")
    yield Row("Peak memory of any command", text, "64 MiB", value < 64)
    value, text = worst(results, lambda r: r.growth, "{:.1f}x")
    yield Row("Any command on the tenfold input against the usual one", text, "12x", value <= 12)
