"""The views, against a model that works everything out by hand."""
import itertools
import struct

import harness
from igt_files import (BUFFER_LOST, HZ, MMIO, PERIOD, REPORT_LOST, SAMPLE, TIMER, Battlemage, Capture, TigerLake,
                       busy_capture, context_name, counters_of, ns_of, ticks_of)


class ReportCase(harness.Case):
    def raw(self, capture, *arguments):
        """The raw table, which must be the same from the IGT file and from ours, on one thread and on two."""
        if not (self.dir / "in.oat").exists():
            self.oatrace("convert", capture.write(self.dir / "in.record"), "-o", "in.oat")
        tables = [self.table("report", name, "-c", "raw", "-j", threads, *arguments)
                  for name, threads in (("in.record", 2), ("in.oat", 1), ("in.oat", 2))]
        self.assertEqual(tables[0], tables[1])
        self.assertEqual(tables[0], tables[2])
        return tables[0]

    def assert_contexts(self, capture, *arguments, **window):
        rows = self.raw(capture, "--by", "context", *arguments)
        contexts = dict.fromkeys(owner for _, _, owner, _ in capture.intervals)
        expected = {context_name(owner): capture.sums(context=owner, **window) for owner in contexts}
        self.assertEqual({row["context"]: counters_of(row) for row in rows}, expected)
        return {row["context"]: row["flags"] for row in rows}


