"""What a damaged file and its repair say about the damage."""
import struct

import crafted
import harness
import oat_reader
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

    def flipped(self, number):
        frame = self.frames[number]
        return *self.frames[:number], frame[:-1] + bytes([frame[-1] ^ 1]), *self.frames[number + 1:]

    def markers(self, name, view, status):
        return [(row["marker"], int(row["start_ns"]) // 1000, int(row["end_ns"]) // 1000, row["flags"], row["p99_ns"])
                for row in self.table("report", name, "--by", view, "-c", "A0", status=status)]

    def test_a_range_across_lost_markers_is_flagged_and_is_no_percentile(self):
        """Without the index, the lost frame could have been anywhere between its neighbours."""
        for parts, lost in (((*self.flipped(5), self.tail), (1500, 1500)), (self.flipped(5), (500, 2500)),
                            ((*self.frames[:5], *self.frames[6:], self.tail), (500, 2500))):
            self.damage_of(*parts)
            self.oatrace("verify", "saved.oat")
            for name, status in (("in.oat", 3), ("saved.oat", 0)):
                for view in "marker", "name":
                    self.assertEqual(self.markers(name, view, status),
                                     [("step", 500, 2500, "gap", ""), ("(lost markers)", *lost, "gap", "")])
            self.assertIn("may have taken markers", self.oatrace("convert", "saved.oat", "-o", "a.pftrace").stderr)
            self.oatrace("convert", "saved.oat", "--from", "100us", "--to", "2800us", "-o", "cut.oat")
            self.assertEqual([row[0] for row in self.markers("cut.oat", "marker", 0)], ["step", "(lost markers)"])

    def test_damage_elsewhere_leaves_the_markers_alone(self):
        self.damage_of(*self.flipped(0), self.frames[0], self.tail)
        self.assertEqual(self.markers("saved.oat", "marker", 0),
                         [("step", 500, 1500, "", "1000000"), ("step", 1500, 2500, "", "1000000")])

    def test_a_point_outside_the_reports_is_flagged(self):
        made = crafted.Recording().correlate().reports(0, 1000)
        for time in 10**9 - 5000, 10**9 + 500_000, 10**9 + 2_000_000:
            made.add(MARKERS, packet(5, {1: time, 5: "tick"}), begin=time)
        (self.dir / "in.oat").write_bytes(made.finished())
        self.assertEqual([row[1:4] for row in self.markers("in.oat", "marker", 0)],
                         [(0, 0, "gap"), (500, 500, ""), (1000, 1000, "gap")])

    def test_queries_in_a_lost_frame_leave_a_row(self):
        self.run_program(harness.program("query_recording"), "whole.oat", "tglgt2", 3000, 2)
        data = bytearray((self.dir / "whole.oat").read_bytes())
        frame = oat_reader.Recording(self.dir / "whole.oat").select(oat_reader.QUERIES)[2]
        data[frame.offset + frame.size // 2] ^= 1
        self.damage_of(data)
        whole = {row["query"]: row for row in self.table("report", "whole.oat", "--by", "query", "-c", "A0")}
        for name, status in (("in.oat", 3), ("saved.oat", 0)):
            rows = self.table("report", name, "--by", "query", "-c", "A0", status=status)
            loss, = (row for row in rows if not row["query"])
            missing = [whole[number] for number in whole.keys() - {row["query"] for row in rows}]
            self.assertEqual((loss["flags"], loss["A0"]), ("gap", ""))
            self.assertGreater(len(missing), 100)
            self.assertGreaterEqual(min(int(row["start_ns"]) for row in missing), int(loss["start_ns"]))
            self.assertLessEqual(max(int(row["end_ns"]) for row in missing), int(loss["end_ns"]))


class Processes(harness.Case):
    def table_of(self, samples, ticks=400_000):
        """Each sample is a time in ms and the running busy times of processes 1, 2 and so on."""
        made = crafted.Recording().correlate()
        report = [struct.pack("<II", n, 3 * n) + bytes(16) + struct.pack("<II", 1, 0) for n in (0, ticks)]
        made.add(crafted.REPORTS, packet(3, {1: report[0], 5: report[1]}), 0, crafted.ORIGIN, ticks)
        for ms, *busy in samples:
            clients = [crafted.message({2: n, 3: n, 4: f"p{n}", 5: crafted.packed([ns])})
                       for n, ns in enumerate(busy, 1)]
            made.add(crafted.PROCESSES, packet(6, {1: 10**9 + ms * 10**6, 2: clients}), begin=10**9 + ms * 10**6)
        (self.dir / "in.oat").write_bytes(made.finished())
        return self.table("report", "in.oat", "--by", "process", "-c", "A0")

    def test_a_long_time_without_samples_makes_the_nameless_row_an_estimate(self):
        for first, last, is_flagged in (50, 350, False), (150, 350, True), (50, 250, True):
            rows = self.table_of([(first, 0), (last, 10**6)])
            self.assertEqual([row["process"] for row in rows], ["p1", ""])
            self.assertEqual("estimate" in rows[1]["flags"], is_flagged, (first, last))

    def test_a_share_of_less_than_a_tick_takes_nothing_from_the_total(self):
        rows = self.table_of([(0, 0, 0), (400, 900, 399_999_100)])
        self.assertEqual(sum(int(row["A0"] or 0) for row in rows), 1_200_000)


if __name__ == "__main__":
    harness.main()
