"""Against the reference folder's generator, whose totals owe nothing to oatrace."""
import itertools

import harness
from igt_files import counters_of, stream_of

VARIANTS = {"plain": [], "wrap": ["-b", 4200000000], "gap": ["-l", 10]}


@harness.needs_reference
class Generator(harness.Case):
    def assert_totals(self, name, truth, has_gap):
        result = self.json("report", name, "--by", "context", "-c", "raw")
        self.assertEqual({row["context"]: counters_of(row) for row in result["rows"]}, truth["contexts"], name)
        self.assertAlmostEqual(result["duration_ns"] / 1e9, 25, 2)
        self.assertAlmostEqual(result["coverage"], 80 if has_gap else 100, 1 if has_gap else 9)

    def test_totals_are_exact_when_read_converted_and_recorded_again(self):
        for platform, workload, variant in itertools.product(("skl", "tgl", "bmg"), ("game", "compute", "desktop"),
                                                             VARIANTS):
            with self.subTest(platform=platform, workload=workload, variant=variant):
                exponent = 9 if harness.THOROUGH else 13
                truth = self.make_recording("in.record", "-p", platform, "-w", workload, "-t", 25, "-e", exponent,
                                            *VARIANTS[variant])
                self.oatrace("convert", "in.record", "-o", "converted.oat")
                self.oatrace("simulate", "--replay", "in.record", "--", harness.OATRACE, "record", "-o", "recorded.oat")
                for name in ("in.record", "converted.oat", "recorded.oat"):
                    self.assert_totals(name, truth, variant == "gap")

    def test_a_recording_of_a_replay_has_every_report_and_loss(self):
        for platform in ("tgl", "bmg"):
            self.make_recording("in.record", "-p", platform, "-t", 7, "-l", 1, "-e", 12)
            self.oatrace("convert", "in.record", "-o", "converted.oat")
            for source in ("in.record", "converted.oat"):
                self.oatrace("simulate", "--replay", source, "--", harness.OATRACE, "record", "-o", "recorded.oat")
                self.oatrace("convert", "recorded.oat", "-o", "back.record")
                self.assertEqual(*(stream_of((self.dir / name).read_bytes()) for name in ("back.record", "in.record")))

    def test_a_converted_file_reports_every_counter_without_the_xml(self):
        for platform, counter in (("skl", "L3Misses"), ("tgl", "SamplersBusy"), ("bmg", "XVE_ACTIVE")):
            self.make_recording("in.record", "-p", platform, "-t", 0.2)
            with_xml = {"env": {"OATRACE_METRICS": str(harness.METRICS)}}
            expected = self.table("report", "in.record", "--by", "span", "-c", "all", **with_xml)
            self.oatrace("convert", "in.record", "-o", "in.oat", **with_xml)
            self.assertEqual(self.table("report", "in.oat", "--by", "span", "-c", "all"), expected)
            self.assertGreater(float(expected[0][counter]), 0)

    def test_a_span_longer_than_a_counter_wrap_is_right(self):
        self.use_xml()
        self.make_recording("in.record", "-w", "compute", "-t", 100, "-e", 15)
        busy = [
            row for row in self.table("report", "in.record", "--by", "span", "-c", "all") if row["context"] != "none"]
        self.assertGreater(max(int(row["GpuTime"]) for row in busy), 15e9)
        for row in busy:
            self.assertEqual(float(row["GpuBusy"]), 100)
            self.assertAlmostEqual(int(row["AvgGpuCoreFrequency"]) / 1e9, 1.3, 5)


if __name__ == "__main__":
    harness.main()
