"""Queries from end to end: the example host under the simulator, and the replay of what it records."""
import csv
import io
import json
import re
import subprocess

import harness

EXAMPLE = harness.BUILD / "oatrace-query-example"
KEYS = ["query", "context", "start_ns", "end_ns", "flags"]
GPUS = ["hsw", "bdw", "sklgt2", "tglgt2", "tglgt2 --driver xe", "mtlgt2", "mtlgt2 --driver xe", "bmg"]
SHARED_COUNTERS = ("bdw", "sklgt2")


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def has_values(row):
    return any(value for name, value in row.items() if name not in KEYS)


class Case(harness.Case):
    def simulate(self, gpu, *command, **options):
        return self.oatrace("simulate", "-g", *gpu.split(), "--totals", "truth.json", "--log", "log", "--", *command,
                            **options)

    def replay(self, *arguments, file="q.oat", **options):
        return self.oatrace("report", file, "--by", "query", "--format", "csv", *arguments, **options)

    def record(self, gpu, *arguments):
        """The example's rows, which the replay must repeat byte for byte."""
        self.live = self.simulate(gpu, EXAMPLE, "-o", "q.oat", *arguments)
        self.replayed = self.replay("-c", "all")
        self.assertEqual(self.live.stdout, self.replayed.stdout)
        self.machine = json.loads((self.dir / "truth.json").read_text())
        self.truth = {str(query["query"]): query for query in self.machine["queries"]}
        return rows_of(self.live.stdout)

    def log(self):
        return [line.split(" ", 1)[1] for line in (self.dir / "log").read_text().splitlines()]

    def assert_true_totals(self, gpu):
        """Every row that has values has the simulator's."""
        rows = [row for row in rows_of(self.replay("-c", "raw").stdout) if has_values(row)]
        self.assertTrue(rows)
        for row in rows:
            truth = self.truth[row["query"]]
            self.assertEqual({name: int(row[name]) for name in row if name not in KEYS}, truth["counters"])
            self.assertEqual(row["context"], "none" if gpu.startswith("hsw") else truth["context"])
            self.assertEqual(row["flags"], "disjoint" if gpu.startswith(SHARED_COUNTERS) and truth["switches"] else "")
            self.assertAlmostEqual(int(row["end_ns"]) - int(row["start_ns"]), truth["end_ns"] - truth["start_ns"],
                                   delta=2)


