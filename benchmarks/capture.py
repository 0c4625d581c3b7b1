"""The cost of recording 150,000 reports a second."""
import json
import shutil
from collections.abc import Iterator

from bench import Bench, Command, Row

# Tiger Lake's timestamp runs at 19.2 MHz, so this is a report every 128 ticks. IGT's recorder halves the rate that it
# is asked for.
OUR_PERIOD, IGT_PERIOD = "6.7us", "0.0000033"


def capture(bench: Bench, command: Command, output: str) -> tuple[float, float, int, int]:
    """The recorder's CPU seconds without the simulator's, its peak MiB, and its counts of reports and gaps."""
    bench.run(bench.oatrace("simulate -g tglgt2 --totals truth.json -- time -f '%U %S %M' -o usage", *command))
    user, system, peak = map(float, (bench.folder / "usage").read_text().split()[-3:])
    truth = json.loads((bench.folder / "truth.json").read_text())
    if truth["period_ticks"] != 128 or not bench.size(output):
        raise RuntimeError(f"{command[0]} did not record at the intended rate")
    return user + system - truth["simulator_cpu_ns"] / 1e9, peak / 1024, truth["reports"], truth["gaps"]


def recording(bench: Bench) -> Iterator[Row]:
    seconds = max(60 * bench.scale, 0.5)
    cpu, peak, reports, gaps = capture(bench, bench.oatrace(f"record -p {OUR_PERIOD} -t {seconds}s -o fast.oat"),
                                       "fast.oat")
    stream, = json.loads(bench.run(bench.oatrace("info fast.oat --format json")))["rows"]
    is_whole = not gaps and stream["reports"] == reports and stream["coverage"] == 100
    yield Row(
        f"Recording {seconds:g} s at 150,000 reports a second",
        f"{100 * cpu / seconds:.1f}% of a core, {peak:.0f} MiB, "
        f"{'no' if is_whole else 'some'} loss, {bench.size('fast.oat') / 1e6:.0f} MB written", "10%, 64 MiB, no loss",
        is_whole and cpu < seconds / 10 and peak < 64)
    if shutil.which("i915-perf-recorder"):
        cpu, peak, _, gaps = capture(bench, [
            "timeout", "--preserve-status", "-s", "INT", seconds, "i915-perf-recorder", "-m", "RenderBasic", "-p",
            IGT_PERIOD, "-o", "fast.record"], "fast.record")
        yield Row("The same by `i915-perf-recorder`", f"{100 * cpu / seconds:.1f}% of a core, {peak:.0f} MiB, "
                  f"{'some' if gaps else 'no'} loss, {bench.size('fast.record') / 1e6:.0f} MB written", "", True)
    bench.discard("fast.*")
