"""Each fault of a capture ends in a clear message, and in a file that has all that could be saved."""
import os
import signal
import subprocess
import time

import harness
from recording import PERIOD_NS, RecorderCase

DRIVERS = "tglgt2", "bmg"


class Gpu(RecorderCase):
    def suffer(self, gpu, fault, arguments="-t 2s", **options):
        said = self.record(f"-g {gpu} --speed 10 --fault {fault}", arguments, **options)
        self.assert_whole_and_true()
        return said

    def test_lost_reports_are_bridged(self):
        for gpu in DRIVERS:
            self.assertIn("lost reports", self.suffer(gpu, "report-lost@1s+10ms"))
            stream, = self.streams()
            self.assertEqual((stream["reports_lost"], float(stream["coverage"])), ("1", 100))

    def test_a_lost_buffer_is_a_gap_of_the_right_length_even_beyond_a_timestamp_wrap(self):
        for gpu in DRIVERS:
            self.assertIn("overflowed", self.suffer(gpu, "buffer-lost@1s+10min", "-t 602s"))
            truth, = self.truths()
            self.assertAlmostEqual(int(self.streams()[0]["duration_ns"]),
                                   truth["last_report_ns"] - truth["first_report_ns"], delta=1000)
            self.assertIn("overflowed", self.notes())

    def test_every_status_bit_of_xe_is_kept(self):
        self.assertIn("counter overflow", self.suffer("bmg", "counter-overflow@1s"))
        self.assertEqual(self.streams()[0]["other_statuses"], "1")

    def test_time_running_backwards_after_an_xe_overflow_is_a_gap(self):
        for gpu in "bmg", "tglgt2 --driver xe":
            self.assertIn("time ran backwards", self.suffer(gpu, "backwards@1s"))
            self.assertIn("time ran backwards", self.notes())

    def test_a_suspend_is_a_gap_and_the_capture_goes_on(self):
        for gpu in DRIVERS:
            said = self.suffer(gpu, "suspend@1s+10min")
            self.assertIn("suspended for 600 s", said)
            self.assertNotIn("backwards", said)
            self.assertIn("suspended for 600 s", self.notes())
            self.assertGreaterEqual(int(self.streams()[0]["duration_ns"]), 602 * 10**9)

    def test_a_gap_that_two_gpus_share_is_counted_once(self):
        said = self.record("-g tglgt2 --machine second-gpu --speed 4 --fault suspend@0.8s+10min",
                           "-d /dev/dri/card0,/dev/dri/card1 -t 1s")
        self.assertIn(" 600 s of gaps", said)

    def test_a_vanished_or_wedged_gpu_ends_the_capture_with_a_whole_file(self):
        for gpu in DRIVERS:
            for fault, word in ("unplug", "vanished"), ("wedge", "wedged"):
                with self.subTest(gpu=gpu, fault=fault):
                    self.assertIn(word, self.suffer(gpu, f"{fault}@1s", "", status=3))
                    self.assertIn(word, self.notes())
                    self.assertGreater(int(self.streams()[0]["duration_ns"]), 0.99 * 10**9)

    def test_a_wedge_just_before_the_end_is_noticed(self):
        self.assertIn("wedged", self.suffer("tglgt2", "wedge@1.8s", status=3))
        self.assertLess(float(self.streams()[0]["coverage"]), 91)

    def test_a_gpu_that_never_reports_is_no_success(self):
        said = self.record("-g tglgt2 --speed 40 --fault wedge@1us", "", status=2)
        self.assertRegex(said, "(?s)no report has come.*wedged")

    def test_a_capture_of_nothing_leaves_the_existing_files_alone(self):
        files = {"oatrace.oat": "newer", "oatrace.oat.old": "older"}
        for name, text in files.items():
            (self.dir / name).write_text(text)
        for fault, arguments in ("unplug", ""), ("wedge", ""), ("unplug", "--ring 1M"):
            self.record(f"-g tglgt2 --speed 20 --fault {fault}@0", f"-t .5s {arguments}", status=2)
            self.assertEqual({path.name: path.read_text() for path in self.dir.glob("oatrace.oat*")}, files)

    def test_a_clock_that_never_moves_is_warned_of(self):
        self.assertIn("clock never moved", self.suffer("tglgt2", "stopped-clock@0", "-t 100ms"))
        self.assertIn("clock never moved", self.notes())


