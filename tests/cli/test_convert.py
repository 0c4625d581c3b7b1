"""Import, export, cutting, and IGT files with their recorders' faults."""
import itertools
import random
import struct

import harness
from igt_files import (CORRELATION, HZ, PERIOD, REPORT_LOST, SAMPLE, Battlemage, Capture, TigerLake, busy_capture,
                       counters_of, ns_of, preamble, record, records, stream_of, ticks_of)


class Convert(harness.Case):
    def round_trip(self, data):
        (self.dir / "in.record").write_bytes(data)
        self.oatrace("convert", "in.record", "-o", "in.oat")
        self.oatrace("verify", "in.oat")
        self.oatrace("convert", "in.oat", "--format", "igt", "-o", "back")
        back = (self.dir / "back").read_bytes()
        self.assertEqual(stream_of(back), stream_of(data))
        return back

    def test_reports_losses_and_correlations_come_back_bit_for_bit(self):
        for gpu in (TigerLake, Battlemage):
            capture = Capture(gpu)
            capture.add(REPORT_LOST)
            capture.report(context=0x80)
            capture.reports(4095)
            capture.add(REPORT_LOST)
            capture.add(SAMPLE, capture.latest)
            capture.correlate()
            capture.lose_buffer(600 * HZ)
            capture.reports(100)
            capture.add(REPORT_LOST)
            data = (self.dir / capture.write(self.dir / "made")).read_bytes()
            back = self.round_trip(data)
            self.assertEqual(
                [item for item in records(back) if item[0] > SAMPLE + 2 and record(*item, gpu.is_xe) in data],
                [item for item in records(data) if item[0] > SAMPLE + 2])

    def test_an_export_keeps_every_tick_of_a_sleep_whatever_the_rounding(self):
        """A tick is 52.08 ns, and the correlation after the sleep is late by various parts of one."""
        for late, waits in itertools.product(range(0, 53, 1 if harness.THOROUGH else 13), (False, True)):
            capture = Capture(first_tick=100 * HZ + late)
            capture.report(context=0x80)
            capture.reports(3, PERIOD + 1)
            capture.now += 5 * HZ
            capture.values["GPU_TIME"] = 1000
            if waits:
                capture.report(counts=False)
                capture.reports(2)
            capture.run(7)
            capture.correlate(late)
            capture.reports(2)
            capture.write(self.dir / "in.record")
            self.oatrace("convert", "in.record", "-o", "back.record")
            original, back = (self.table("report", name, "-c", "GPU_TIME") for name in ("in.record", "back.record"))
            self.assertGreater(int(original[0]["end_ns"]), 5 * 10**9)
            self.assertEqual(back, original, (late, waits))

    @harness.needs_program("i915-perf-reader")
    def test_igt_reads_an_export_in_which_the_timestamp_wraps(self):
        capture = busy_capture(reports=200, first_tick=2**32 - 100 * PERIOD)
        self.oatrace("convert", capture.write(self.dir / "in.record"), "-o", "back.record")
        self.assertRegex(self.run_program("i915-perf-reader", "back.record").stdout,
                         rf"Reports: {len(capture.intervals) + 1}\n")

    def test_random_bytes_come_back_and_grow_by_less_than_two_percent(self):
        for gpu, size in ((TigerLake, 256), (Battlemage, 576)):
            noise = random.Random(size)
            self.round_trip(preamble(gpu) + b"".join(record(SAMPLE, noise.randbytes(size)) for _ in range(10000)))
            self.assertLess((self.dir / "in.oat").stat().st_size, 1.02 * 10000 * size)

    def test_the_same_input_gives_the_same_file_on_any_number_of_threads(self):
        busy_capture(reports=13000).write(self.dir / "in.record")
        for threads in (1, 3):
            self.oatrace("convert", "in.record", "-j", threads, "-o", f"{threads}.oat")
        self.assertEqual((self.dir / "1.oat").read_bytes(), (self.dir / "3.oat").read_bytes())

    @harness.needs_program("protoc")
    @harness.needs_program("zstd")
    def test_zstd_and_protoc_read_a_whole_recording(self):
        busy_capture(reports=5000).write(self.dir / "in.record")
        self.oatrace("convert", "in.record", "-o", "in.oat")
        text = self.run_program("sh", "-c", 'zstd -dc in.oat | protoc -I "$0" --decode oatrace.Trace oatrace.proto',
                                harness.SOURCE / "format/proto").stdout
        self.assertEqual(text.count("  reports {"), 2)
        self.assertIn('symbol: "GpuBusy"', text)

    def test_a_cut_keeps_whole_intervals_and_their_latched_contexts(self):
        capture = busy_capture(Battlemage, reports=9000)
        self.oatrace("convert", capture.write(self.dir / "in.record"), "-o", "in.oat")
        kept = [
            item for item in capture.intervals if item[1] > ticks_of(2_000_100_000) and item[0] < ticks_of(5 * 10**9)]
        for source in ("in.record", "in.oat"):
            self.oatrace("convert", source, "--from", "2.0001s", "--to", "5s", "-o", "cut.oat")
            self.oatrace("verify", "cut.oat")
            rows = self.table("report", "cut.oat", "--by", "sample", "-c", "raw")
            self.assertEqual([(row["context"], int(row["start_ns"]), counters_of(row)) for row in rows],
                             [(hex(owner) if owner else "none", ns_of(start - kept[0][0]), deltas)
                              for start, _, owner, deltas in kept])
            self.assertLess((self.dir / "cut.oat").stat().st_size, (self.dir / "in.oat").stat().st_size / 2)
        self.oatrace("convert", "cut.oat", "-o", "cut.record")
        self.assertEqual(*(self.table("report", name, "-c", "raw") for name in ("cut.record", "cut.oat")))

    def test_no_conversion_harms_an_existing_file(self):
        self.oatrace("convert", busy_capture(reports=100).write(self.dir / "in.record"), "-o", "in.oat")
        before = (self.dir / "in.oat").read_bytes()
        (self.dir / "link.oat").symlink_to("in.oat")
        (self.dir / "text").write_text("hello")
        self.assertIn("is the input", self.refused("convert", "in.oat", "-o", "link.oat"))
        self.assertIn("no reports in that window", self.refused("convert", "in.record", "--from", "1h", "-o", "in.oat"))
        self.assertIn("--format", self.refused("convert", "in.record", "-o", "text"))
        self.refused("convert", "text", "-o", "in.oat")
        self.assertIn("would replace the shaders", self.refused("convert", "in.oat", "--shaders", "text", "-o", "text"))
        self.assertEqual(((self.dir / "in.oat").read_bytes(), (self.dir / "text").read_text()), (before, "hello"))
        self.assertEqual(sorted(path.name for path in self.dir.iterdir()), ["in.oat", "in.record", "link.oat", "text"])


