"""The default report."""
import re

import harness
import steady
from igt_files import HZ, Battlemage, busy_capture
from steady import Steady


class Summary(steady.Case):
    def summary(self, *arguments, locale="C", **options):
        text = self.oatrace("report", *arguments, env={"LC_ALL": locale}, **options).stdout
        self.assertLessEqual(len(text.splitlines()), 30, text)
        self.assertLessEqual(max(map(len, text.splitlines())), 100, text)
        return text

    def line(self, text, heading):
        return re.search(rf"^{heading} +(.*)", text, re.MULTILINE)[1]

    def test_key_counters_are_in_human_units(self):
        text = self.summary(self.steady(seconds=2, GpuBusy=97.5, EuActive=90, GtiReadThroughput=2**30 / 480e6))
        self.assertRegex(self.line(text, "Device"), "^Tiger Lake GT2, 96 EUs, render unit, RenderBasic")
        self.assertRegex(self.line(text, "Duration"), "^2 s, coverage 100%")
        self.assertRegex(self.line(text, "GpuBusy"), r"^97\.5%  #+$")
        self.assertRegex(self.line(text, "AvgGpuCoreFrequency"), "^960 MHz")
        self.assertRegex(self.line(text, "GtiReadThroughput"), "^2 GiB/s  #+ to 2 GiB/s$")
        self.assertRegex(self.line(text, "Verdict"), "^ALU")

    def test_sparklines_follow_the_load_in_either_character_set(self):
        name = self.save(Steady().hold(1, GpuBusy=0).hold(1, GpuBusy=100))
        self.assertRegex(self.line(self.summary(name), "GpuBusy"), "^50%  _{21,22}.?#{21,22}$")
        self.assertRegex(self.line(self.summary(name, locale="en_GB.utf8"), "GpuBusy"), "^50%  ▁{21,22}.?█{21,22}$")
        self.assertEqual(self.summary(name, "--ascii", locale="C.UTF-8"), self.summary(name, "-j", 3))

    def test_a_gap_shows_where_it_is(self):
        text = self.summary(self.with_gap(GpuBusy=100))
        self.assertRegex(self.line(text, "Duration"), "^5 s, coverage 80.00%")
        self.assertRegex(self.line(text, "GpuBusy"), r"^100%  #{18}\?{8}#{18}$")
        self.assertRegex(self.line(text, "Gaps"), r"^1 s  \.{17}x{10}\.{17}$")

    def test_a_gap_far_longer_than_the_data_still_fits(self):
        capture = busy_capture(Battlemage, reports=20)
        capture.lose_buffer(HZ * 10**7)
        capture.reports(3)
        self.assertRegex(self.line(self.summary(self.save(capture)), "Gaps"), " x{44}$")

    def test_contexts_rank_by_busy_time_and_none_is_not_idle(self):
        capture = Steady().hold(3, 0x80, GpuBusy=10).hold(1, None, GpuBusy=100)
        for context in range(0x100, 0x100 + 500 * 0x20, 0x20):
            capture.hold(0.01, context, GpuBusy=50)
        text = self.summary(self.save(capture))
        self.assertEqual(self.line(text, "Contexts"),
                         "none 1 s busy, 0x80 300 ms, 0x100 5 ms, 0x120 5 ms, and 498 more")
        self.assertNotIn("idle", text)

    def test_a_window_or_a_context_narrows_it(self):
        name = self.save(Steady().hold(1, 0x80, GpuBusy=20).hold(1, 0x100, GpuBusy=100, EuActive=90))
        for choice in (["--from", "1s"], ["--context", "0x100"], ["--from", "1.2s", "--to", "1.3s"]):
            text = self.summary(name, *choice)
            self.assertRegex(self.line(text, "GpuBusy"), "^100%")
            self.assertRegex(self.line(text, "Verdict"), "^ALU")
        self.assertIn("No time is accounted for", self.summary(name, "--context", "0x999"))
        self.assertIn("before the window", self.refused("report", name, "--from", "3s"))

    def test_a_clock_that_never_moves_draws_a_warning_and_no_verdict(self):
        capture = Steady()
        capture.clocks_per_tick = 0
        text = self.summary(self.save(capture.hold(1)))
        self.assertIn("never moved", self.line(text, "Warning"))
        self.assertRegex(self.line(text, "Verdict"), "^cannot tell")

    def test_an_unknown_gpu_gets_its_raw_counters(self):
        text = self.summary(self.save(Steady(pci_id=0x1234).hold(1, GpuBusy=50)))
        self.assertRegex(self.line(text, "A0"), "^480 M/s")
        self.assertRegex(self.line(text, "Verdict"), "^cannot tell. The GPU is not known")

    def test_a_file_without_reports_and_a_cut_one_are_summarized(self):
        self.assertIn("No time is accounted for", self.summary(self.save(Steady())))
        self.assertIn("GPU underused", self.summary(self.cut_short(self.steady(GpuBusy=5)), status=3))

    def test_each_file_gets_its_own(self):
        text = self.oatrace("report", self.steady("a", GpuBusy=5), self.steady("b", GpuBusy=99, EuActive=99)).stdout
        self.assertEqual(re.findall(r"^(?:File|Verdict) +([\w ]+)", text, re.MULTILINE),
                         ["a", "GPU underused", "b", "ALU"])

    def test_processes_and_hostile_markers_fit_the_screen(self):
        del self.env["OATRACE_METRICS"]
        script = ('for name in "$(printf "\\033[2J")" "$(printf "%0200d" 1)" 日本語日本語日本語日本語日本語 a b c; do '
                  '"$0" mark begin "$name"; sleep 0.1; "$0" mark end "$name"; done')
        text = self.summary(self.simulate("-g tglgt2", "--", "sh", "-ec", script, harness.OATRACE))
        self.assertIn("(simulated)", self.line(text, "Device"))
        self.assertRegex(self.line(text, "Processes"), r"^game \(pid 5000001\) [\d.]+ m?s busy, compositor")
        self.assertRegex(self.line(text, "Markers"), r"\(x1\) .* more$")
        self.assertNotIn("\033", text)

    def test_markers_are_ranked_unless_their_names_would_fill_the_memory(self):
        self.oatrace("convert", self.steady(GpuBusy=50), "-o", "plain.oat")
        for names, expected in ((2, r"^f\d \(x20000\) 100 ms busy, f\d \(x20000\) 100 ms$"), (40000, "^not ranked")):
            starts = [(5 * 10**12 + 10**8 + 20000 * number, f"f{number % names}") for number in range(40000)]
            self.run_program(harness.program("export_fixture"), "plain.oat", "marked.oat",
                             input="".join(f"b {ns} {name}\ne {ns + 10000} {name}\n" for ns, name in starts))
            text = self.summary("marked.oat")
            self.assertRegex(self.line(text, "Markers"), expected)
            self.assertEqual(self.line(text, "Contexts"), "0x80 500 ms busy")

    def test_stalls_and_queries_are_pointed_at(self):
        self.run_program(harness.program("stall_pack"), 2001, 1, "stalls.oat", input=b"\1" * 64 * 20, text=False)
        text = self.summary("stalls.oat")
        self.assertEqual(self.line(text, "Duration"), "20 ms")
        self.assertIn("oatrace stalls", self.line(text, "Also here"))
        self.assertRegex(self.line(text, "Verdict"), "^cannot tell. The file has no OA counters")
        self.run_program(harness.program("query_recording"), "queries.oat", "tglgt2", 10, 1)
        self.assertIn("--by query", self.line(self.summary("queries.oat"), "Also here"))

    def test_haswell_and_media_units_show_what_they_have(self):
        text = self.summary(self.simulate("-g hsw", "-t", "100ms"))
        self.assertRegex(self.line(text, "GpuBusyCycles"), "M/s")
        self.assertIn("GpuBusy,", self.line(text, "Lacking"))
        name = self.simulate("-g mtlgt2", "-u", "render,media", "-t", "100ms")
        self.assertIn("--unit media", self.line(self.summary(name), "Also here"))
        text = self.summary(name, "--unit", "media")
        self.assertRegex(self.line(text, "AvgGpuCoreFrequency"), "Hz")
        self.assertIn("render unit", self.line(text, "Verdict"))

    @harness.needs_reference
    def test_passes_share_one_screen(self):
        self.use_xml()
        sets = "RenderBasic,ComputeBasic,RenderPipeProfile,L3_1,L3_2,TDL_1"
        name = self.simulate("-g sklgt2", "-m", sets, "-t", "50ms")
        text = self.summary(name)
        self.assertIn("6 passes", text)
        occupancy, = self.table("report", name, "--pass", 2, "-c", "EuThreadOccupancy")
        self.assertAlmostEqual(float(self.line(text, "EuThreadOccupancy").split("%")[0]),
                               float(occupancy["EuThreadOccupancy"]), delta=0.006)
        self.assertNotIn("passes", self.summary(name, "--pass", 2))


if __name__ == "__main__":
    harness.main()
