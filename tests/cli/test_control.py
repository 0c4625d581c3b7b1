"""Markers, the flight recorder and the control socket."""
import os
import re
import signal
import socket
import stat
import time

import harness
from recording import RecorderCase

MARKS = harness.program("rec_marks")


class ControlCase(RecorderCase):
    def markers(self, file="oatrace.oat"):
        return {row["marker"]: int(row["count"]) for row in self.table("report", file, "--by", "marker")}

    def folders(self):
        return sorted((self.dir / f"oatrace-{os.geteuid()}").iterdir())


class Markers(ControlCase):
    def test_without_a_recorder_marking_does_nothing_and_control_says_so(self):
        for environment in {}, {"OATRACE_RECORDER": "/nowhere"}, {"OATRACE_RECORDER": "12345"}:
            result = self.oatrace("mark", "begin", "frame", env=environment)
            self.assertEqual(result.stdout + result.stderr, "")
            self.assertIn("no recorder", self.refused("control", "stop", env=environment))
        self.assertIn("no recorder", self.refused("control", "dump", "x.oat"))
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_bad_requests_are_explained(self):
        self.assertIn("begin, end or point", self.refused("mark", "start", "frame"))
        self.assertIn("1 to 255 bytes", self.refused("mark", "point", ""))
        self.assertIn("1 to 255 bytes", self.refused("mark", "point", "x" * 256))
        for request in ["dump"], ["stop", "now"], ["quit"]:
            self.assertIn("'dump FILE' or 'stop'", self.refused("control", *request))

    def test_a_command_marks_its_own_recording_up_to_its_last_moment(self):
        self.record("-g tglgt2 --speed 10", f"""-- sh -c '
            oatrace mark begin "é 1"; sleep 0.2; oatrace mark end "é 1"; exec oatrace mark point {"x" * 255}'""")
        rows = {row["marker"]: row for row in self.table("report", "oatrace.oat", "--by", "marker")}
        self.assertEqual(set(rows), {"é 1", "x" * 255})
        self.assertGreaterEqual(int(rows["é 1"]["GpuTime"]), 2 * 10**8)
        self.assertEqual(rows["é 1"]["flags"], "")

    def burst(self, count):
        """How many markers were sent and dropped while the recorder could not run."""
        command = f"kill -STOP $PPID; {MARKS} {count}; kill -CONT $PPID"
        return tuple(map(int, self.script("-g tglgt2", f"oatrace record -- sh -c '{command}'").stdout.split()))

    def test_a_burst_survives_even_while_the_recorder_cannot_run(self):
        self.assertEqual(self.burst(20000), (20000, 0))
        self.assertEqual(self.markers(), {"frame": 10000})

    def test_markers_beyond_that_never_block_and_are_counted(self):
        sent, dropped = self.burst(50000)
        self.assertGreater(dropped, 0)
        self.assertEqual(self.fact("Markers"), sent)
        self.assertIn(f"{dropped} markers were dropped", self.notes())


class Recorders(ControlCase):
    def test_a_script_finds_the_only_recorder_whose_files_are_private(self):
        with self.running("-g tglgt2", "", before="umask 0") as process:
            folder, = self.folders()
            for path in folder.parent, folder, *folder.iterdir():
                self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)
            self.oatrace("mark", "point", "outside")
            self.assertIn("--ring", self.refused("control", "dump", "x.oat"))
            self.oatrace("control", "stop")
            self.oatrace("verify", "oatrace.oat")
            self.ends(process)
        self.assertEqual(self.markers(), {"outside": 1})
        self.assertEqual((self.folders(), list(self.dir.glob("x.oat*"))), ([], []))

    def test_two_recorders_run_at_once_and_are_told_apart(self):
        with self.running("-g tglgt2", "-o a.oat --name alpha", "a") as a, self.running("-g bmg", "-o b.oat", "b") as b:
            for request in ["mark", "point", "lost"], ["control", "stop"]:
                self.assertRegex(self.refused(*request), f"several.*(alpha, {b.recorder}|{b.recorder}, alpha)")
            self.assertIn("'alpha' is running", self.record("-g tglgt2", "--name alpha", status=2))
            self.record("-g tglgt2", "-o c.oat -- oatrace mark point c")
            self.oatrace("mark", "--recorder", "alpha", "point", "a")
            self.oatrace("mark", "point", "b", env={"OATRACE_RECORDER": str(b.recorder)})
            self.oatrace("control", "--recorder", "alpha", "stop")
            self.ends(a)
            self.oatrace("control", "stop")
            self.ends(b)
        for name in "abc":
            self.assertEqual(self.markers(f"{name}.oat"), {name: 1})

    def test_what_a_killed_recorder_leaves_does_no_harm_and_is_cleared_away(self):
        with self.running("-g tglgt2", "--name same") as process:
            os.kill(process.recorder, signal.SIGKILL)
            process.wait()
        stale, = self.folders()
        for environment in {}, {"OATRACE_RECORDER": str(stale)}:
            self.oatrace("mark", "point", "x", env=environment)
            self.assertIn("no recorder", self.refused("control", "stop", env=environment))
        self.record("-g tglgt2", "--name same -- oatrace mark point fresh")
        self.assertEqual((self.markers(), self.folders()), ({"fresh": 1}, []))

    def test_a_folder_that_others_can_enter_is_not_used(self):
        (self.dir / f"oatrace-{os.geteuid()}").mkdir()
        (self.dir / f"oatrace-{os.geteuid()}").chmod(0o777)
        self.assertIn("not private", self.record("-g tglgt2", "-t 10ms"))
        self.assert_whole_and_true()

    def test_a_long_path_is_no_obstacle(self):
        self.env["OATRACE_RUNTIME_DIR"] = str(self.dir / ("deep" * 30))
        os.mkdir(self.env["OATRACE_RUNTIME_DIR"])
        with self.running("-g tglgt2", "") as process:
            self.oatrace("control", "stop")
            self.ends(process)

    def test_clients_that_stall_or_send_nonsense_hold_nobody_up(self):
        with self.running("-g tglgt2", "--ring 1M") as process:
            folder, = self.folders()
            for message in [b"", b"\xfe", b"stop\n", b"\xfe\xf8\x00\xff" + bytes(300)] * 6:
                client = socket.socket(socket.AF_UNIX)
                self.addCleanup(client.close)
                client.connect(str(folder / "control"))
                client.sendall(message)
            (folder / "markers").write_text("not a marker\n")
            self.oatrace("mark", "point", "real")
            self.oatrace("control", "dump", "dump.oat")
            self.oatrace("control", "stop")
            self.ends(process)
        self.assertEqual(self.markers("dump.oat"), {"real": 1})


