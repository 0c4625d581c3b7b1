"""Markers, processes and passes, from the real recorder against the simulator's own totals."""
import json

import harness
from igt_files import counters_of


class Attribution(harness.Case):
    def record(self, simulate, *arguments):
        result = self.oatrace("simulate", "--totals", "truth.json", *simulate, "--", harness.OATRACE, "record", "-o",
                              "out.oat", *arguments)
        return json.loads((self.dir / "truth.json").read_text()), result.stdout

    def assert_markers(self, simulate, period, count, length_ms, names):
        truth, output = self.record(simulate, "-p", period, "--no-processes", "--", harness.program("rec_ranges"),
                                    count, length_ms)
        readings = [json.loads(line)["units"][0]["counters"] for line in output.splitlines()]
        rows = self.table("report", "out.oat", "--by", "marker", "-c", "raw")
        samples = self.table("report", "out.oat", "--by", "sample", "-c", "raw", "--to", "4s")
        self.assertEqual(len(rows), count)
        for number, row in enumerate(rows):
            before_begin, after_begin, before_end, after_end = readings[4 * number:4 * number + 4]
            for name in names:
                in_one_period = max(int(sample[name]) for sample in samples)
                self.assertGreaterEqual(int(row[name]), before_end[name] - after_begin[name] - 2 * in_one_period)
                self.assertLessEqual(int(row[name]), after_end[name] - before_begin[name] + 2 * in_one_period)
            # Drift would show here: the range must also lie where it did on the GPU's own clock.
            ticks = (int(row["start_ns"]) - int(rows[0]["start_ns"])) * truth["timestamp_hz"] // 10**9
            self.assertGreaterEqual(ticks, before_begin["GPU_TIME"] - readings[1]["GPU_TIME"] - truth["period_ticks"])
            self.assertLessEqual(ticks, after_begin["GPU_TIME"] - readings[0]["GPU_TIME"] + truth["period_ticks"])
        return rows

    def test_marker_totals_are_within_one_period_at_each_edge(self):
        self.assert_markers(["-g", "mtlgt2"], "500us", 20, 7, ("GPU_TIME", "A0", "A7"))
        self.assert_markers(["-g", "bmg"], "500us", 20, 7, ("GPU_TIME", "PEC0", "PEC32"))

    def test_they_stay_so_over_an_hour_with_a_drifting_clock(self):
        simulate = ["-g", "tglgt2", "--scenario", "turns", "--machine", "drift=50", "--speed", 1000]
        rows = self.assert_markers(simulate, "14ms", 37, 50100, ("GPU_TIME", "A0", "A7"))
        self.assertGreater(int(rows[-1]["end_ns"]), 3600e9)

    def test_times_stay_right_after_a_gap_of_ten_minutes(self):
        for platform in ("sklgt2", "tglgt2", "mtlgt2", "bmg"):
            truth, _ = self.record(["-g", platform, "--speed", 20, "--fault", "buffer-lost@1s+10min"], "-t", "602s")
            result = self.json("report", "out.oat", "--by", "context", "-c", "raw")
            self.assertEqual({row["context"]: counters_of(row) for row in result["rows"]}, truth["contexts"])
            self.assertAlmostEqual(result["duration_ns"], truth["last_report_ns"] - truth["first_report_ns"],
                                   delta=1000)
            self.assertAlmostEqual(result["duration_ns"] * (1 - result["coverage"] / 100) / 1e9, 600, delta=0.1)

    def test_processes_get_their_engine_time_and_their_counters(self):
        for platform, counter in (("tglgt2", "A0"), ("bmg", "PEC32")):
            truth, _ = self.record(["-g", platform, "--scenario", "turns", "--speed", 4], "-t", "3s")
            rows = self.table("report", "out.oat", "--by", "process", "-c", "raw")
            total, = self.table("report", "out.oat", "-c", "raw")
            self.assertEqual(sum(int(row[counter]) for row in rows), int(total[counter]))
            self.assertEqual([row["process"] for row in rows if row["process"]], ["first", "second"])
            for row in rows[:2]:
                process = truth["processes"][row["process"]]
                self.assertEqual((int(row["pid"]), row["flags"]), (process["pid"], "estimate"))
                self.assertAlmostEqual(int(row["render_ns"]) / process["busy_ns"], 1, delta=0.15)
                self.assertAlmostEqual(int(row[counter]) / process["counters"][counter], 1, delta=0.15)

    @harness.needs_reference
    def test_passes_are_joined_and_say_where_each_value_came_from(self):
        self.use_xml()
        script = 'for n in 1 2; do "$0" mark begin frame; sleep 0.02; "$0" mark end frame; done'
        truth, _ = self.record(["-g", "sklgt2"], "-c", "SamplersBusy,TypedBytesRead,GpuBusy", "--", "sh", "-c", script,
                               harness.OATRACE)
        result = self.json("report", "out.oat")
        sources = {column["name"]: column["source"] for column in result["columns"] if "source" in column}
        self.assertEqual(len(truth["streams"]), 2)
        self.assertNotEqual(sources["SamplersBusy"], sources["TypedBytesRead"])
        self.assertIn("from pass 2", self.oatrace("report", "out.oat", "--format", "csv").stderr)
        for view in ("total", "marker", "name", "interval=10ms"):
            joined = self.table("report", "out.oat", "--by", view)
            for name, source in sources.items():
                alone = self.table("report", "out.oat", "--by", view, "--pass", source.split()[1], "-c", name)
                self.assertEqual([row[name] for row in joined[:len(alone)]], [row[name] for row in alone], view)
        for number, stream in enumerate(truth["streams"]):
            rows = self.table("report", "out.oat", "--by", "context", "-c", "raw")
            self.assertEqual({row["context"]: counters_of(row)
                              for row in rows if row["pass"] == str(number + 1)}, stream["contexts"])

    def test_a_cut_keeps_the_marker_and_the_process_that_it_lies_inside(self):
        self.record(["-g", "tglgt2", "--scenario", "compute"], "--", harness.program("rec_ranges"), 1, 700)
        self.oatrace("convert", "out.oat", "--from", "420ms", "--to", "480ms", "-o", "cut.oat")
        total = self.table("report", "cut.oat", "-c", "A7")[0]["A7"]
        for view, name in (("marker", "range"), ("process", "compute")):
            rows = self.table("report", "cut.oat", "--by", view, "-c", "A7")
            self.assertEqual([(row[view], row["A7"]) for row in rows], [(name, total)])

    @harness.needs_reference
    @harness.needs_program("i915-perf-reader")
    def test_an_export_keeps_its_gaps_and_opens_in_igt_across_wraps_and_restarts(self):
        self.use_xml()
        for simulate in ("-g tglgt2 --machine timestamp=4280000000", "-g mtlgt2 --machine timestamp=4280000000",
                         "-g tglgt2 --fault suspend@0.5s", "-g tglgt2 --fault report-lost@0.1s+1.5s"):
            with self.subTest(simulate):
                self.record(["--speed", 5, *simulate.split()], "-t", "2s")
                self.oatrace("convert", "out.oat", "-o", "out.record")
                if "mtlgt2" not in simulate:  # there IGT 1.27 aborts even on its own recorder's files
                    self.assertIn("GpuBusy", self.run_program("i915-perf-reader", "-c", "GpuBusy", "out.record").stdout)
                self.assertEqual(*(self.table("report", name, "-c", "raw") for name in ("out.record", "out.oat")))

    def test_a_cut_keeps_the_markers_of_its_time(self):
        self.record(["-g", "tglgt2"], "--", harness.program("rec_ranges"), 10, 10)
        rows = self.table("report", "out.oat", "--by", "marker", "-c", "raw")
        start, end = int(rows[3]["start_ns"]) - 2_000_000, int(rows[6]["end_ns"]) + 2_000_000
        self.oatrace("convert", "out.oat", "--from", f"{start}ns", "--to", f"{end}ns", "-o", "cut.oat")
        self.assertEqual([counters_of(row) for row in self.table("report", "cut.oat", "--by", "marker", "-c", "raw")],
                         [counters_of(row) for row in rows[3:7]])


if __name__ == "__main__":
    harness.main()
