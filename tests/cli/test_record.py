"""`oatrace record` against simulated GPUs."""
import os
import pty
import re
import signal
import subprocess

import harness
from harness import OATRACE, needs_reference
from recording import CONFIGS, PERIOD_NS, RecorderCase, own_set

FAST = "-g tglgt2 --speed 20"
GUID = "11111111-2222-3333-4444-555555555555"
OTHER_GUID = "aaaaaaaa-2222-3333-4444-555555555555"


class Capture(RecorderCase):
    def test_both_drivers_record_the_true_totals_for_the_whole_duration(self):
        for machine, driver in ("-g tglgt2", "i915"), ("-g tglgt2 --driver xe", "xe"), ("-g bmg", "xe"):
            with self.subTest(machine):
                said = self.record(f"{machine} --speed 20", "-t 1s")
                self.assert_whole_and_true()
                stream, = self.streams()
                self.assertEqual((stream["driver"], stream["set"], stream["simulated"]), (driver, "Basic", "1"))
                self.assertGreaterEqual(int(stream["duration_ns"]), 10**9)
                self.assertIn("period of 853.3 us", said)
                self.assertRegex(said, rf"captured {stream['reports']} reports .*oatrace report oatrace.oat\n$")

    def test_older_kernels_are_found_by_probing(self):
        for machine in ("-g sklgt2 --machine kernel=4.14", "-g hsw --machine kernel=4.19",
                        "-g tglgt2 --machine kernel=5.4", "-g lnl --machine kernel=6.11"):
            with self.subTest(machine):
                self.record(f"{machine} --speed 20", "-t 200ms --poll-period 1ms")
                self.assert_whole_and_true()
                self.assertEqual(int(self.streams()[0]["eus"]), self.truths()[0]["eus"])

    def test_the_period_is_rounded_down(self):
        for asked, expected in ("50us", 26666), ("853333ns", PERIOD_NS), ("853332ns", 426666), ("10ms", 6826666):
            self.record(FAST, f"-p {asked} -t 20ms")
            self.assertEqual(int(self.streams()[0]["period_ns"]), expected)

    def test_a_period_in_which_counters_could_wrap_is_shortened_until_a_loss_can_be_bridged(self):
        said = self.record("-g hsw --scenario compute --speed 20 --fault report-lost@500ms", "-p 1s -t 1s")
        self.assertIn("too long for the counters", said)
        self.assertEqual(float(self.streams()[0]["coverage"]), 100)
        self.assert_true_totals()

    def test_the_clocks_of_reports_and_engines_may_differ(self):
        self.record("-g mtlgt2 --speed 20", "-t 100ms")
        self.assertIn("38400000 Hz; the engine's 19200000 Hz", self.oatrace("info", "oatrace.oat").stdout)

    def test_gen11_keeps_every_subslice_or_describes_the_half_that_is_left(self):
        self.assertNotIn("half", self.record("-g icl --speed 20", "-t 100ms"))
        self.assertEqual((self.streams()[0]["eus"], self.truths()[0]["eus"]), ("64", 64))
        self.assertIn("half", self.record("-g icl --machine kernel=5.4 --speed 20", "-t 100ms"))
        self.assertEqual(self.streams()[0]["eus"], "32")

    def test_an_unknown_gpu_gives_raw_counters_and_a_platform_can_be_named(self):
        for gpu in "tglgt2", "acmgt3", "bmg":
            with self.subTest(gpu):
                machine = f"-g {gpu} --machine pci-id=0xfff0 --speed 20"
                self.assertIn("--platform", self.record(machine, "-t 100ms"))
                self.assert_true_sums(self.truths()[0])
                self.record(machine, f"-t 100ms --platform {gpu}")
                self.assertEqual(self.streams()[0]["platform"], gpu)

    def test_a_first_gpu_of_another_vendor_is_passed_over(self):
        self.record(f"{FAST} --machine foreign-gpu", "-t 50ms")
        self.assert_whole_and_true()

    def test_two_devices_go_into_one_file(self):
        self.record(f"{FAST} --machine second-gpu", "-t 200ms -d /dev/dri/renderD128 -d card1,00:02.0")
        self.assertEqual([stream["driver"] for stream in self.streams()], ["i915", "xe"])
        for truth in self.truths():
            self.assert_true_totals(truth, "-d", truth["device"])

    def test_a_render_and_a_media_unit_share_a_pass(self):
        for gpu in "mtlgt2", "mtlgt2 --driver xe", "bmg":
            self.record(f"-g {gpu} --speed 20", "-t 200ms -m Basic,MediaBasic")
            self.assertEqual([(row["unit"], row["pass"]) for row in self.streams()], [("render", "1"), ("media", "1")])
            for truth, unit in zip(self.truths(), ("render", "media")):
                self.assert_true_sums(truth, "--unit", unit)

    def test_a_unit_without_engines_can_be_chosen(self):
        self.record("-g bmg --speed 20", "-t 50ms -u sag")
        self.assertEqual(self.truths()[0]["unit"], 1)
        self.assert_true_sums(self.truths()[0])

    @needs_reference
    def test_a_media_set_goes_to_the_unit_that_it_programs(self):
        self.use_xml()
        self.record("-g bmg --speed 20", "-t 20ms -m MediaSet1 -m MediaSet2")
        self.assertEqual([truth["unit"] for truth in self.truths()], [3, 2])
        self.assertIn("another OA unit", self.record("-g bmg", "-t 20ms -m MediaSet1 -u media", status=2))

    @needs_reference
    def test_a_set_without_mux_programming_keeps_only_the_counters_that_need_none(self):
        self.use_xml()
        said = self.record("-g sklgt2 --machine revision=1 --speed 20", "-t 50ms -m RenderBasic")
        self.assertIn("no mux programming", said)
        row, = self.table("report", "oatrace.oat", "--by", "total", "-c", "all")
        self.assertGreater(float(row["EuActive"]), 0)
        self.assertNotIn("SamplersBusy", row)

    @needs_reference
    def test_a_replay_keeps_every_report_and_loss(self):
        for gpu in "tgl", "bmg":
            self.make_recording("igt.rec", "-p", gpu, "-t", "8", "-e", "12", "-l", "2")
            self.oatrace("simulate", "--replay", "igt.rec", "--", OATRACE, "record")
            (original,), (copy,) = self.streams("igt.rec"), self.streams()
            for name in "reports", "buffers_lost", "duration_ns", "coverage":
                self.assertEqual(copy[name], original[name])

    def test_processes_are_sampled_unless_that_is_declined(self):
        for gpu in "tglgt2", "bmg":
            self.record(f"-g {gpu} --speed 10", "-t 1s")
            rows = {row["process"]: row for row in self.table("report", "oatrace.oat", "--by", "process")}
            for name, truth in self.truths()[0]["processes"].items():
                self.assertEqual(int(rows[name]["pid"]), truth["pid"])
                self.assertAlmostEqual(int(rows[name]["render_ns"]) / truth["busy_ns"], 1, delta=0.25)
        self.record(FAST, "-t 300ms --no-processes")
        self.assertEqual(self.fact("Process samples"), 0)

    def test_a_terminal_shows_live_status_and_takes_no_recording(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        command = [OATRACE, "simulate", "-g", "tglgt2", "--speed", "10", "--", OATRACE, "record"]
        options = {"cwd": self.dir, "env": {**self.env, "TERM": "xterm"}, "stdout": theirs}
        refusal = subprocess.run([*command, "-o", "-"], stderr=subprocess.PIPE, text=True, **options)
        self.assertEqual(refusal.returncode, 2)
        self.assertIn("terminal", refusal.stderr)
        with subprocess.Popen(command, stderr=theirs, **options) as process:
            os.close(theirs)
            shown = b""
            while not re.search(rb"\d:\d\d:\d\d  [\d.]+ .iB  0 losses  GpuBusy \d+%.* 1300 MHz", shown):
                shown += os.read(ours, 4096)
            self.oatrace("control", "stop")
        self.assertEqual(process.returncode, 0)


class Replay(RecorderCase):
    def replay(self, file, *arguments):
        return self.oatrace("simulate", "--replay", file, "--", OATRACE, "record", "-o", "copy.oat", *arguments).stderr

    def test_no_output_of_the_simulator_overwrites_the_recording(self):
        self.record(FAST, "-t 10ms")
        before = (self.dir / "oatrace.oat").read_bytes()
        for option in "--log", "--shader-dump", "--totals":
            self.refused("simulate", "--replay", "oatrace.oat", option, "./oatrace.oat", "--", "true")
            self.assertEqual((self.dir / "oatrace.oat").read_bytes(), before)

    def test_a_recording_that_has_lost_its_beginning_gives_what_survives(self):
        self.record(FAST, "-t 1s")
        with (self.dir / "oatrace.oat").open("r+b") as file:
            file.write(bytes(4096))
        self.assertIn("only what survives", self.replay("oatrace.oat"))
        self.oatrace("convert", "oatrace.oat", "--format", "igt", "-o", "rest.rec", status=3)
        self.assertEqual(self.streams("copy.oat")[0]["reports"], self.streams("rest.rec")[0]["reports"])

    def test_another_metric_set_than_the_files_is_warned_of(self):
        self.define_sets(own_set("One", GUID, "0x4", "First"), own_set("Two", OTHER_GUID, "0x5", "Second"))
        self.record(FAST, "-t 10ms -m One")
        self.assertRegex(self.replay("oatrace.oat", "-m", "Two"), f"another metric set.*-m {GUID}")
        self.assertNotIn("another metric set", self.replay("oatrace.oat", "-m", GUID))

    def test_what_follows_a_suspend_keeps_its_time_and_its_counts(self):
        for gpu in "tglgt2", "bmg":
            self.record(f"-g {gpu} --speed 20 --fault suspend@0.5s", "-t 2s -p 5ms")
            self.replay("oatrace.oat", "-p", "5ms")
            (original,), (copy,) = self.streams(), self.streams("copy.oat")
            self.assertAlmostEqual(int(copy["duration_ns"]), int(original["duration_ns"]), delta=10**8)
            self.assert_whole_and_true("copy.oat")


class Commands(RecorderCase):
    def test_the_capture_covers_the_command_from_before_it_to_after_it(self):
        clock = "python3 -c 'import time; print(time.monotonic_ns())'"
        result = self.script("-g tglgt2 --scenario idle", f"oatrace record -p 110ms -- {clock}")
        truth, = self.truths()
        self.assertLess(truth["first_report_ns"], int(result.stdout))
        self.assertGreater(truth["last_report_ns"], int(result.stdout))

    def test_a_failing_command_passes_on_its_status_and_leaves_a_whole_file(self):
        for command, status in ("exit 7", 7), ("kill -SEGV $$", 139):
            self.record(FAST, f"-- sh -c '{command}'", status=status)
            self.assert_whole_and_true()

    def test_a_command_that_outlasts_the_duration_is_terminated(self):
        self.assertIn("terminated", self.record(FAST, "-t 50ms -- sleep 100000"))
        self.assert_whole_and_true()

    def test_the_descendants_of_a_terminated_command_end_with_it(self):
        # Each holds the pipe open, so `cat` ends only when all have.
        (self.dir / "nest").write_text("sleep 1000 & (trap '' TERM; kill $1; exec sleep 1000) & wait")
        self.script(FAST, "oatrace record -- sh -c 'sh nest $PPID & wait' | cat", timeout=40)

    def test_a_command_that_stops_the_capture_and_then_fails_passes_on_its_status(self):
        self.record("-g tglgt2", "-- sh -c 'oatrace control stop; exit 9'", status=9)

    def test_only_the_name_of_the_command_is_stored(self):
        self.record(FAST, "-- /bin/true hunter2")
        self.assertRegex(self.oatrace("info", "oatrace.oat").stdout, r"Program +true\n")

    def test_standard_output_carries_the_recording_and_not_the_commands_output(self):
        result = self.script(FAST, "oatrace record -o - -- echo hello | cat >piped.oat")
        self.assertIn("hello\n", result.stderr)
        self.assert_whole_and_true("piped.oat")

    def test_each_set_of_a_unit_is_a_pass_with_a_run_of_the_command(self):
        self.define_sets(own_set("One", GUID, "0x4", "First"), own_set("Two", OTHER_GUID, "0x5", "Second"))
        for choice in "-m one -m two", "-c First,Second":
            self.record(FAST, f"{choice} -- sh -c 'echo run >>runs; sleep 0.1'")
            self.assertEqual([(row["set"], row["pass"]) for row in self.streams()], [("One", "1"), ("Two", "2")])
            self.assertEqual([truth["config"] for truth in self.truths()], [GUID, OTHER_GUID])
            for number, truth in enumerate(self.truths(), 1):
                self.assert_true_totals(truth, "--pass", number)
        self.assertEqual((self.dir / "runs").read_text(), "run\n" * 4)

    def test_a_rate_is_never_taken_over_the_time_of_another_pass(self):
        self.define_sets(own_set("Two", OTHER_GUID, "0x5", "Second"))
        self.record(FAST, "-m Basic,Two -t 100ms")
        file, rate = "oatrace.oat", "Second > 1/s"
        for command in (("check", file, rate), ("report", file, "--by", "total", "--where", rate),
                        ("diff", file, file, "--fail-if", rate)):
            self.assertIn("a time of its own", self.refused(*command))

    def test_without_a_command_each_pass_lasts_for_the_duration(self):
        self.record(FAST, "-m Basic,Basic -t 300ms")
        self.assertEqual([int(row["duration_ns"]) >= 3 * 10**8 for row in self.streams()], [True, True])

    def test_a_failing_command_ends_the_passes(self):
        self.record(FAST, "-m Basic,Basic -- false", status=1)
        self.assertIn("only 1 of 2 passes", self.notes())
        self.table("report", "oatrace.oat", "--by", "total")


class Output(RecorderCase):
    def test_an_existing_file_is_kept_as_old(self):
        (self.dir / "my run.oat").write_text("precious")
        self.assertIn("oatrace report 'my run.oat'", self.record(FAST, "-t 10ms -o 'my run.oat'"))
        self.assertEqual((self.dir / "my run.oat.old").read_text(), "precious")
        self.assert_whole_and_true("my run.oat")

    def test_a_record_that_cannot_begin_says_why_and_changes_nothing(self):
        (self.dir / "oatrace.oat").write_text("precious")
        for machine, arguments, cause in (
                ("--machine no-gpu", "", "no GPU was found"),
                ("--machine no-gpu --machine foreign-gpu", "", "no Intel GPU"),
                ("--machine busy", "", "busy"),
                ("--machine busy", "--ring 1M", "busy"),
                ("", "-- ./missing", "cannot run './missing'"),
                ("", "-m Basik", "Basic"),
                ("", "-m ,", "empty"),
                ("", f"-m {GUID}", "no loaded config"),
                ("", "-c GpuBusi -t 1s", "GpuBusy"),
                ("", "-m Basic -c GpuBusy", "not both"),
                ("", "-m Basic,Basic", "give a command or a duration"),
                ("", "-d 0000:09:00.0", "no GPU '0000:09:00.0'"),
                ("", "-u media", "it has: render"),
                ("", "-p 1ns", "shortest period"),
                ("", "-p 5", "not a time"),
                ("", "-t 0", "more than 0"),
                ("", "--ring 1K", "too small"),
                ("", "--ring 1M -m Basic,Basic -t 1s", "leave out --ring"),
                ("", "--platform bmg", "--platform"),
                ("", "--name a/b", "letters"),
                ("", "-o missing/x.oat -- touch ran", "missing/x.oat"),
                ("", "-o missing/x.oat --ring 1M -- touch ran", "missing/x.oat"),
                ("", "-o /dev/full -- touch ran", "No space left")):
            with self.subTest(machine=machine, arguments=arguments):
                self.assertIn(cause, self.record(f"-g tglgt2 {machine}", arguments, status=2).splitlines()[-1])
                self.assertEqual([path.name for path in self.dir.glob("oatrace.oat*")], ["oatrace.oat"])
                self.assertEqual((self.dir / "oatrace.oat").read_text(), "precious")
                self.assertFalse((self.dir / "ran").exists())
                self.assertEqual(self.calls().count("ADD_CONFIG"), self.calls().count("REMOVE_CONFIG"))


class Configs(RecorderCase):
    def leave_config(self, environment=""):
        """Shell commands after which the set One is loaded, as if by another program."""
        return f"{environment} oatrace record -m One -o x.oat -- sh -c 'kill -KILL $PPID' || true; "

    def test_a_signal_ends_the_capture_with_a_whole_file_and_the_config_removed(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            with self.subTest(number), self.running("-g bmg", "") as process:
                os.kill(process.recorder, number)
                self.ends(process)
                self.assert_whole_and_true()
                self.assertIn("REMOVE_CONFIG 0", self.calls())

    def test_a_loaded_config_is_reused_and_left_in_place(self):
        self.define_sets(own_set("One", GUID, "0x4", "First"))
        result = self.script(FAST, self.leave_config() + f"oatrace record -m One -t 10ms; {CONFIGS}")
        self.assertEqual(result.stdout.split(), [GUID])
        self.assertEqual((self.calls().count("ADD_CONFIG"), self.calls().count("REMOVE_CONFIG")), (1, 0))

    def test_a_uuid_that_is_loaded_with_other_registers_does_not_change_the_values(self):
        self.define_sets(own_set("One", GUID, "0x0f", "First"), folder="theirs")
        self.define_sets(own_set("One", GUID, "0x04", "First"))
        for driver in "i915", "xe":
            result = self.script(f"{FAST} --driver {driver}", self.leave_config("OATRACE_METRICS=theirs") +
                                 f"oatrace record -m One -t 100ms; {CONFIGS}")
            self.assertEqual(result.stdout.split(), [GUID])
            self.assertNotEqual(self.truths()[-1]["config"], GUID)
            self.assertGreater(int(self.table("report", "oatrace.oat", "-c", "First")[0]["First"]), 0)
            self.assertEqual("other registers" in result.stderr, driver == "i915")

    def test_a_foreign_config_is_recorded_by_its_uuid(self):
        self.define_sets(own_set("One", OTHER_GUID, "0x4", "First"))
        for driver in "i915", "xe":
            self.script(f"{FAST} --driver {driver}", self.leave_config() +
                        f"OATRACE_METRICS= oatrace record -m {OTHER_GUID.upper()} -t 100ms")
            self.assertEqual(self.truths()[-1]["config"], OTHER_GUID)
            self.assert_true_totals(self.truths()[-1])
            row, = self.table("report", "oatrace.oat", "-c", "all")
            self.assertIn("GpuBusy", row)
            self.assertNotIn("EuActive", row)

    def test_configs_can_be_listed_and_purged(self):
        self.define_sets(own_set("One", GUID, "0x4", "First"))
        result = self.script(FAST, self.leave_config() + "oatrace devices --configs --format csv; "
                             f"oatrace devices --purge-configs >/dev/null; {CONFIGS}")
        self.assertEqual(result.stdout.split(), ["device,id,uuid,set,registers", f"0000:00:02.0,2,{GUID},One,1"])


if __name__ == "__main__":
    harness.main()
