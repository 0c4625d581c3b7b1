"""Every one of Intel's sets: recorded on its simulated platform, and compared with IGT's reader."""
import random
import struct
import xml.etree.ElementTree as ElementTree

import harness
from igt_files import CORRELATION, DEVICE, SAMPLE, TIMER, TOPOLOGY, VALID, VERSION, SWITCH, record, records

# The equations of these sets have changed since IGT 1.27.
REVISED_ON_METEOR_LAKE = ("Ext1", "Ext7", "Ext17", "Ext508", "Ext509", "Ext510", "Ext511", "Ext512", "Ext514")


def sets_of(path):
    return ElementTree.parse(path).getroot().findall("set")


def files_of(driver):
    """Each file with its platform. A sanitizer build is too slow for all, so it takes every fifth."""
    paths = sorted((harness.METRICS / driver).glob("oa-*.xml"))
    return [(path.stem[3:], path) for path in paths[::5 if harness.SANITIZE else 1]]


def parse_peer(text):
    spans = []
    for line in text.splitlines():
        if line.startswith("hw_id="):
            spans.append({})
        elif line.startswith("   ") and spans:
            name, value = line.strip().split(": ")
            spans[-1][name] = float(value) if "." in value else int(value)
    return spans


@harness.needs_reference
class EverySet(harness.Case):
    def setUp(self):
        super().setUp()
        self.use_xml()

    def record(self, platform, driver, *arguments):
        self.oatrace("simulate", "-g", platform, "--driver", driver, "--speed", 50, "--", harness.OATRACE, "record",
                     "--no-processes", "-t", "20ms", "-o", "out.oat", *arguments)

    def test_every_set_records_and_evaluates(self):
        for driver in ("i915", "xe"):
            for platform, path in files_of(driver):
                with self.subTest(driver=driver, platform=platform):
                    sets = {item.get("symbol_name"): item for item in sets_of(path)}
                    self.record(platform, driver, "-m", ",".join(sets))
                    streams = self.table("info", "out.oat")
                    self.assertEqual(sorted(row["set"] for row in streams), sorted(sets))
                    for stream in streams:
                        row, = self.table("report", "out.oat", "--unit", stream["unit"], "--pass", stream["pass"], "-c",
                                          "all")
                        always = [counter.get("symbol_name") for counter in sets[stream["set"]].findall("counter")
                                  if not counter.get("availability")]
                        self.assertEqual([name for name in always if not row.get(name)], [], stream["set"])
                        self.assertGreater(int(row["GpuTime"]), 15e6)

    def invented_file(self, header, topology, metric_set, has_contexts):
        """Three short spans in which every word of the report moves, so that no equation is tested on zeros."""
        chance = random.Random(metric_set.get("symbol_name"))
        header = header[:36] + struct.pack("256s40s4x", metric_set.get("symbol_name").encode(),
                                           metric_set.get("hw_config_guid").encode())
        hz, number = struct.unpack_from("<Q", header)[0], struct.unpack_from("<I", header, 32)[0]
        still = set(range(40, 48)) - ({40, 46} if number == 12 else set()) if has_contexts else set()
        parts = [record(VERSION, struct.pack("<II", 1, 0)), record(DEVICE, header), record(TOPOLOGY, topology),
                 record(CORRELATION, struct.pack("<QQ", 10**9, 0))]
        words = [0] * 64
        for step in range(10):
            words = [0 if i in still else word + chance.randrange(500_000, 1_000_000) for i, word in enumerate(words)]
            words[:3] = TIMER | SWITCH | VALID | (1 << 25
                                                  if number == 10 else 0), 100_000 + 16384 * step, 0x80 << step // 3
            parts.append(record(SAMPLE, struct.pack("<64I", *words)))
        return b"".join(parts) + record(CORRELATION, struct.pack("<QQ", 2 * 10**9, hz))

    @harness.needs_program("i915-perf-reader")
    def test_values_match_those_of_igts_reader(self):
        compared = 0
        for platform, path in files_of("i915"):
            self.record(platform, "i915", "-m", "RenderBasic")
            self.oatrace("convert", "out.oat", "-o", "out.record")
            preamble = dict(records((self.dir / "out.record").read_bytes()))
            for metric_set in sets_of(path):
                if metric_set.get("oa_format", "256B").startswith("256B"):
                    data = self.invented_file(preamble[DEVICE], preamble[TOPOLOGY], metric_set, platform != "hsw")
                    (self.dir / "in.record").write_bytes(data)
                    compared += self.compare(platform, metric_set)
        print(f"{compared} sets compared")
        self.assertGreater(compared, 50 if harness.SANITIZE else 400)

    def compare(self, platform, metric_set):
        peer = self.run_program("i915-perf-reader", "-c", "all", "in.record", status=None)
        if peer.returncode:
            return 0
        theirs, ours = parse_peer(peer.stdout), self.json("report", "in.record", "--by", "span", "-c", "all")["rows"]
        self.assertEqual(len(theirs), len(ours))
        symbol = metric_set.get("symbol_name")
        if platform.startswith("mtl") and symbol in REVISED_ON_METEOR_LAKE:
            return 0
        for their_span, our_span in zip(theirs, ours):
            for name, value in their_span.items():
                if value > 1e12 and our_span[name] == 0:
                    continue  # a difference below zero, which IGT wraps
                tolerance = 0 if isinstance(value, int) else 2e-6 * max(1, value)
                if platform.startswith("mtl") and name in ("XveThreadOccupancy", "XVE_THREADS_OCCUPANCY_ALL"):
                    value, tolerance = value * 7 / 8, 1e-3  # IGT 1.27 gives these EUs 7 threads, and rounds after
                self.assertAlmostEqual(our_span[name], value, delta=tolerance, msg=f"{platform} {symbol} {name}")
        return 1


if __name__ == "__main__":
    harness.main()