class Results(Case):
    def check_every_gpu(self):
        for gpu in GPUS:
            with self.subTest(gpu):
                rows = self.record(gpu + " --machine timestamp=4294667296")
                self.assertEqual(list(rows[0])[:5], KEYS)
                self.assertEqual(sorted(int(row["query"]) for row in rows), list(range(1, 25)))
                self.assertTrue(all(all(row[name] for name in row if name != "flags") for row in rows))
                self.assertTrue(any(query["switches"] for query in self.truth.values()))
                self.assert_true_totals(gpu)

    def test_live_and_replayed_results_are_the_true_totals(self):
        self.check_every_gpu()

    @harness.needs_reference
    def test_so_are_those_of_intels_sets(self):
        self.use_xml()
        self.check_every_gpu()

    def test_queries_overlap_and_nest(self):
        spans = {int(row["query"]): (int(row["start_ns"]), int(row["end_ns"])) for row in self.record("sklgt2")}
        self.assertTrue(spans[1][0] < spans[5][0] < spans[5][1] < spans[1][1])
        self.assertTrue(spans[2][0] < spans[3][0] < spans[2][1] < spans[3][1])

    def test_raw_queries_give_mdapis_fields(self):
        for gpu in GPUS:
            with self.subTest(gpu):
                for row in self.record(gpu, "--kind", "raw"):
                    truth = self.truth[row["query"]]
                    counters = truth["counters"]
                    self.assertEqual(int(row["TotalTime"]),
                                     counters["GPU_TIME"] * 10**9 // self.machine["timestamp_hz"])
                    self.assertEqual(int(row["OaCntr0"]), counters.get("A0", counters.get("PEC0")))
                    self.assertEqual(row["SplitOccured"], str(int(row["flags"] == "disjoint")))
                    if gpu != "hsw":
                        self.assertEqual((int(row["GPUTicks"]), row["ReportId"]), (counters["GPU_CLOCK"], "128"))
                        self.assertEqual(int(row["CoreFrequency"]), self.machine["clock_hz"])
                    if gpu in ("hsw", *SHARED_COUNTERS):
                        self.assertEqual(int(row["PerfCounter2"]), truth["registers"]["PERFCNT1"])
                self.assert_true_totals(gpu)

    def test_pipeline_statistics_are_scaled_by_generation_and_need_no_stream(self):
        for gpu in GPUS:
            with self.subTest(gpu):
                rows = self.record(gpu + " --machine unprivileged", "--kind", "pipeline")
                self.assertEqual((len(rows), len(rows[0])), (24, 25))
                for row in rows:
                    values = {name: int(value) for name, value in row.items() if name not in KEYS}
                    self.assertLessEqual(values.items(), self.truth[row["query"]]["registers"].items())
                    self.assertGreater(values["PSInvocations"], 0)
                self.assertFalse([line for line in self.log() if "STREAM_OPEN" in line])

    @harness.needs_reference
    def test_haswells_compute_set_gives_busy_eus_bytes_and_atomics(self):
        self.use_xml()
        # Each query outlasts several wraps of the 32-bit counters of active EUs.
        for row in self.record("hsw --scenario compute --speed 100", "-m", "ComputeBasic", "-n", "8", "-t", "1s"):
            raw, registers = self.truth[row["query"]]["counters"], self.truth[row["query"]]["registers"]
            self.assertGreater(raw["A0"], 2**32)
            for name, share in ("GpuBusy", raw["A41"]), ("EuActive", raw["A0"] // 20), ("EuStall", raw["A1"] // 20):
                self.assertAlmostEqual(float(row[name]), 100 * share / raw["C2"], places=5)
            for name, first, second, size in (
                    ("UntypedBytesRead", "B0", "B1", 64), ("UntypedBytesWritten", "B2", "B3", 64),
                    ("TypedBytesRead", "B4", "B5", 64), ("TypedBytesWritten", "B6", "B7", 64),
                    ("SlmBytesWritten", "C4", "C5", 64), ("SlmBytesRead", "C6", "C7", 64),
                    ("TypedAtomics", "C0", "C1", 1)):
                self.assertEqual(int(row[name]), (raw[first] + raw[second]) * size)
            self.assertGreater(int(row["SlmBytesRead"]), 0)
            self.assertEqual([int(row["LlcAccesses"]), int(row["LlcHits"])],
                             [registers["PERFCNT0"], registers["PERFCNT1"]])
        self.assertIn("only in queries", self.refused("report", "q.oat", "-c", "LlcHits"))

    def test_a_thousand_queries_can_be_open_at_once(self):
        self.assertEqual(len(self.record("sklgt2", "-n", "3000", "-w", "1000", "-t", "20us")), 3000)
        self.assert_true_totals("sklgt2")


class Streams(Case):
    def life(self):
        return [line.split()[0] for line in self.log() if re.match("STREAM_OPEN|ENABLE|DISABLE|CONFIG|CLOSE", line)]

    def test_a_change_of_set_goes_through_the_config_ioctl(self):
        for gpu in "sklgt2", "bmg":
            rows = self.record(gpu, "-m", "Basic,PipelineStatistics,Raw", "-n", "5")
            self.assertEqual(self.life(), "STREAM_OPEN ENABLE DISABLE CONFIG ENABLE DISABLE CLOSE".split())
            names = ["GpuTime", "IAVertices", "TotalTime"]
            self.assertEqual([name for row in rows[::5] for name in names if row[name]], names)
            self.assertLess(int(rows[4]["end_ns"]), int(rows[5]["start_ns"]))
            self.assertEqual(sum("REMOVE_CONFIG 0" in line for line in self.log()), 2)

    def test_a_kernel_without_that_ioctl_gets_a_new_stream(self):
        self.record("sklgt2 --machine perf-revision=1", "-m", "Basic,Raw", "-n", "3")
        self.assertEqual(self.life().count("STREAM_OPEN"), 2)

    def test_xe_gets_syncs_where_it_offers_them(self):
        for kernel, count in ("6.11", 0), ("6.13", 2):
            self.record(f"bmg --machine kernel={kernel}", "-m", "Basic,Raw", "-n", "3")
            self.assertEqual(self.log().count("property 10=1"), count)

    def test_both_drivers_are_told_the_context_and_to_hold_preemption(self):
        for driver, properties in ("i915", {"property 1=1", "property 6=1"}), ("xe", {"property 7=1", "property 9=1"}):
            self.record(f"tglgt2 --driver {driver}", "--hold-preemption", "-n", "3")
            self.assertLessEqual(properties, set(self.log()))
        too_old = self.simulate("sklgt2 --machine perf-revision=2", EXAMPLE, "--hold-preemption", status=2)
        self.assertIn("5.5", too_old.stderr)

    def test_the_period_stays_below_the_overflow_of_a_counter(self):
        self.record("hsw --speed 10", "--period", "10s", "-n", "3")
        overflow = 2**32 / (2 * self.machine["eus"] * self.machine["clock_hz"])
        self.assertTrue(overflow / 8 < self.machine["period_ticks"] / self.machine["timestamp_hz"] < overflow / 2)

    def test_waiting_sleeps(self):
        self.record("sklgt2 --scenario compute", "-n", "1", "-t", "100ms", "--period", "100ms")
        self.assertLess(len(self.log()), 300)

    def test_what_stands_in_the_way_is_named(self):
        for gpu, arguments, words in (("sklgt2 --machine unprivileged", [], "CAP_PERFMON"),
                                      ("bmg --machine busy", [], "is busy"),
                                      ("pvc", [], "render engine"), ("bdw", ["-m", "Basik"], "Basic"),
                                      ("mtlgt2", ["-m", "MediaBasic"], "no queries"), ("bdw", ["-n", "0"], "number"),
                                      ("bdw", ["-o", "/dev/full"], "disk is full")):
            self.assertIn(words, self.simulate(gpu, EXAMPLE, *arguments, status=2).stderr)
        self.assertIn("oatrace simulate", self.run_program(EXAMPLE, status=2).stderr)

    def test_the_api_keeps_its_promises(self):
        for gpu, tests in (("hsw", "any_*"), ("sklgt2", "any_*"), ("bmg", "any_*"), ("sklgt2 --speed 20", "gen9_*"),
                           ("sklgt2 --speed 1000", "slow_*"), ("bmg --scenario compute", "xe2_*")):
            with self.subTest(gpu):
                self.assertRegex(self.simulate(gpu, harness.program("query_host"), tests).stderr, r"PASSED  \] [1-9]")

    @harness.needs_program("c++")
    def test_the_header_stands_alone_in_cpp(self):
        subprocess.run(["c++", "-std=c++11", "-Wall", "-Wextra", "-Werror", "-pedantic", "-fsyntax-only", "-xc++",
                        "-I", harness.SOURCE / "include", harness.SOURCE / "include/oatrace/query.h"], check=True)


class Faults(Case):
    # One query after the other keeps the stream enabled from its first moment to well past the fault.
    LONG = ["-n", "400", "-t", "3ms"]

    def assert_some_fail(self, rows, reason):
        failed = [row for row in rows if not has_values(row)]
        self.assertTrue(failed)
        self.assertEqual(failed, [row for row in rows if row["flags"] == "gap"])
        self.assertRegex(self.live.stderr, rf"query {failed[0]['query']} has no values: .*{reason}")
        self.assertRegex(self.replayed.stderr, rf"query {failed[0]['query']} has no values: .*{reason}")
        return failed

    def test_a_lost_buffer_fails_the_queries_that_needed_it_and_no_others(self):
        for gpu in "hsw", "sklgt2":
            rows = self.record(gpu + " --speed 4 --fault buffer-lost@1200ms+100ms", *self.LONG)
            self.assertLess(len(self.assert_some_fail(rows, "lost its buffer")), 60)
            self.assert_true_totals(gpu)

    def test_from_gen12_on_no_query_needs_the_buffer(self):
        rows = self.record("bmg --speed 4 --fault buffer-lost@1200ms+100ms", *self.LONG)
        self.assertTrue(all(map(has_values, rows)))
        self.assert_true_totals("bmg")

    def test_lost_reports_are_bridged(self):
        rows = self.record("hsw --speed 4 --fault report-lost@1200ms", *self.LONG)
        self.assertEqual({row["flags"] for row in rows}, {"", "bridged"})
        for row in rows_of(self.replay("-c", "A0").stdout):
            self.assertEqual(int(row["A0"]), self.truth[row["query"]]["counters"]["A0"])

    def test_a_lost_report_fails_no_query_that_began_before_the_first_report(self):
        rows = self.record("sklgt2 --fault report-lost@10ms")
        self.assertEqual([row["query"] for row in rows if int(row["query"]) <= 3 and not has_values(row)], [])

    def test_a_suspend_fails_the_queries_under_way(self):
        for gpu in "sklgt2", "bmg":
            self.assert_some_fail(self.record(gpu + " --speed 4 --fault suspend@1200ms", *self.LONG), "clock jumped")

    def test_a_query_in_which_a_counter_could_wrap_unseen_fails(self):
        self.assert_some_fail(self.record("tglgt2 --speed 100", "-n", "2", "-t", "4s"), "so long")

    def test_a_gpu_that_vanishes_ends_the_host_and_leaves_a_whole_file(self):
        self.simulate("sklgt2 --speed 4 --fault unplug@1200ms", EXAMPLE, "-o", "q.oat", *self.LONG, status=2)
        self.oatrace("verify", "q.oat")


class Files(Case):
    def test_text_shows_the_counters_of_raw_queries_by_default(self):
        self.record("sklgt2", "--kind", "raw")
        self.assertIn("OaCntr0", self.oatrace("report", "q.oat", "--by", "query").stdout)
        self.assertIn("OaCntr0", self.oatrace("report", "q.oat", "--by", "context").stdout)

    def test_rows_can_be_chosen_and_sorted(self):
        rows = self.record("sklgt2")
        start, end = int(rows[6]["start_ns"]), int(rows[17]["end_ns"]) + 1
        inside = [row for row in rows if int(row["start_ns"]) >= start and int(row["end_ns"]) < end]
        window = ["--from", f"{start}ns", "--to", f"{end}ns"]
        self.assertEqual(rows_of(self.replay(*window).stdout), inside)
        self.assertEqual(rows_of(self.replay("--context", "0x80").stdout), rows)
        self.assertEqual(rows_of(self.replay("--context", "0x100").stdout), [])
        self.assertEqual(rows_of(self.replay("--sort", "query").stdout),
                         sorted(rows, key=lambda row: int(row["query"])))
        self.assertEqual(rows_of(self.replay("--where", "GpuTime > 2000000").stdout),
                         [row for row in rows if int(row["GpuTime"]) > 2000000])
        self.assertIn("earlier --from", self.replay("--from", "1h", status=2).stderr)
        self.oatrace("convert", "q.oat", "-o", "cut.oat", *window)
        self.assertEqual(rows_of(self.replay(file="cut.oat").stdout), inside)
        self.assertEqual(self.json("info", "cut.oat")["queries"], len(inside))
        self.oatrace("verify", "cut.oat")

    def test_a_copy_replays_the_same_without_any_metric_files(self):
        if harness.REFERENCE:
            self.use_xml()
        self.record("bdw", "-m", "PipelineStatistics,Basic,Raw", "-n", "9")
        self.env.pop("OATRACE_METRICS", None)
        self.oatrace("convert", "q.oat", "-o", "copy.oat")
        self.assertEqual(self.replay("-c", "all", file="copy.oat").stdout, self.live.stdout)
        self.assertEqual(self.json("info", "copy.oat")["queries"], 27)

    def test_the_other_views_work_on_the_reports_of_queries(self):
        self.record("sklgt2", "-m", "Basic,PipelineStatistics")
        contexts = {row["context"]: row for row in self.table("report", "q.oat", "--by", "context", "-c", "raw")}
        self.assertEqual({name: int(contexts["0x80"][name]) for name in self.machine["contexts"]["0x80"]},
                         self.machine["contexts"]["0x80"])
        self.assertIn("--by query", self.oatrace("report", "q.oat").stdout)

    def test_a_file_with_only_queries_points_to_their_view(self):
        self.record("sklgt2", "--kind", "pipeline")
        summary = self.oatrace("report", "q.oat").stdout
        self.assertRegex(summary, "Queries +24, .*--by query")
        self.assertNotRegex(summary, "unknown|Duration")
        self.assertIn("--by query", self.refused("diff", "q.oat", "q.oat"))

    def test_a_file_without_queries_says_so(self):
        self.simulate("sklgt2", harness.OATRACE, "record", "-t", "20ms", "-o", "q.oat")
        result = self.replay()
        self.assertEqual(rows_of(result.stdout), [])
        self.assertIn("has no queries", result.stderr)

    def test_damage_costs_only_the_queries_that_it_touches_and_changes_no_value(self):
        self.run_program(harness.program("query_recording"), "whole.oat", "sklgt2", "60000", "20")
        whole = (self.dir / "whole.oat").read_bytes()
        true = {row["query"]: row for row in rows_of(self.replay("-c", "A0", file="whole.oat").stdout)}
        self.assertEqual(sum(map(has_values, true.values())), 60000)
        middle = len(whole) // 2
        for data, least in (whole[:middle] + bytes(8) + whole[middle + 8:], 30000), (whole[:-middle // 8], 30000):
            (self.dir / "q.oat").write_bytes(data)
            result = self.replay("-c", "A0", status=3)
            rows = rows_of(result.stdout)
            sound = [row for row in rows if has_values(row)]
            self.assertTrue(least < len(sound) < len(rows))
            self.assertTrue(all(row == true[row["query"]] for row in sound))
            self.assertIn("damaged or unfinished", result.stderr)
            self.assertLess(len(result.stderr.splitlines()), 15)


if __name__ == "__main__":
    harness.main()