class FaultyIgtFiles(harness.Case):
    def setUp(self):
        super().setUp()
        self.capture = busy_capture(reports=300)
        self.capture.write(self.dir / "in.record")
        self.data = (self.dir / "in.record").read_bytes()

    def surviving_samples(self, data):
        (self.dir / "in.record").write_bytes(data)
        self.assertIn("not whole", self.oatrace("convert", "in.record", "-o", "saved.oat", status=3).stderr)
        rows = self.table("report", "in.record", "--by", "sample", "-c", "raw", status=3)
        self.assertEqual(rows, self.table("report", "saved.oat", "--by", "sample", "-c", "raw"))
        truth = [(ns_of(start), deltas) for start, _, _, deltas in self.capture.intervals]
        for row in rows:
            if row["flags"] != "gap":
                self.assertIn((int(row["start_ns"]), counters_of(row)), truth)
        return [row["flags"] for row in rows]

    def test_a_cut_file_gives_every_whole_report(self):
        self.assertEqual(self.surviving_samples(self.data[:-24 - 100]), [""] * (len(self.capture.intervals) - 1))

    def test_a_zeroed_page_is_a_gap(self):
        flags = self.surviving_samples(self.data[:8192] + bytes(4096) + self.data[12288:])
        self.assertEqual(flags.count("gap"), 1)
        self.assertGreaterEqual(len(flags), len(self.capture.intervals) - 18)

    def test_a_second_recording_is_not_run_into_the_first(self):
        self.assertEqual(len(self.surviving_samples(self.data * 2)), len(self.capture.intervals))

    def test_a_file_without_correlations_or_without_reports_opens(self):
        (self.dir / "in.record").write_bytes(b"".join(
            record(*item) for item in records(self.data) if item[0] != CORRELATION))
        self.assertEqual(counters_of(self.table("report", "in.record", "-c", "raw")[0]), self.capture.sums())
        (self.dir / "in.record").write_bytes(preamble(TigerLake))
        self.assertEqual(self.table("report", "in.record", "-c", "A0")[0]["A0"], "")
        self.assertEqual(self.table("info", "in.record")[0]["reports"], "0")

    def test_records_of_unknown_kinds_are_skipped(self):
        self.capture.parts.insert(50, struct.pack("<IHH16x", 70000, 0, 24))
        self.capture.write(self.dir / "in.record")
        self.assertEqual(counters_of(self.table("report", "in.record", "-c", "raw")[0]), self.capture.sums())

    def test_the_engine_clock_is_found_from_the_slope_of_the_correlations(self):
        for ratio in (1, 2):
            parts = [preamble(TigerLake, pci_id=0x7D55, format=12)]
            for tick in (1000, 1000 + PERIOD, 1000 + 300 * HZ, 1000 + 300 * HZ + PERIOD):
                parts.append(record(CORRELATION, struct.pack("<QQ", 10**9 + ns_of(tick), tick // ratio)))
                parts.append(record(SAMPLE, struct.pack("<II248x", 1 << 19, tick % 2**32)))
            (self.dir / "in.record").write_bytes(b"".join(parts))
            self.assertIn(f"the engine's {HZ // ratio} Hz", self.oatrace("info", "in.record").stdout)
            self.assertEqual(self.table("info", "in.record")[0]["duration_ns"], str(ns_of(300 * HZ + PERIOD)))

    def test_ponte_vecchio_is_read_in_its_own_layout(self):
        gpu = type("PonteVecchio", (Battlemage,), {"pci_id": 0x0BD5, "format": 4})
        reports = (struct.pack("<II152xI92x", 1 << 19, 1000 + step * PERIOD, step * 77) for step in range(3))
        (self.dir / "in.record").write_bytes(preamble(gpu) + b"".join(record(SAMPLE, body) for body in reports))
        row, = self.table("report", "in.record", "-c", "A0,A36")
        self.assertEqual((row["A0"], row["A36"]), ("0", "154"))


if __name__ == "__main__":
    harness.main()
