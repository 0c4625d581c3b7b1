"""EU stalls and queries."""
from collections.abc import Iterator

from bench import Bench, Row, milliseconds


def stall_file(bench: Bench, records: int) -> str:
    """Makes NAME.raw, and NAME.oat by recording that. Returns NAME."""
    name = f"stalls-{records}"
    if not (bench.folder / f"{name}.oat").exists():
        bench.run(["sh", "-c", f'"$0" "$1" >{name}.raw', *bench.program("stall_generate", records)])
        bench.run(
            bench.oatrace(f"simulate -g bmg --stall-records {name}.raw --",
                          *bench.oatrace(f"record --eu-stall-only -o {name}.oat")))
    return name


def query_file(bench: Bench, queries: int) -> str:
    name = f"queries-{queries}"
    if not (bench.folder / f"{name}.oat").exists():
        bench.run(bench.program("query_recording", f"{name}.oat", "sklgt2", queries, min(10_000, queries)))
    return name


def stalls(bench: Bench) -> Iterator[Row]:
    records = int(20e6 * bench.scale)
    name = stall_file(bench, records)
    ours, baseline = bench.oatrace(f"stalls {name}.oat --format csv"), bench.program("stall_baseline", f"{name}.raw")
    if bench.run(ours) != bench.run(baseline):
        raise RuntimeError("our stall sums are not the baseline's")
    our, their = bench.race(ours, baseline)
    yield Row(f"`stalls` on {records:,} records, against a hash table",
              f"{their.wall / our.wall:.1f}x ({milliseconds(our.wall)} against "
              f"{milliseconds(their.wall)})", "3x", their.wall >= 3 * our.wall)
    bench.run(["zstd", "-3", "-q", "-f", f"{name}.raw", "-o", "packed.zst"])
    ratio = bench.size(f"{name}.oat") / bench.size("packed.zst")
    yield Row("Their file size, against `zstd -3` of the raw records", f"{ratio:.2f}", "0.8", ratio <= 0.8)
    bench.discard("stalls-*.raw")


def queries(bench: Bench) -> Iterator[Row]:
    count = int(1e6 * bench.scale)
    few, many = (bench.oatrace(f"report {query_file(bench, n)}.oat --by query -c all --format csv")
                 for n in (count // 10, count))
    (small, large), (_, peak) = bench.race(few, many), bench.with_peak(many)
    yield Row(
        f"Replaying {count:,} queries, up to 10,000 open",
        f"{milliseconds(large.wall)}, {large.wall / small.wall:.1f}x the time of "
        f"a tenth as many, {peak:.0f} MiB", "12x, 64 MiB", large.wall <= 12 * small.wall and peak < 64)
