"""What a damaged file and its repair say about the damage."""
import crafted
import harness
from crafted import MARKERS, packet

BEGIN, END = 1, 2


def recording():
    """Three frames of reports of 1 ms each, and after each a frame with the end of one range and the next begin."""
    made = crafted.Recording().correlate()
    for n in range(3):
        time = 10**9 + n * 10**6 + 500_000
        body = b"".join(packet(5, {1: time, 2: kind, 5: "step"}) for kind in (END, BEGIN)[not n:2 - n // 2])
        made.reports(1000 * n, 1000).add(MARKERS, body, begin=time, count=1 + n % 2)
    return made


class Repair(harness.Case):
    def setUp(self):
        super().setUp()
        made = recording()
        self.whole = made.finished()
        self.frames, self.tail = made.frames, self.whole[len(made.unfinished()):]

    def damage_of(self, *parts):
        (self.dir / "in.oat").write_bytes(b"".join(parts))
        return self.oatrace("convert", "in.oat", "-o", "saved.oat", status=3).stderr

    def test_the_loss_of_the_last_reports_is_a_gap_if_the_index_survives(self):
        self.damage_of(*self.frames[:6], self.frames[7], self.tail)
        for name, status in (("in.oat", 3), ("saved.oat", 0)):
            row, = self.table("report", name, "-c", "A0,coverage", status=status)
            self.assertEqual((row["end_ns"], row["flags"], row["A0"]), ("3000000", "gap", "6000"))
            self.assertAlmostEqual(float(row["coverage"]), 200 / 3, places=4)
        self.oatrace("verify", "saved.oat")

    def test_an_igt_export_keeps_a_gap_at_the_end_and_tells_of_one_at_the_start(self):
        name = harness.SOURCE / "fixtures/icl-repaired.oat"
        self.assertIn("before the first is left out", self.oatrace("convert", name, "-o", "out.record").stderr)
        ours, theirs = (self.table("report", file, "--by", "sample", "-c", "A7") for file in (name, "out.record"))
        self.assertEqual([row["flags"] for row in (ours[0], ours[-1])], ["gap", "gap"])
        self.assertEqual([(row["flags"], row["A7"]) for row in theirs], [(row["flags"], row["A7"]) for row in ours[1:]])
        self.assertAlmostEqual(int(theirs[-1]["end_ns"]), int(ours[-1]["end_ns"]) - int(ours[0]["end_ns"]), delta=1)

    def test_the_summary_survives_the_loss_of_every_correlation(self):
        self.damage_of(self.frames[0], *self.frames[2:], self.tail)
        for name, status in (("in.oat", 3), ("saved.oat", 0)):
            result = self.oatrace("report", name, status=status)
            self.assertIn("3 ms, coverage 100%", result.stdout)
            self.assertIn("markers are not ranked", result.stderr)

    def test_a_second_recording_is_said_to_be_left_out(self):
        other = (harness.SOURCE / "fixtures/corners.oat").read_bytes()
        for first in (self.whole, self.whole[:-50]):
            self.assertIn(f"another recording begins at byte {len(first)} and is left out",
                          self.damage_of(first, other))

    def test_bytes_after_the_end_are_not_taken_for_a_damaged_index(self):
        self.assertIn("goes on for 512 bytes after the end", self.damage_of(self.whole, bytes(512)))

    def test_swapped_frames_are_not_called_damaged(self):
        first = b"".join(self.frames[:2])
        message = self.damage_of(first, self.frames[3], self.frames[2], *self.frames[4:], self.tail)
        self.assertIn(f"frame 2 has moved from byte {len(first)} to {len(first) + len(self.frames[3])}", message)

    def test_results_from_the_markers_of_a_repaired_file_carry_one_warning(self):
        (self.dir / "whole.oat").write_bytes(self.whole)
        self.damage_of(*self.frames[:5], *self.frames[6:], self.tail)
        for command in (("report", "{}", "--by", "marker", "-c", "A0"), ("check", "{}", "--by", "name", "A0 > 0"),
                        ("diff", "whole.oat", "{}", "--by", "marker", "-c", "A0"),
                        ("convert", "{}", "-o", "out.pftrace", "-c", "A0")):
            for name, count in (("saved.oat", 1), ("whole.oat", 0)):
                message = self.oatrace(*(word.format(name) for word in command)).stderr
                self.assertEqual(message.count("may be missing"), count, command)
        self.assertEqual(self.oatrace("report", "saved.oat", "-c", "A0").stderr, "")


if __name__ == "__main__":
    harness.main()
