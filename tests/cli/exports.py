"""What the tests of the exports share: recordings with exact markers, and the programs that read what we write."""
import os
import shutil
from pathlib import Path

import harness
import igt_files
from recording import RecorderCase, own_set

TOOLS = Path(os.environ.get("OATRACE_TOOLS") or Path.home() / ".cache/oatrace/tools")
START_NS = 5 * 10**12  # the CPU time of a Capture's first report
MS = 10**6
HOSTILE_NAMES = ["</script>", "<!--", "=1+1", "<script>alert(1)</script>", "<img src=x onerror=alert(1)>",
                 "a\\\"'&lt;é"]
MEMORY_LIMIT = 64 << 20


def tool(name):
    return shutil.which(name, path=f"{TOOLS / 'bin'}:{os.environ['PATH']}")


def capture_with_gap(reports=600):
    """Three contexts in turn, 100 ms that are lost, and a last context."""
    capture = igt_files.busy_capture(reports=reports)
    capture.lose_buffer(igt_files.HZ // 10)
    capture.report(context=0x200)
    capture.reports(50)
    return capture


def marker_lines(ranges):
    """For (name, start, end), in ns from the first report. A point has no end; an edge of None is left out."""
    edges = [(start, "b" if end else "p", name) for name, start, *end in ranges if start is not None]
    edges += [(end[0], "e", name) for name, _, *end in ranges if end and end[0] is not None]
    return "".join(f"{kind}{START_NS + time} {name}\n" for time, kind, name in sorted(edges, key=lambda edge: edge[0]))


class ExportCase(RecorderCase):
    def fixture(self, capture, ranges=(), counters=0):
        """Writes run.oat, with markers and that many added counters."""
        self.oatrace("convert", capture.write(self.dir / "run.igt"), "-o", "plain.oat")
        self.run_program(harness.program("export_fixture"), "plain.oat", "run.oat", counters,
                         input=marker_lines(ranges))
        return "run.oat"

    def define_two_passes(self):
        """Count1 and Count2, which cannot be recorded together."""
        self.define_sets(*(own_set(f"Set{n}", f"0000000{n}-0000-0000-0000-000000000000", flex, f"Count{n}")
                           for n, flex in ((1, "0x804704"), (2, "0xa04904"))))

    def record_queries(self):
        """Writes run.oat, with overlapping queries of three types in one pass, and returns them as slices."""
        self.oatrace("simulate", "-g", "tglgt2", "--", harness.BUILD / "oatrace-query-example", "-o", "run.oat", "-m",
                     "Basic,PipelineStatistics,Raw")
        return [(f"query {row['query']}", int(row["start_ns"]), int(row["end_ns"]))
                for row in self.table("report", "run.oat", "--by", "query", "-c", "coverage")]

    def export(self, file, name, *options, **more):
        self.oatrace("convert", file, "-o", name, *options, **more)
        return self.dir / name

    def assert_repeatable(self, file, name):
        exports = {self.export(file, name, "--threads", threads).read_bytes() for threads in (1, 4)}
        self.assertEqual(len(exports), 1)

    def assert_frugal(self, *arguments):
        """Runs oatrace with at most 64 MiB to write to. A sanitizer needs far more."""
        limit = "" if harness.SANITIZE else f"ulimit -s 1024; ulimit -d {MEMORY_LIMIT >> 10}; "
        self.run_program("bash", "-ec", limit + '"$@"', "-", harness.OATRACE, *arguments)