class Views(ReportCase):
    @classmethod
    def setUpClass(cls):
        cls.capture = busy_capture(reports=9000, first_tick=2**32 - 50_000_000)
        cls.capture.lose_buffer(HZ, 0x100)
        cls.capture.reports(50)
        cls.end = cls.capture.now

    def test_the_total_is_the_sum_of_all_deltas_across_every_wrap(self):
        row, = self.raw(self.capture, "--by", "total")
        self.assertEqual(counters_of(row), self.capture.sums())
        self.assertEqual((row["start_ns"], int(row["end_ns"]), row["flags"]), ("0", ns_of(self.end), "gap"))

    def test_an_interval_belongs_to_the_context_that_opens_it(self):
        self.assert_contexts(self.capture)

    def test_a_window_splits_the_intervals_at_its_edges(self):
        self.assert_contexts(self.capture, "--from", "1.0001s", "--to", "6543210us", start=ticks_of(1_000_100_000),
                             end=ticks_of(6_543_210_000))

    def test_a_span_is_an_unbroken_run_of_one_context(self):
        expected = []
        for start, end, owner, deltas in self.capture.intervals:
            if not expected or expected[-1][0] != owner or expected[-1][2] != start:
                expected.append([owner, start, start, dict.fromkeys(deltas, 0)])
            expected[-1][2:] = end, {name: value + deltas[name] for name, value in expected[-1][3].items()}
        rows = self.raw(self.capture, "--by", "span")
        self.assertEqual([(r["context"], int(r["start_ns"]), int(r["end_ns"]), counters_of(r)) for r in rows], [
            (context_name(owner), ns_of(start), ns_of(end), sums) for owner, start, end, sums in expected])
        self.assertEqual([row["flags"] for row in rows], [""] * (len(rows) - 2) + ["gap", "gap"])

    def test_samples_are_the_intervals_with_an_empty_row_for_the_gap(self):
        rows = self.raw(self.capture, "--by", "sample")
        gap = rows.pop(-51)
        self.assertEqual((gap["flags"], gap["A0"], int(gap["end_ns"]) - int(gap["start_ns"])), ("gap", "", 10**9))
        self.assertEqual([(r["context"], int(r["start_ns"]), counters_of(r)) for r in rows], [
            (context_name(owner), ns_of(start), deltas) for start, _, owner, deltas in self.capture.intervals])

    def test_every_view_of_a_window_adds_up_to_its_total(self):
        window = ("--from", "777777us", "--to", "4.00001s")
        expected = self.capture.sums(ticks_of(777_777_000), ticks_of(4_000_010_000))
        for view in ("total", "context", "span", "sample", "interval=1234us", "interval=3s"):
            rows = [counters_of(row) for row in self.raw(self.capture, "--by", view, *window)]
            self.assertEqual({name: sum(row[name] for row in rows) for name in expected}, expected, view)

    def test_fixed_windows_hold_their_share_and_are_empty_inside_a_gap(self):
        rows = self.raw(self.capture, "--by", "interval=333ms")
        self.assertEqual(len(rows), -(-ns_of(self.end) // 333_000_000))
        for number, row in enumerate(rows):
            start, end = ticks_of(number * 333_000_000), ticks_of((number + 1) * 333_000_000)
            expected = self.capture.sums(start, end)
            self.assertEqual(int(row["start_ns"]), number * 333_000_000)
            self.assertEqual(row["flags"], "gap" if expected["GPU_TIME"] < min(end, self.end) - start else "")
            self.assertEqual(counters_of(row) if row["A0"] else None, expected if expected["GPU_TIME"] else None)
        self.assertGreaterEqual(sum(not row["A0"] for row in rows), 2)

    def test_a_window_shorter_than_the_period_is_an_estimate(self):
        rows = self.raw(self.capture, "--by", "interval=100us", "--to", "1ms")
        self.assertEqual([row["flags"] for row in rows], ["estimate"] * 10)
        for view in ("total", "context", "span", "sample"):
            rows = self.raw(self.capture, "--by", view, "--from", "100us", "--to", "200us")
            self.assertEqual([row["flags"] for row in rows], ["estimate"], view)

    def test_one_context_can_be_picked_in_any_view(self):
        for view in ("total", "context", "span", "interval=1s"):
            rows = self.raw(self.capture, "--by", view, "--context", "0x180")
            self.assertEqual(sum(int(row["A2"] or 0) for row in rows), self.capture.sums(context=0x180)["A2"], view)

    def test_a_context_that_never_ran_has_counts_of_zero_and_no_ratios(self):
        self.raw(self.capture)
        row, = self.table("report", "in.oat", "--context", "0x980", "-c", "A2,GpuTime,GpuBusy,AvgGpuCoreFrequency")
        self.assertEqual(list(row.values())[3:], ["0", "0", "", ""])

    def test_rows_are_filtered_and_ranked_also_by_counters_that_are_not_shown(self):
        spans = self.raw(self.capture, "--by", "span")
        wanted = [row for row in spans if row["context"] == "0x80" and int(row["GPU_TIME"]) > 20 * PERIOD]
        wanted.sort(key=lambda row: -int(row["A2"]))
        rows = self.table("report", "in.oat", "--by", "span", "-c", "gpu_clock", "--sort", "a2", "--top", 7, "--where",
                          f"context == 0x80 and GpuTime > {ns_of(20 * PERIOD)}ns")
        self.assertEqual([(row["start_ns"], row["GPU_CLOCK"]) for row in rows],
                         [(row["start_ns"], row["GPU_CLOCK"]) for row in wanted[:7]])
        self.assertEqual(list(rows[0]), ["context", "start_ns", "end_ns", "flags", "GPU_CLOCK"])
        ascending = self.table("report", "in.oat", "--by", "span", "-c", "A2", "--sort", "A2:asc")
        self.assertEqual([int(row["A2"]) for row in ascending], sorted(int(row["A2"]) for row in spans))

    def test_every_format_states_the_coverage(self):
        self.raw(self.capture)
        coverage = 100 * (self.end - HZ) / self.end
        self.assertAlmostEqual(self.json("report", "in.oat")["coverage"], coverage, 5)
        self.assertAlmostEqual(float(self.table("report", "in.oat", "-c", "coverage")[0]["coverage"]), coverage, 5)
        self.assertIn(f"Coverage {int(coverage * 100) / 100:.2f}%",
                      self.oatrace("report", "in.oat", "--by", "context").stdout)
        self.assertIn("coverage is", self.oatrace("report", "in.oat", "--format", "csv").stderr)


class Losses(ReportCase):
    def test_lost_reports_are_placed_by_spacing_and_bridged(self):
        capture = Capture()
        capture.report(context=0x80)
        capture.reports(5)
        capture.add(REPORT_LOST)
        capture.reports(4)
        capture.report(3 * PERIOD)
        capture.reports(2)
        self.assertEqual(self.assert_contexts(capture), {"0x80": "bridged"})
        self.assertEqual([row["flags"] for row in self.raw(capture, "--by", "sample")], [""] * 9 + ["bridged", "", ""])

    def test_an_interval_in_which_a_counter_could_wrap_is_a_gap(self):
        capture = Capture()
        capture.report(context=0x80)
        capture.reports(5)
        capture.report(int(3.2 * HZ))  # 2^32 clocks at 1.3 GHz take 3.30 s
        capture.report(int(3.4 * HZ), counts=False)
        capture.reports(5)
        self.assertEqual(self.assert_contexts(capture), {"0x80": "gap"})

    def test_times_stay_right_after_a_gap_that_outlasts_the_timestamp(self):
        for correlates_first, seconds in itertools.product((True, False), (224, 600, 4000)):
            (self.dir / "in.oat").unlink(missing_ok=True)
            capture = Capture()
            capture.report(context=0x80)
            capture.reports(5)
            capture.run(seconds * HZ)
            if correlates_first:
                capture.correlate()
            capture.lose_buffer(0)
            capture.reports(5)
            self.assertEqual(int(self.raw(capture, "--by", "span")[1]["start_ns"]), ns_of(5 * PERIOD + seconds * HZ))

    def test_two_correlations_far_apart_still_place_a_short_gap(self):
        capture = Capture()
        capture.report(context=0x80)
        capture.reports(5)
        capture.lose_buffer(5 * HZ)
        capture.reports(200, 2 * HZ)
        self.assertEqual(int(self.raw(capture, "--by", "span")[1]["start_ns"]), ns_of(5 * PERIOD + 5 * HZ))

    def test_lost_reports_that_hide_a_lap_of_the_timestamp_are_a_gap(self):
        capture = Capture()
        capture.report(context=0x80)
        capture.reports(5)
        capture.add(REPORT_LOST)
        capture.report(2**32 + HZ, counts=False)
        capture.reports(5)
        self.assertEqual(self.assert_contexts(capture), {"0x80": "gap"})
        self.assertEqual(int(self.raw(capture)[0]["end_ns"]), ns_of(10 * PERIOD + 2**32 + HZ))

    def test_counters_that_start_again_from_zero_are_a_gap(self):
        capture = Capture(Battlemage)
        capture.report(context=0x80)
        capture.reports(5)
        capture.values = {name: value if name == "GPU_TIME" else 0 for name, value in capture.values.items()}
        capture.context = "unknown"
        capture.report(counts=False)
        capture.reports(5)
        self.assertEqual(self.assert_contexts(capture), {"0x80": "gap", "unknown": "gap"})

    def test_a_loss_at_the_end_lasts_until_the_last_correlation(self):
        capture = Capture()
        capture.report(context=0x80)
        capture.reports(5)
        capture.run(10 * HZ)
        capture.add(BUFFER_LOST)
        row, = self.raw(capture)
        self.assertEqual((int(row["end_ns"]), row["flags"]), (ns_of(capture.now), "gap"))
        self.assertEqual(self.table("info", "in.record")[0]["duration_ns"], row["end_ns"])

    def test_stale_reports_are_not_counted_twice(self):
        capture = Capture(Battlemage)
        capture.report(context=0x80)
        capture.reports(20)
        capture.parts += capture.parts[-10:-5]
        capture.report(context=0x100, counts=False)
        capture.reports(5)
        self.assertEqual(self.assert_contexts(capture), {"0x80": "gap", "0x100": "gap"})

    def test_a_timestamp_that_is_set_back_costs_one_interval(self):
        capture = Capture(first_tick=100 * HZ)
        capture.report(context=0x80)
        capture.reports(20)
        capture.values["GPU_TIME"] -= 50 * HZ
        capture.report(counts=False)
        capture.reports(20)
        self.assertEqual(self.assert_contexts(capture), {"0x80": "gap"})

    def test_repeated_reports_are_skipped_and_counted(self):
        capture = Capture(Battlemage)
        capture.report(context=0x80)
        for _ in range(10):
            capture.report()
            capture.add(SAMPLE, capture.latest)
            capture.add(SAMPLE, capture.latest)
        capture.add(BUFFER_LOST)
        capture.add(SAMPLE, capture.latest)
        capture.report(context=0x100, counts=False)
        capture.report()
        self.assert_contexts(capture)
        self.assertEqual(len(self.raw(capture, "--by", "sample")), 12)
        for name in ("in.record", "in.oat"):
            row, = self.table("info", name)
            self.assertEqual((row["reports"], row["duplicates"], row["buffers_lost"]), ("34", "21", "1"))


class Contexts(ReportCase):
    def test_a_latched_context_is_unknown_until_a_switch_and_again_after_a_gap(self):
        capture = Capture(Battlemage)
        capture.report(context="unknown", reason=TIMER)
        capture.reports(3)
        capture.report(context=0x80)
        capture.reports(5000)
        capture.report(100, reason=MMIO, field=0xC0FFEE)
        capture.report(100, reason=0, field=0xC0FFEE)
        capture.report(context=None)
        capture.reports(2)
        capture.report(context=0x100)
        capture.reports(2)
        capture.context = "unknown"
        capture.lose_buffer(HZ)
        capture.reports(3)
        self.assertEqual(list(self.assert_contexts(capture)), ["unknown", "0x80", "none", "0x100"])

    def test_deltas_past_32_bits_are_exact(self):
        for gpu, name, step in ((TigerLake, "A7", 2**39 + 12345), (Battlemage, "PEC9", 2**60 + 7)):
            (self.dir / "in.oat").unlink(missing_ok=True)
            capture = Capture(gpu)
            capture.report(context=0x80)
            for _ in range(9):
                capture.values[name] += step
                capture.report()
                capture.intervals[-1][3][name] += step
            self.assert_contexts(capture)
            self.assert_contexts(capture, "--from", "1ms", "--to", "5ms", start=19200, end=96000)


class Counters(ReportCase):
    def test_a_file_without_its_xml_gives_raw_and_fixed_counters(self):
        capture = busy_capture(reports=200)
        result = self.oatrace("report", capture.write(self.dir / "in.record"), "--format", "json")
        self.assertIn("oatrace-fetch-metrics", result.stderr)
        row, = self.json("report", "in.record", "-c", "all")["rows"]
        sums = capture.sums()
        self.assertEqual((row["GpuTime"], row["VsThreads"]), (ns_of(sums["GPU_TIME"]), sums["A1"]))
        self.assertAlmostEqual(row["GpuBusy"], 100 * sums["A0"] / sums["GPU_CLOCK"], 5)
        self.assertNotIn("EuActive", row)

    def test_an_unknown_gpu_gives_raw_counters_and_takes_a_platform(self):
        capture = busy_capture(reports=200, pci_id=0xFFF0)
        self.assert_contexts(capture)
        self.assertIn("GpuBusy", self.table("report", "in.record", "--platform", "TGLGT2")[0])

    def test_several_files_go_into_one_table(self):
        one, two = busy_capture(reports=100), busy_capture(Battlemage, reports=100)
        rows = self.table("report", one.write(self.dir / "=one.record"), two.write(self.dir / "two,.record"), "-c",
                          "A1,PEC2")
        self.assertEqual([(row["file"], row["A1"], row["PEC2"]) for row in rows],
                         [("'=one.record", str(one.sums()["A1"]), ""), ("two,.record", "", str(two.sums()["PEC2"]))])

    def test_standard_input_can_be_a_pipe(self):
        capture = busy_capture(reports=100)
        data = (self.dir / capture.write(self.dir / "in.record")).read_bytes()
        converted = self.oatrace("convert", "-", "-o", "-", input=data, text=False).stdout
        output = self.oatrace("report", "-", "-c", "A2", "--format", "csv", input=converted, text=False).stdout
        self.assertEqual(int(output.split(b",")[-1]), capture.sums()["A2"])


class BadInput(ReportCase):
    def test_each_mistake_gets_one_line_with_its_cause(self):
        self.raw(busy_capture(reports=100))
        (self.dir / "text").write_text("hello\n" * 100)
        (self.dir / "empty").touch()
        (self.dir / "future.record").write_bytes(struct.pack("<IHHII", 65536, 0, 16, 2, 0))
        for arguments, words in (
            (["missing.oat"], "No such file"), (["text"], "not an oatrace or IGT recording"), (["empty"], "is empty"),
            (["."], "folder"), (["future.record"], "version 2"), (["in.oat", "-c", "GpuBussy"], "did you mean GpuBusy"),
            (["in.oat", "--by", "contxt"], "did you mean context"), (["in.oat", "--by", "interval"], "interval=10ms"),
            (["in.oat", "--by", "interval=1ns"], "shorter than a tick"), (["in.oat", "--by", "interval=0"], "shorter"),
            (["in.oat", "--from", "5"], "unit"), (["in.oat", "--by", "span", "--from", "1h"], "before the window"),
            (["in.oat", "--from", "2ms", "--to", "1ms"], "--to must be later"), (["in.oat", "--format", "xml"], "csv"),
            (["in.oat", "--by", "span", "--context", "game"], "not a context"), (["in.oat", "--nope"], "--nope"),
            (["in.oat", "--where", "GpuBusy >> 5"], "column 10"), (["in.oat", "--sort", "Nope"], "no counter Nope"),
            (["in.oat", "--by", "range"], "--ranges"), (["in.oat", "--by", "total", "--unit", "media"], "unit"),
        ):
            message = self.refused("report", *arguments)
            self.assertIn(words, message)
            self.assertEqual(message.count("\n"), 1, message)

    def test_a_full_disk_is_an_error(self):
        self.raw(busy_capture(reports=100))
        result = self.run_program("sh", "-c", '"$0" report in.oat --by sample --format csv >/dev/full', harness.OATRACE,
                                  status=2)
        self.assertIn("No space left", result.stderr)


if __name__ == "__main__":
    harness.main()
