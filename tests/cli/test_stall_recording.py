"""`record --eu-stall` against the simulator."""
import collections
import json
import os
import random
import signal

import harness
from stall_records import StallCase, encode, expected_csv


class Case(StallCase):
    def serve(self, platform, raw, arguments="--eu-stall"):
        (self.dir / "given.raw").write_bytes(raw)
        return self.record(f"-g {platform} --stall-records given.raw", arguments)

    def assert_true_stalls(self, *arguments):
        truth = json.loads((self.dir / "totals.json").read_text())["stalls"]
        self.assertTrue(truth)
        self.assertEqual(self.counts(*arguments), {(row["offset"], reason): count for row in truth
                                                   for reason, count in row.items() if count and reason != "offset"})
        self.oatrace("verify", "oatrace.oat")


class RawRecords(Case):
    def test_random_records_give_the_sums_of_a_bit_by_bit_decoder_and_come_back_unchanged(self):
        for platform, layout in ("pvc", "pvc"), ("lnl", "xe2"), ("bmg", "xe2"), ("ptl", "xe2"), ("xe3p", "xe3p"):
            with self.subTest(platform):
                source = random.Random(platform)
                shared = [source.randbytes(8) for _ in range(40)]
                raw = source.randbytes(64 * 700) + bytes(64) + b"\xff" * 64 + b"".join(
                    source.choice(shared) + source.randbytes(56) for _ in range(700))
                self.assertIn("1402 EU-stall records", self.serve(platform, raw))
                self.assertEqual(self.csv(), expected_csv(raw, layout))
                self.assertEqual(self.raw(), raw)

    def test_noise_that_fills_several_frames_grows_by_less_than_two_percent(self):
        raw = random.Random(1).randbytes(64 * 140_000)
        self.serve("bmg", raw, "--eu-stall-only")
        self.assertLess((self.dir / "oatrace.oat").stat().st_size, 1.02 * len(raw))
        self.assertTrue(self.raw() == raw)

    def test_a_file_without_records_ends_the_capture_too(self):
        self.serve("bmg", b"")
        self.assertEqual(self.csv(), expected_csv(b""))

    def test_the_simulator_refuses_records_that_it_cannot_serve(self):
        (self.dir / "cut.raw").write_bytes(bytes(100))
        for options, cause in (("-g bmg --stall-records cut.raw", "no whole number of 64-byte records"),
                               ("-g bmg --stall-records none.raw", "cannot read none.raw"),
                               ("-g bmg --stall-records .", "not a regular file"),
                               ("-g tglgt2 --stall-records cut.raw", "needs a GPU with EU stalls")):
            self.assertIn(cause, self.refused("simulate", *options.split(), "true"))
        (self.dir / "one.raw").write_bytes(encode(8, sbid=1))
        self.assertIn("would overwrite", self.refused("simulate", "-g", "bmg", "--stall-records", "one.raw",
                                                      "--shader-dump", "one.raw", "true"))


