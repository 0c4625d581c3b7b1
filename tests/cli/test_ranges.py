"""report --by range."""
import random

import harness
from igt_files import HZ, busy_capture, counters_of, ns_of, ticks_of

CLEAN = "name,start_ms,end_ms\nload,0,1250.5\nframe,1250.5,1267.25\nshadow,1251,1253.75\n"
AS_SAVED = {
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": "sep=;\nName;Start (ms);End [ms]\nload;0;1.250,5\n"
                      "frame;1 250,5;1267,25\nshadow;1251;1253,75\n;;\n",
    "title and totals": 'Run 7,,\n,,\nLABEL,"From, ms",to ms\nload,0,"1,250.5"\n\nframe,1250.5,1267.25\n'
    'shadow,1.251E+3,1253.75\nTotal,2501.5,3771.5',
    "tabs and a row of units": "end\tnote\tstart\tname\nms\t\tms\t\n1250.5\tx\t0\tload\n1267.25\t\t1250.5\tframe\n"
    "1253.75\t\t1251\tshadow\n",
    "no header": "load, 0, 1.2505s\nframe, 1250.5 ms, 1267250us\nshadow, 1251ms, 1253.75ms\n",
    "durations": "name,start_us,duration_us\nload,0,1250500\nframe,1250500,16750\nshadow,1251000,2750\n", }


class Ranges(harness.Case):
    @classmethod
    def setUpClass(cls):
        cls.capture = busy_capture(reports=5000, first_tick=2**36 - HZ)

    def setUp(self):
        super().setUp()
        self.oatrace("convert", self.capture.write(self.dir / "in.record"), "-o", "in.oat")

    def rows(self, text, *arguments, source="in.oat", counters="raw"):
        (self.dir / "ranges.csv").write_bytes(text.encode())
        return self.table("report", source, "--by", "range", "--ranges", "ranges.csv", "-c", counters, *arguments)

    def test_overlapping_ranges_come_out_exact_and_in_the_order_of_the_file(self):
        chance = random.Random(3)
        ranges = [sorted(chance.sample(range(4 * 10**9), 2)) for _ in range(12)]
        rows = self.rows("name,start_ns,end_ns\n" + "".join(f"r{n},{a},{b}\n" for n, (a, b) in enumerate(ranges)))
        self.assertEqual([(row["range"], int(row["start_ns"]), int(row["end_ns"]), counters_of(row)) for row in rows], [
            (f"r{n}", a, b, self.capture.sums(ticks_of(a), ticks_of(b))) for n, (a, b) in enumerate(ranges)])

    def test_thousands_of_ranges_inside_one_add_up_to_it(self):
        text = "name,start_us,end_us\nall,0,4000000\n" + "".join(f"{n},{400 * n},{400 * n + 400}\n"
                                                                 for n in range(10000))
        whole, *parts = self.rows(text, counters="A2")
        self.assertEqual([row["range"] for row in parts], [str(n) for n in range(10000)])
        self.assertEqual(sum(int(row["A2"]) for row in parts), self.capture.sums(0, 4 * HZ)["A2"])
        self.assertEqual(int(whole["A2"]), self.capture.sums(0, 4 * HZ)["A2"])
        self.assertEqual((whole["flags"], {row["flags"] for row in parts}), ("", {"estimate"}))

    def test_a_file_as_a_spreadsheet_saves_it_reads_like_a_clean_one(self):
        clean = self.rows(CLEAN)
        self.assertEqual(counters_of(clean[1]), self.capture.sums(ticks_of(1_250_500_000), ticks_of(1_267_250_000)))
        for name, text in AS_SAVED.items():
            self.assertEqual(self.rows(text), clean, name)

    def test_time_past_the_recording_is_a_gap(self):
        partly, wholly = self.rows("name,start,end\npartly,4s,9s\nwholly,1min,2min\n")
        self.assertEqual((partly["flags"], counters_of(partly)), ("gap", self.capture.sums(4 * HZ)))
        self.assertEqual((wholly["flags"], wholly["A0"]), ("gap", ""))

    def test_a_window_clips_ranges_and_drops_those_outside(self):
        rows = self.rows(CLEAN, "--from", "1254ms", "--to", "1260ms")
        self.assertEqual([(row["range"], row["start_ns"], row["end_ns"], row["flags"]) for row in rows],
                         [("frame", "1254000000", "1260000000", "")])

    def test_mesas_measurements_are_placed_across_the_wrap_of_the_engine_clock(self):
        draws = [(-9000, -8000), (HZ - 50000, HZ + 50000), (2 * HZ, 2 * HZ + 500)]
        lines = [
            f"{(a - HZ) % 2**36},{(b - HZ) % 2**36},{n},1,0,1,draw,3,0x0,5.0,9.5\n" for n, (a, b) in enumerate(draws)]
        text = (
            "Loading, please wait\n"
            "draw_start,draw_end,frame,batch,event_index,event_count,type,count,vs,idle_us,time_us\n"
            + "fps: 60\n".join(lines))
        for source in ("in.record", "in.oat"):
            rows = self.rows(text, source=source)
            self.assertEqual([(row["range"], int(row["start_ns"]), row["flags"], counters_of(row)) for row in rows],
                             [("frame 1 draw", ns_of(draws[1][0]), "", self.capture.sums(*draws[1])),
                              ("frame 2 draw", ns_of(draws[2][0]), "estimate", self.capture.sums(*draws[2]))])

    def test_names_stay_text(self):
        text = 'name,start,end\n=1+1,0,1s\n"</script>""\x1b[2J",0,1s\n'
        self.assertEqual([row["range"] for row in self.rows(text)], ["'=1+1", '</script>"\\x1b[2J'])
        arguments = ("report", "in.oat", "--ranges", "ranges.csv")
        self.assertEqual([row["range"] for row in self.json(*arguments)["rows"]], ["=1+1", '</script>"\x1b[2J'])
        self.assertNotIn("\x1b", self.oatrace(*arguments).stdout)

    def test_what_cannot_be_read_is_named_with_its_line(self):
        for text, words in (
            ("name,start,end\na,0,1s\nb,1,2\n", "line 3: '1' has no unit"),
            ("name;start_ms;end_ms\r\n\r\na;0;1,250\r\n", "line 3: '1,250' could be a fraction or thousands"),
            ("name,start_ns,end_ns\na,0,1.23457E+11\n", "rounded by a spreadsheet"),
            ("name,start,end\na,2s,1s\n", "line 2: the range ends before"),
            ('name,start,end\n"a,0,1s\nb,0,1s\n', "quote"),
            ("n\0a\0m\0e\0", "UTF-8"),
            ("nothing here\n", "header"),
            ("draw_start,frame,type\n1,2,draw\n", "CPU times"),
            (f"name,start,end\n{'x' * 256},0,1s\n", "longer than 255"),
            ("name,start,end\n" + "x" * 300000, "longer than"),
        ):
            (self.dir / "ranges.csv").write_bytes(text.encode())
            self.assertIn(words, self.refused("report", "in.oat", "--ranges", "ranges.csv"))


if __name__ == "__main__":
    harness.main()
