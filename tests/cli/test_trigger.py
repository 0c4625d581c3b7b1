"""record --ring --trigger, on the scenario `turns`: 90% busy, but 60% in the second of every three seconds."""
import re

import harness
import recording

TURNS = "-g tglgt2 --scenario turns --speed 20"


class Trigger(recording.RecorderCase):
    def dumps(self):
        return sorted(path.name for path in self.dir.glob("oatrace.*.oat"))

    def test_the_dump_holds_the_moment_and_what_led_to_it(self):
        for machine in (TURNS, TURNS.replace("tglgt2", "bmg")):
            self.record(machine, "--ring 32M --trigger 'GpuBusy < 70' -t 2.5s")
            self.oatrace("check", "oatrace.1.oat", "--to", "900ms", "GpuBusy > 85", "coverage == 100")
            self.oatrace("check", "oatrace.1.oat", "--from", "1s", "--to", "1.09s", "GpuBusy < 70")
            self.assertIn("'GpuBusy < 70' became true", self.notes("oatrace.1.oat"))
            (self.dir / "oatrace.1.oat").unlink()

    def test_a_condition_that_never_changes_dumps_nothing(self):
        self.record(TURNS, "--ring 1M --trigger 'GpuBusy < 20' -t 1.5s")
        self.assertIn("holds from the start", self.record(TURNS, "--ring 1M --trigger 'GpuBusy > 20' -t 1.5s"))
        self.assertEqual(self.dumps(), [])

    def test_the_hold_off_doubles(self):
        # It rises at 1, 4, 7 s and so on, and fires at 1, 4, 7, 13, 22 and 40 s. The GPU stops before 73 s.
        said = self.record(TURNS + " --speed 100 --fault stopped-clock@60s",
                           "--ring 64K -p 5ms --trigger 'GpuBusy < 70 and GpuBusy > 1' -t 50s")
        self.assertEqual(re.findall(r"rests for (\d+) s", said), ["1", "2", "4", "8", "16", "32"])
        self.assertEqual(len(self.dumps()), 6 - said.count("dumps are under way"))

    def test_a_longer_window_smooths_a_dip_away(self):
        self.record(TURNS + " --speed 100", "--ring 1M --trigger 'GpuBusy < 70' --trigger-window 3s -t 7s")
        self.assertEqual(self.dumps(), [])

    def test_a_gap_is_unknown_to_counters_and_seen_by_coverage(self):
        machine = "-g tglgt2 --scenario alu --speed 20 --fault buffer-lost@500ms+1s"
        self.record(machine, "--ring 1M --trigger 'GpuBusy < 20' -t 2.5s")
        self.assertEqual(self.dumps(), [])
        self.record(machine, "--ring 1M --trigger 'coverage < 100' -t 2.5s")
        self.assertEqual(self.dumps(), ["oatrace.1.oat"])

    def test_a_bad_trigger_is_refused_before_anything_starts(self):
        for arguments, words in (("--ring 1M --trigger 'GpuBsy < 20'", "did you mean GpuBusy"),
                                 ("--ring 1M --trigger 'GpuBusy <'", "at the end"),
                                 ("--ring 1M --trigger 'GpuBusy < 20ms'", "not a unit"),
                                 ("--ring 1M --trigger 'VfBottleneck > 5'", "-m"),
                                 ("--trigger 'GpuBusy < 20'", "--ring")):
            self.assertIn(words, self.record(TURNS, arguments + " -- touch started", status=2))
            self.assertEqual([*self.dir.glob("*.oat"), *self.dir.glob("started")], [])


if __name__ == "__main__":
    harness.main()