class Capture(Case):
    def test_stalls_and_counters_are_both_the_simulators_own(self):
        said = self.record("-g bmg --speed 2", "--eu-stall -t 200ms")
        self.assertRegex(said, r"captured \d+ reports and \d+ EU-stall records .* next: oatrace stalls")
        self.assert_true_stalls()
        self.assert_true_totals()
        self.assertRegex(self.oatrace("info", "oatrace.oat").stdout, r"Layout +xe2, 64 bytes(\n.*)+Drops +none")

    def test_the_known_hot_spot_comes_first_and_the_embedded_dump_names_it(self):
        self.record("-g pvc --speed 2 --scenario compute --shader-dump app.log",
                    "--eu-stall-only -t 50ms --shaders app.log")
        (self.dir / "app.log").unlink()
        self.assert_true_stalls()
        hottest, = self.json("stalls", "oatrace.oat", "--top", "1")["rows"]
        self.assertEqual([hottest[key] for key in ("offset", "reason", "shader", "instruction", "tdr_count")],
                         ["0x00004038", "sync", "CS SIMD32 0xc0b3e815", "sync bar(1) null<0,1,0>UB { align1 WE_all }",
                          None])
        self.assertEqual(self.fact("Shaders"), 3)

    def test_shaders_are_read_when_the_capture_ends_and_missing_ones_cost_no_data(self):
        self.record("-g bmg", "--eu-stall --shaders late.map -- sh -c 'echo 2000 100 late >late.map; sleep 0.03'")
        self.assertEqual(self.table("stalls", "oatrace.oat", "--by", "shader")[0]["shader"], "late")
        said = self.record("-g bmg", "--eu-stall -t 20ms --shaders none.map")
        self.assertIn("no shaders were embedded: cannot read none.map", said)
        self.assert_true_stalls()

    def test_stalls_alone_need_no_oa_unit(self):
        for condition in "busy", "no-oa":
            with self.subTest(condition):
                self.assertIn("--eu-stall-only", self.record(f"-g bmg --machine {condition}", "--eu-stall", status=2))
                self.record(f"-g bmg --speed 2 --machine {condition}", "--eu-stall-only -t 30ms")
                self.assert_true_stalls()
                self.assertEqual(self.reads()[0].time_ns, 0)

    def test_the_rate_and_the_gt_reach_the_kernel(self):
        self.record("-g lnl", "--eu-stall-only -t 10ms --stall-rate 1757 --stall-gt 0")
        self.assertRegex(self.calls(), r"stall property 1=0\n.* stall property 2=1757\n")
        self.assertIn("every 1757 cycles", self.stalls())

    def test_the_first_gpu_that_has_stalls_is_chosen(self):
        self.assertIn("0000:04:00.0, GT 0", self.record("-g tglgt2 --machine second-gpu=bmg", "--eu-stall -t 10ms"))

    def test_every_pass_has_stalls_of_its_own(self):
        self.record("-g bmg --speed 2", "--eu-stall -t 30ms -m Basic,Basic")
        self.assert_true_stalls()
        first, second = self.counts("--pass", "1"), self.counts("--pass", "2")
        self.assertTrue(first and second)
        self.assertEqual(first + second, self.counts())

    def test_what_cannot_be_done_is_put_down_to_its_cause(self):
        for machine, arguments, cause in (
                ("-g tglgt2", "--eu-stall", "this GPU has no EU-stall sampling"),
                ("-g mtlgt2 --driver xe", "--eu-stall-only", "this GPU has no EU-stall sampling"),
                ("-g bmg --machine kernel=6.14", "--eu-stall", "kernel is too old for EU-stall sampling"),
                ("-g bmg --machine kernel=6.10", "--eu-stall-only", "kernel is too old for EU-stall sampling"),
                ("-g bmg --machine no-eu-stall", "--eu-stall", "kernel withholds"),
                ("--machine no-gpu", "--eu-stall", "GPU"),
                ("-g bmg --machine unprivileged", "--eu-stall-only", "CAP_PERFMON"),
                ("-g bmg", "--eu-stall --stall-rate 1000", "choose from 251, 502, 753, 1004, 1255, 1506, 1757"),
                ("-g bmg", "--eu-stall --stall-gt 1", "no GT 1 with EUs; choose from 0"),
                ("-g bmg", "--shaders app.log", "need --eu-stall"),
                ("-g bmg", "--eu-stall-only -m Basic", "records no counters"),
                ("-g bmg", "--eu-stall -- oatrace record --eu-stall-only -o inner.oat", "already being sampled")):
            with self.subTest(machine=machine, arguments=arguments):
                self.assertIn(cause, self.record(machine, arguments, status=2))


class Timeline(Case):
    def test_stalls_lie_on_the_timeline_of_the_counters(self):
        self.record("-g bmg --speed 2 --scenario compute",
                    "--eu-stall -- sh -c 'sleep 0.1; oatrace mark begin a; sleep 0.3; oatrace mark end a'")
        row, = self.table("report", "oatrace.oat", "--by", "marker")
        marked = self.counts("--marker", "a")
        self.assertTrue(marked)
        self.assertNotEqual(marked, self.counts())
        self.assertEqual(marked, self.counts("--from", f"{row['start_ns']}ns", "--to", f"{row['end_ns']}ns"))

    def test_overlapping_ranges_of_one_name_count_each_read_once(self):
        marks = "begin a, begin a, end a, point p, end a, begin b, end b, begin a, end a, begin open"
        script = "".join(f"oatrace mark {mark}; sleep 0.03; " for mark in marks.split(", "))
        self.script("-g bmg --speed 2 --scenario compute", f"oatrace record --eu-stall -- sh -c '{script}'")
        rows = self.table("report", "oatrace.oat", "--by", "marker")
        rows.sort(key=lambda row: int(row["start_ns"]))
        outer, _, last = (("--from", f"{row['start_ns']}ns", "--to", f"{row['end_ns']}ns")
                          for row in rows if row["marker"] == "a")
        self.assertEqual(self.counts("--marker", "a"), self.counts(*outer) + self.counts(*last))
        self.assertEqual(self.counts("--marker", "a", *last), self.counts(*last))
        self.assertEqual(self.counts("--marker", "open"), self.counts("--from", f"{rows[-1]['start_ns']}ns"))
        self.assertIn("did you mean open?", self.refused("stalls", "oatrace.oat", "--marker", "opne"))
        self.assertIn("is a point", self.refused("stalls", "oatrace.oat", "--marker", "p"))

    def test_adjacent_windows_and_their_cuts_add_up_to_the_whole(self):
        self.record("-g lnl --speed 4 --shader-dump app.log", "--eu-stall -t 1s --shaders app.log")
        total = collections.Counter()
        times = [read.time_ns for read in self.reads() if read.records]
        early, late = f"{times[1]}ns", f"{times[-4] + 1}ns"
        for window in ("--to", early), ("--from", early, "--to", late), ("--from", late):
            self.oatrace("convert", "oatrace.oat", *window, "-o", "cut.oat")
            self.oatrace("verify", "cut.oat")
            self.assertEqual(self.csv("--by", "instruction", file="cut.oat"), self.csv("--by", "instruction", *window))
            total += self.counts(*window)
        self.assertEqual(total, self.counts())


