"""The HTML export: its size, and what it shows in Chromium."""
import re
import unittest

import harness
import igt_files
from browser import CONTROL, SHIFT, Browser, needs_chromium
from exports import HOSTILE_NAMES, MS, ExportCase, capture_with_gap

HAS_DYGRAPHS = "0x" in (harness.BUILD / "generated/html_page.h").read_text()
needs_dygraphs = unittest.skipUnless(HAS_DYGRAPHS, "built without dygraphs")
SCALES = {"": 1, "%": 1, "k": 1e3, "M": 1e6, "G": 1e9, "ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
MOST_BYTES = 5_000_000


def numbers(text):
    return [float(digits) * SCALES[unit] for digits, unit in re.findall(r"([\d.]+) ?(%|[kMG]|[nµm]?s\b|)", text)]


def long_capture(reports, spike_at):
    """A steady A1 of 100 a report, but for one report with 5000. The context changes at every report."""
    capture = igt_files.Capture()
    for number in range(reports + 1):
        capture.values["A1"] += 5000 if number == spike_at + 1 else 100
        report = capture.gpu.pack(igt_files.SWITCH | igt_files.VALID, 1 + number % 20, capture.values)
        capture.add(igt_files.SAMPLE, report)
        capture.values["GPU_TIME"] += igt_files.HZ // 1000
        capture.now += igt_files.HZ // 1000
    return capture


@needs_dygraphs
@needs_chromium
class Page(ExportCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, file, *options, width=1200, **more):
        """The page must stay small, quiet and offline until the test ends."""
        path = self.export(file, "run.html", *options, **more)
        self.assertLess(path.stat().st_size, MOST_BYTES)
        self.browser.open(path, width)
        self.addCleanup(lambda: self.assertEqual((self.browser.problems, self.browser.requests), ([], [path.as_uri()])))

    def text(self, selector):
        return "\n".join(self.browser.each(selector))

    def cells(self, selector):
        return self.browser.each(selector, "[...it.cells].map(cell => cell.textContent)")

    def window(self):
        return numbers(self.text("#window"))[:2]

    def place(self, ns, selector=".plot"):
        """Where a time lies on the screen, at the height of an element."""
        (ruler,), box = self.browser.boxes("#ruler"), self.browser.boxes(selector)[0]
        start, end = self.window()
        return ruler["x"] + ruler["width"] * (ns - start) / (end - start), box["y"] + box["height"] / 2

    def zoom(self, start, end):
        self.browser.drag(*self.place(start), self.place(end)[0])

    def read(self, ns):
        """Each chart's readout at a time."""
        self.browser.hover(*self.place(ns))
        return dict(zip(self.browser.each(".chart h3"), self.browser.each(".chart output")))

    def tip(self, ns, lane):
        self.browser.hover(*self.place(ns, lane))
        return self.text("#tip")

    def pixel(self, ns, selector, height=0.5):
        """The colour of a canvas at a time."""
        x = self.place(ns)[0] - self.browser.boxes(selector)[0]["x"]
        return self.browser.each(selector, f"""{{
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(it, -{int(x)}, -Math.floor(it.height * {height}));
            return [...copy.getImageData(0, 0, 1, 1).data];
        }}""")[0]

    def assert_shown(self, shown, true):
        """The page gives four digits."""
        self.assertAlmostEqual(shown, true, delta=true * 6e-4)

    def test_a_drag_zooms_every_chart_and_the_readout_has_the_value_of_the_report(self):
        file = capture_with_gap().write(self.dir / "run.igt")
        rows = self.table("report", file, "--by", "sample", "-c", "A1,AvgGpuCoreFrequency,GpuBusy")
        self.open(file, "-c", "A1,A2,key")
        before = self.browser.each(".plot canvas:first-child", "it.toDataURL()")
        self.zoom(200 * MS, 230 * MS)
        for shown, asked in zip(self.window(), (200 * MS, 230 * MS)):
            self.assertAlmostEqual(shown, asked, delta=MS)
        after = self.browser.each(".plot canvas:first-child", "it.toDataURL()")
        self.assertEqual([old != new for old, new in zip(before, after)], [True] * len(self.browser.each(".chart")))
        inside = [row for row in rows if 202 * MS < int(row["start_ns"]) < int(row["end_ns"]) - MS // 5 < 228 * MS]
        for row in inside[:3] + [min(inside, key=lambda row: int(row["end_ns"]) - int(row["start_ns"]))]:
            start, end = int(row["start_ns"]), int(row["end_ns"])
            readouts = self.read((start + end) / 2)
            self.assert_shown(*numbers(readouts["A1"]), int(row["A1"]) * 1e9 / (end - start))
            self.assert_shown(*numbers(readouts["GpuBusy"]), float(row["GpuBusy"]))
            self.assertEqual(readouts["AvgGpuCoreFrequency"], "1.152 GHz")

    def test_the_wheel_the_buttons_and_a_shifted_drag_move_the_window(self):
        self.open(long_capture(1000, 0).write(self.dir / "run.igt"))
        self.browser.click("#zoom-in")
        self.assertEqual(self.window(), [250 * MS, 750 * MS])
        self.browser.drag(*self.place(600 * MS), self.place(500 * MS)[0], SHIFT)
        self.assertAlmostEqual(self.window()[0], 350 * MS, delta=MS)
        self.browser.mouse("Wheel", *self.place(450 * MS), deltaX=0, deltaY=-208, modifiers=CONTROL)
        self.wait_until(lambda: self.window()[0] > 360 * MS)
        self.assertAlmostEqual(self.window()[0], 400 * MS, delta=2 * MS)
        x, y = self.place(500 * MS)
        self.browser.drag(x, y, x, clicks=2)
        self.assertEqual(self.window(), [0, 1000 * MS])

    def test_it_states_the_device_the_coverage_the_verdict_and_the_totals_in_a_narrow_window(self):
        self.record("-g tglgt2 --fault buffer-lost@100ms+100ms", "-t 400ms")
        report = self.json("report", "oatrace.oat", "--by", "total")
        self.open("oatrace.oat", width=380)
        facts = dict(zip(self.browser.each("dt"), self.browser.each("dd")))
        self.assertEqual(facts["Device"], "Tiger Lake GT2, 96 EUs (simulated)")
        self.assert_shown(*numbers(facts["Duration"]), report["duration_ns"])
        self.assertAlmostEqual(*numbers(facts["Coverage"]), report["coverage"], delta=0.01)
        self.assertEqual(self.text("#verdict-name"), "GPU underused")
        self.assertRegex(self.text("#evidence"), r"GpuBusy is 7\d")
        table = {cells[0]: cells for cells in self.cells("#counters tr")}
        for column in report["columns"][3:]:
            _, total, unit, _, description = table[column["name"]]
            self.assertAlmostEqual(float(total.replace(",", "")), report["rows"][0][column["name"]], delta=1e-3)
            self.assertEqual((unit, description), (column["unit"], column["description"]))
        self.assertLessEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 380)

    def test_a_gap_is_red_and_has_no_value(self):
        file = capture_with_gap().write(self.dir / "run.igt")
        gap, = (row for row in self.table("report", file, "--by", "sample") if "gap" in row["flags"])
        middle = (int(gap["start_ns"]) + int(gap["end_ns"])) / 2
        self.open(file, "-c", "A1")
        self.assertEqual(self.read(middle), {"A1": "unknown"})
        self.assertRegex(self.tip(middle, ".lane.gap"), r"^gap\n100 ms from")
        red, green, _, alpha = self.pixel(middle, ".plot canvas", 0.3)
        self.assertTrue(alpha and red > 2 * green)

    def test_a_click_on_a_counter_charts_it_and_another_removes_it(self):
        self.open(capture_with_gap().write(self.dir / "run.igt"), "-c", "all")
        charted = self.browser.each(".chart h3")
        last = self.text("#counters tr:last-child button")
        self.assertEqual(charted[0], "GpuBusy")
        self.browser.click("#counters tr:last-child")
        self.assertEqual(self.browser.each(".chart h3"), charted + [last])
        self.assertRegex(self.read(100 * MS)[last], r"\d")
        self.browser.click(".chart button")
        self.assertEqual(self.browser.each(".chart h3"), charted[1:] + [last])
        self.browser.click("#filter")
        self.browser.call("Input.insertText", text="slmbytes")
        self.assertEqual(self.browser.each("#counters tr:not([hidden]) button"), ["SlmBytesRead", "SlmBytesWritten"])

    def test_names_stay_text_and_lanes_follow_the_zoom(self):
        ranges = [(name, 50 * i * MS, (50 * i + 40) * MS) for i, name in enumerate(HOSTILE_NAMES)]
        file = self.fixture(capture_with_gap(), ranges + [("=1+1", 400 * MS)], counters=1)
        hostile = self.dir / "<img src=x>.oat"
        (self.dir / file).rename(hostile)
        self.open(hostile)
        self.browser.click("#counters tr:last-child")
        self.assertTrue(self.browser.each(".chart h3")[-1].startswith("<b>0</script><<"))
        self.browser.evaluate("scrollTo(0, 0)")
        for name, start, end in ranges:
            self.assertEqual(self.tip((start + end) / 2, ".lane.marker").split("\n")[0], name)
        self.assertEqual(self.tip(400 * MS, ".lane.point"), "=1+1\nat 400.0 ms")
        self.assertEqual(self.text("#file"), hostile.name)
        self.assertEqual(self.browser.each("img, body script:not(#data)"), [])
        self.zoom(80 * MS, 110 * MS)
        self.assertEqual([self.pixel(time * MS, ".lane.marker canvas", 0.1)[3] for time in (89, 91, 99, 101)],
                         [255, 0, 0, 255])

    def test_a_long_recording_keeps_its_spike_and_its_slow_frame(self):
        frames = [(f"frame {n}", n * MS // 2, (n + 1) * MS // 2) for n in range(200_000) if not 80_000 <= n < 80_600]
        file = self.fixture(long_capture(100_000, 70_000), frames + [("slow", 40_000 * MS, 40_300 * MS)])
        self.open(file, "-c", "A1,raw")
        steady, spike = 100e3, 5000e3
        self.assertEqual(numbers(self.read(30_000 * MS)["A1"]), [steady])
        peaks = [numbers(self.read((70_000 + off) * MS)["A1"])[-1] for off in (-60, 0, 60)]
        self.assertIn(spike, peaks)
        self.assertRegex(self.tip(40_150 * MS, ".lane.marker"), r"^slow\n300 ms from 40\.0")
        self.assertRegex(self.tip(20_000 * MS, ".lane.marker"), r"^frame \d+ and others\n\d+ merged")
        self.assertIn("slices of the lanes are merged", self.text("#thinned"))
        step = re.search(r"first \d+ charts have steps of (.*?),", self.text("#thinned"))[1]
        rows = self.table("report", file, "--by", f"interval={step}", "-c", "A1", "--sort", "A1", "--top", 1)
        start, end = int(rows[0]["start_ns"]), int(rows[0]["end_ns"])
        self.zoom(69_500 * MS, 70_500 * MS)
        for shown, true in zip(numbers(self.read((start + end) / 2)["A1"]),
                               (int(rows[0]["A1"]) * 1e9 / (end - start), steady, spike), strict=True):
            self.assert_shown(shown, true)

    def test_thousands_of_counters_and_long_names_fit_and_the_page_says_what_is_missing(self):
        ranges = [(f"{n}" + "<" * 240, n * 10_000, n * 10_000 + 300_000) for n in range(20_000)]
        self.open(self.fixture(capture_with_gap(9000), ranges, counters=4000))
        self.assert_frugal("convert", "run.oat", "-o", "again.html", "--threads", 16)
        left_out, = re.findall(r"([\d,]+) counters are left out", self.text("#thinned"))
        self.assertEqual(int(left_out.replace(",", "")) + len(self.browser.each("#counters tr", "0")),
                         len(self.json("report", "run.oat", "--by", "total")["columns"]) - 3)
        self.assertIn("have a total but no chart", self.text("#thinned"))
        self.assertIn("Long names and descriptions are cut", self.text("#thinned"))

    def test_every_pass_has_its_charts_and_lanes(self):
        self.define_two_passes()
        self.record("-g tglgt2", "-c Count1,Count2 -t 100ms")
        self.open("oatrace.oat", "--from", "10ms")
        self.assertEqual(self.browser.each("#lanes h3"), ["pass 1", "pass 2"])
        self.assertEqual(list(self.read(50 * MS)), ["Count1 (pass 1)", "Count2 (pass 2)"])
        self.assertEqual(self.window()[0], 10 * MS)

    def test_queries_have_lanes(self):
        name, start, end = self.record_queries()[0]
        self.open("run.oat")
        self.zoom(start, end)
        self.browser.evaluate("scrollTo(0, 0)")
        self.assertEqual(sorted(self.browser.each("#lanes h3")), ["Basic", "PipelineStatistics", "Raw"])
        self.assertEqual(self.tip((start + end) / 2, ".lane.query").split("\n")[0], name)

    def test_a_cut_file_says_so(self):
        data = (self.dir / capture_with_gap().write(self.dir / "run.igt")).read_bytes()
        (self.dir / "run.igt").write_bytes(data[:len(data) // 2 + 1])
        self.open("run.igt", status=3)
        self.assertIn("not whole", self.text("#damage:not([hidden])"))

    def test_the_hot_spots_are_those_of_the_stalls_command(self):
        raw = self.run_program(harness.program("stall_generate"), 5000, 100, text=False).stdout
        self.run_program(harness.program("stall_pack"), 2001, 1000, "run.oat", input=raw, text=False)
        hottest = self.json("stalls", "run.oat", "--by", "ip", "--top", 25)["rows"]
        (self.dir / "dump.txt").write_text("Dumping shader asm for FS SIMD16 (src_hash 0x1):\n"
                                           f"{hottest[0]['offset']}: send </script><!--\n")
        self.open("run.oat", "--shaders", "dump.txt")
        shown = self.cells("#hot-spots tr")
        self.assertEqual([cells[:2] for cells in shown], [[row["offset"], f"{row['sum']:,}"] for row in hottest])
        self.assertEqual(shown[0][-1], "send </script><!--")


class Export(ExportCase):
    @needs_dygraphs
    def test_the_bytes_do_not_depend_on_the_threads_and_carry_the_licence(self):
        self.assert_repeatable(self.fixture(long_capture(50_000, 9), [("frame", MS, 9 * MS)]), "run.html")
        self.assertRegex((self.dir / "run.html").read_text(), r"@license.*dygraph.*MIT")

    @unittest.skipIf(HAS_DYGRAPHS, "built with dygraphs")
    def test_without_dygraphs_it_says_what_to_install(self):
        file = capture_with_gap().write(self.dir / "run.igt")
        self.assertIn("install libjs-dygraphs", self.refused("convert", file, "-o", "run.html"))


if __name__ == "__main__":
    harness.main()
