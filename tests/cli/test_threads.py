"""Every path that has threads, kept short for ThreadSanitizer: scripts/test.sh --sanitize thread -R threads"""
import shlex

import crafted
import harness
import igt_files
from recording import RecorderCase
from test_injection import INJECT, needs_recorder


class Pipeline(harness.Case):
    @classmethod
    def setUpClass(cls):
        cls.capture = igt_files.busy_capture(reports=6000)
        recording = crafted.Recording(crafted.stream([crafted.counter("GpuTime"), crafted.counter("Work", "A 0 READ")]))
        for first in range(0, 12000, 200):
            recording.reports(first, 200)
        cls.many_frames = recording.correlate().finished()

    def setUp(self):
        super().setUp()
        self.capture.write(self.dir / "in.record")
        (self.dir / "in.oat").write_bytes(self.many_frames)

    def same_on_one_thread_and_four(self, *lines, status=0):
        for line in lines:
            one, four = (self.oatrace(*shlex.split(line), "-j", n, status=status, text=False) for n in (1, 4))
            self.assertEqual((one.stdout, one.stderr), (four.stdout, four.stderr), line)

    def test_reports_and_exports(self):
        self.same_on_one_thread_and_four(
            "report in.oat", "report in.record --by span --format csv", "report in.oat --by sample -c A1 --format csv",
            "report in.oat --by interval=100us --sort A1 --top 5", "verify in.oat", "diff in.oat in.oat",
            *(f"convert in.oat -o - --format {name}" for name in ("oatrace", "perfetto", "html")))

    def test_damage_that_several_threads_meet(self):
        data = bytearray((self.dir / "in.oat").read_bytes())
        for eighth in 3, 4, 5, 6:
            data[len(data) * eighth // 8] ^= 1
        (self.dir / "in.oat").write_bytes(data)
        self.same_on_one_thread_and_four("report in.oat --by context --format csv", "verify in.oat", status=3)

    def test_a_failure_on_one_thread_stops_the_others(self):
        for number in 5, 20, 40:
            said = self.run_program(INJECT, "convert", "in.oat", "-o", "out.oat", "-j", 4, status=2,
                                    env={"FAIL_WRITE": str(number)}).stderr
            self.assertIn("No space left", said)


@needs_recorder
class Recorder(RecorderCase):
    def test_two_units_and_stalls_with_markers(self):
        self.record("-g bmg", "-u render,media -p 100us --eu-stall -- sh -c 'for n in 1 2 3; do "
                              "oatrace mark begin frame; sleep 0.4; oatrace mark end frame; done'")
        self.assertEqual(self.fact("Markers"), 6)
        self.assertEqual(*(self.oatrace("stalls", "oatrace.oat", "--format", "csv", "-j", n).stdout for n in (1, 4)))

    def test_dumps_of_a_ring_while_it_fills(self):
        dumps = "for n in 1 2 3; do oatrace control dump $n.oat & done; kill -USR1 $PPID; wait"
        self.record("-g tglgt2", f"--ring 1M -p 50us --trigger 'GpuBusy > 1' -- sh -c 'sleep 0.3; {dumps}; sleep 0.2'")
        for name in "1.oat", "2.oat", "3.oat", "oatrace.oat":
            self.oatrace("verify", name)


if __name__ == "__main__":
    harness.main()