class Faults(Case):
    def test_an_overflow_is_stored_as_a_loss_at_its_time(self):
        said = self.record("-g bmg --speed 2 --fault stall-overflow@50ms", "--eu-stall-only -t 250ms")
        self.assertIn("1 drop of stall records", said)
        self.assert_true_stalls()
        drop, = (read for read in self.reads() if read.status)
        self.assertEqual((drop.status, drop.records), (1, b""))
        self.assertIn("dropped stall records 1 time,", self.stalls())
        self.assertIn("no records were dropped", self.stalls("--to", f"{drop.time_ns}ns"))
        self.assertIn("dropped stall records", self.oatrace("stalls", "oatrace.oat", "--format", "csv").stderr)
        self.assertEqual(self.json("info", "oatrace.oat")["stall_drops"], 1)

    def test_capture_goes_on_after_a_reset_of_the_gpu(self):
        self.assertIn("was reset", self.record("-g bmg --speed 2 --fault gt-reset@20ms", "--eu-stall-only -t 400ms"))
        statuses = [read.status for read in self.reads() if read.status or read.records]
        self.assertEqual([status for status in statuses if status], [2])
        self.assertEqual(statuses[-1], 0)
        self.assert_true_stalls()
        self.assertIn("the GPU was reset 1 time and", self.stalls())
        self.assertNotIn("--stall-rate", self.stalls())

    def test_a_lost_gpu_ends_the_capture_with_what_was_read(self):
        for fault, cause in ("unplug", "has vanished"), ("wedge", "is wedged"):
            with self.subTest(fault):
                said = self.record(f"-g bmg --speed 20 --fault {fault}@150ms", "--eu-stall-only", status=3)
                self.assertIn(cause, said)
                self.assert_true_stalls()

    def test_a_killed_recorder_leaves_its_stalls(self):
        with self.running("-g lnl --speed 4", "--eu-stall-only") as process:
            self.wait_until(lambda: self.oatrace("stalls", "oatrace.oat", status=None).returncode == 3)
            os.kill(process.recorder, signal.SIGKILL)
            process.wait()
        self.assertTrue(self.counts(status=3))


class Ring(Case):
    def test_a_ring_keeps_an_unbroken_run_of_the_newest_records(self):
        raw = random.Random(2).randbytes(64 * 20_000)
        self.serve("bmg", raw, "--eu-stall-only --ring 256K")
        kept = self.raw()
        self.assertTrue(128 << 10 < len(kept) < 256 << 10, len(kept))
        self.assertTrue(raw.endswith(kept))

    def test_dumps_hold_stalls_and_shaders(self):
        self.script("-g bmg --speed 2 --shader-dump app.log", "oatrace record --eu-stall --ring 64M --shaders app.log "
                    "-- sh -c 'sleep 0.05; oatrace control dump dump.oat'")
        for file in "dump.oat", "oatrace.oat":
            self.oatrace("verify", file)
            self.assertEqual(self.table("stalls", file, "--by", "shader")[0]["shader"], "FS SIMD16 0xf4a691d2")
        self.assertTrue(self.raw().startswith(self.raw("dump.oat")))


if __name__ == "__main__":
    harness.main()