class Ring(ControlCase):
    def assert_unbroken(self, file, ring_bytes):
        self.oatrace("verify", file)
        stream, = self.streams(file)
        self.assertEqual((float(stream["coverage"]), stream["reports_lost"], stream["buffers_lost"]), (100, "0", "0"))
        self.assertGreaterEqual(int(stream["reports"]), int(stream["duration_ns"]) // (int(stream["period_ns"]) + 1))
        self.assertLess((self.dir / file).stat().st_size, 1.1 * ring_bytes + 16384)
        return stream

    def test_dumps_under_load_hold_an_unbroken_run_of_the_newest_reports(self):
        self.script("-g tglgt2 --speed 2", """oatrace record --ring 1M -p 14us -- sh -ec '
            oatrace mark point early; sleep 1
            for n in 1 2 3; do oatrace mark point late$n; sleep 0.01; oatrace control dump $n.oat; done'""")
        for number in 1, 2, 3:
            stream = self.assert_unbroken(f"{number}.oat", 1 << 20)
            self.assertGreater((self.dir / f"{number}.oat").stat().st_size, 1 << 19)
            rows = {row["marker"]: row for row in self.table("report", f"{number}.oat", "--by", "marker")}
            self.assertNotIn("early", rows)
            self.assertLess(int(rows[f"late{number}"]["start_ns"]), int(stream["duration_ns"]))
        self.assert_unbroken("oatrace.oat", 1 << 20)
        self.assertEqual(self.truths()[0]["gaps"], 0)

    def test_a_ring_that_never_fills_ends_as_the_whole_capture(self):
        self.record("-g bmg --speed 20", "--ring 64M -t 2s")
        self.assert_whole_and_true()

    def test_the_smallest_ring_stays_within_its_size(self):
        self.record("-g bmg --speed 20", "--ring 16K -t 2s")
        self.assertGreater(int(self.assert_unbroken("oatrace.oat", 16384)["reports"]), 10)

    def test_a_dump_goes_to_the_clients_folder_or_its_standard_output(self):
        self.script("-g tglgt2 --speed 4", """mkdir sub; oatrace record --ring 1M -- sh -ec '
            sleep 0.1; cd sub; oatrace control dump here.oat; oatrace control dump - | cat >piped.oat
            ! oatrace control dump missing/x.oat'""")
        self.assert_unbroken("sub/here.oat", 1 << 20)
        self.assert_unbroken("sub/piped.oat", 1 << 20)

    def test_sigusr1_writes_numbered_dumps_and_overwrites_nothing(self):
        (self.dir / "night.2.oat").write_text("precious")
        with self.running("-g tglgt2", "--ring 1M -o night.oat") as process:
            time.sleep(0.02)
            for count in 1, 2:
                os.kill(process.recorder, signal.SIGUSR1)
                self.wait_until(lambda: process.messages().count("dumped") == count)
            self.assertFalse((self.dir / "night.oat").exists())
            self.oatrace("control", "stop")
            self.assertEqual(re.findall(r"the ring to (\S+)", self.ends(process)), ["night.1.oat", "night.3.oat"])
        self.assertEqual((self.dir / "night.2.oat").read_text(), "precious")
        self.assert_unbroken("night.3.oat", 1 << 20)
        self.assert_whole_and_true("night.oat")

    def test_sigusr1_without_a_ring_is_harmless(self):
        self.assertIn("--ring", self.record("-g tglgt2", "-- sh -c 'kill -USR1 $PPID; sleep 0.05'"))
        self.assert_whole_and_true()


if __name__ == "__main__":
    harness.main()