class Output(RecorderCase):
    def assert_unfinished_without_gaps(self, file="oatrace.oat"):
        stream, = self.streams(file, status=3)
        self.assertEqual(float(stream["coverage"]), 100)
        row, = self.table("report", file, "-c", "GpuBusy", status=3)
        self.assertGreater(float(row["GpuBusy"]), 0)
        return stream

    def test_sigkill_costs_at_most_the_last_second(self):
        self.script("-g tglgt2 --speed 2", "oatrace record -- sh -c 'sleep 2.2; kill -KILL $PPID'", status=137)
        truth, = self.truths()
        self.assertGreater(int(self.assert_unfinished_without_gaps()["duration_ns"]),
                           truth["last_report_ns"] - truth["first_report_ns"] - 10**9)

    @harness.needs_program("strace")
    def test_the_file_is_synced_while_it_grows_and_not_by_the_reading_thread(self):
        tracing = "strace -f -qq -Y -e trace=fdatasync -o trace"
        if subprocess.run(f"{tracing} true", shell=True, cwd=self.dir, capture_output=True).returncode:
            self.skipTest("strace cannot trace here")
        self.script("-g tglgt2 --speed 4", f"ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 {tracing} oatrace record -- "
                    "sh -c 'until [ $(grep -c fdatasync trace) -ge 2 ]; do sleep 0.2; done'")
        syncs = [line for line in (self.dir / "trace").read_text().splitlines() if "fdatasync(" in line]
        self.assertEqual(["<oat-sync>" in line for line in syncs], [True] * max(len(syncs), 2))

    def test_a_full_disk_leaves_whole_frames_and_a_note_where_that_fits(self):
        said = self.script("-g tglgt2 --speed 40", "ulimit -f 400; oatrace record", status=3).stderr
        self.assertRegex(said, "cut short: cannot write .*oatrace.oat.*disk is full")
        stream = self.assert_unfinished_without_gaps()
        self.assertIn(f"captured {stream['reports']} reports", said)
        room = 400 * 512 - (self.dir / "oatrace.oat").stat().st_size
        self.assertLess(room, 100_000)
        self.assertTrue("disk is full" in self.notes(status=3) or room < 1000, room)
        self.assertIn("REMOVE_CONFIG 0", self.calls())

    def test_a_ring_that_does_not_fit_on_the_disk_keeps_what_does(self):
        said = self.script("-g tglgt2 --speed 40", "ulimit -f 400; oatrace record --ring 1M -t 8s", status=3).stderr
        self.assertIn("disk is full", said)
        self.assert_unfinished_without_gaps()

    def test_a_closed_pipe_ends_the_capture_and_what_got_through_is_readable(self):
        said = self.script("-g tglgt2 --speed 40",
                           "(oatrace record -o - || echo status $? >&2) | head -c 200000 >cut.oat").stderr
        self.assertRegex(said, "(?s)pipe has closed it.*status 3")
        self.assert_unfinished_without_gaps("cut.oat")
        self.assertIn("REMOVE_CONFIG 0", self.calls())

    def test_a_slow_disk_causes_no_loss_that_is_not_recorded(self):
        # While nothing takes the output, 1.2 million reports a second soon fill the queue and the kernel's buffer.
        with self.running("-g tglgt2 --scenario compute", "-p 1us -o -", stdout=subprocess.PIPE) as process:
            sizes = [0]
            while len(sizes) < 5 or len(set(sizes[-5:])) > 1:
                time.sleep(0.1)
                sizes.append(len(self.calls()))
            os.kill(process.recorder, signal.SIGINT)
            (self.dir / "oatrace.oat").write_bytes(process.stdout.read())
            self.assertIn("overflowed", self.ends(process))
        self.assert_whole_and_true()
        self.assertGreater(int(self.streams()[0]["buffers_lost"]), 0)

    def test_a_recorder_that_is_held_up_loses_nothing_that_the_kernel_can_keep(self):
        self.script("-g tglgt2 --speed 10", "oatrace record -- sh -c 'kill -STOP $PPID; sleep 3; kill -CONT $PPID'")
        self.assert_whole_and_true()
        self.assertGreater(int(self.streams()[0]["reports"]), 3 * 10**9 // PERIOD_NS)
        self.assertEqual(self.notes(), "")


if __name__ == "__main__":
    harness.main()
