"""docs/limits.md: what is past a limit is refused at once and by name, and what is within them costs what it should."""
import random
import resource
import struct

import harness
import igt_files
from crafted import (ATTACHMENTS, CORRELATIONS, MARKERS, METADATA, NOTES, ORIGIN, PROCESSES, REPORTS, STALLS, Recording,
                     compress, counter, field, message, packet, stream)

MIB = 1 << 20
MAGIC = b"\x28\xb5\x2f\xfd"
READERS = (["verify"], ["report"], ["convert", "-o", "out.oat"])
BEGIN, END = 1, 2


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (256 * MIB, 256 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


def zeros(size, declared=True):
    """A zstd frame of any size, whose blocks each repeat one byte 128 Ki times. Its checksum is wrong."""
    header = MAGIC + (b"\xc4\x58" + struct.pack("<Q", size) if declared else b"\x04\x58")
    return header + b"\x02\x00\x10\x00" * (size // (128 << 10) - 1) + b"\x03\x00\x10\x00" + bytes(4)


def with_reports(*streams):
    return Recording(*streams).reports(0, 100).correlate()


def with_markers(markers, per_frame=1 << 15):
    """From the bodies of marker packets, which all claim the same time."""
    recording = with_reports()
    for at in range(0, len(markers), per_frame):
        part = markers[at:at + per_frame]
        recording.add(MARKERS, b"".join(part), begin=10**9, length=10**9, count=len(part))
    return recording.finished()


class Confined(harness.Case):
    """Commands get a second of CPU time and 256 MiB of address space, unless a sanitizer needs more."""

    def confined(self, *arguments, **options):
        return self.oatrace(*arguments, preexec_fn=None if harness.SANITIZE else confine, **options)

    def read(self, data, *command, status=0):
        (self.dir / "in").write_bytes(data)
        return self.confined(command[0], "in", *command[1:], status=status)

    def past(self, limit, data, *commands):
        for command in commands or READERS:
            with self.subTest(limit=limit, command=command):
                self.assertRegex(self.read(data, *command, status=2).stderr, limit)
                self.assertEqual(list(self.dir.glob("out*")), [])


class Bombs(Confined):
    def test_the_crafted_files_are_sound_but_for_their_excess(self):
        data = with_reports().finished()
        self.read(data, "verify")
        self.assertEqual(self.table("report", "in", "-c", "A0")[0]["A0"], "300")

    def test_one_huge_frame(self):
        for bomb in zeros(17 * MIB), zeros(64 << 30), zeros(1 << 30, declared=False):
            self.past("limit of 16 MiB", bomb)
        self.past("limit of 16 MiB", with_reports().unfinished() + zeros(1 << 30))
        self.past("limit of 16 MiB", with_reports().add(NOTES, bytes(17 * MIB), padding=0).finished())

    def test_a_header_that_only_claims_a_huge_size_is_damage(self):
        frame = compress(b"small")
        liar = MAGIC + b"\xe4" + struct.pack("<Q", 1 << 40) + frame[6:]
        self.assertIn("unfinished", self.read(with_reports().unfinished() + liar * 100, "verify", status=3).stderr)

    def test_thousands_of_valid_frames_that_expand_too_far(self):
        recording = with_reports().add(NOTES, packet(7, {2: "a" * (15 * MIB)}), padding=0)
        recording.frames += recording.frames[-1:] * 5000
        recording.entries += recording.entries[-1:] * 5000
        self.past("limit of 64 bytes", recording.finished())
        self.past("limit of 64 bytes", recording.unfinished())

    def test_thousands_of_frames_that_expand_to_nothing_of_use(self):
        for frame in compress(bytes(16 * MIB)), zeros(15 * MIB, declared=False):
            self.past("limit of 64 MiB", frame * 5000)

    def test_false_frame_magics(self):
        self.past("limit of 64 MiB", (MAGIC + b"\xa4" + struct.pack("<I", 15 * MIB) + b"\x00\x00\x10") * 500_000)
        self.past("is zstd data of another kind", MAGIC + bytes(4 * MIB))
        self.past("is zstd data of another kind|limit of 64 MiB", MAGIC * MIB)

    def test_tiny_packets(self):
        body = packet(4, b"") * 50_000
        self.past("one packet", with_reports().add(CORRELATIONS, body, padding=len(body) // 60).finished())

    def test_thousands_of_reports_or_stall_records_in_a_few_bytes(self):
        self.past("32 records", Recording().add(REPORTS, packet(3, b""), 0, ORIGIN, 1, 4096, padding=0).finished())
        self.past("32 records", with_reports().add(STALLS, packet(10, b""), count=1 << 16, padding=0).finished(),
                  ["verify"], ["stalls"])

    def test_a_packet_that_unpacks_to_many_times_its_size(self):
        crowd = field(2, b"") * (2 * MIB)
        self.past("48 MiB", with_reports().add(PROCESSES, packet(6, crowd)).finished(), ["verify"],
                  ["report", "--by", "process"])
        self.past("48 MiB", Recording().add(METADATA, packet(2, field(6, b"") * (2 * MIB))).finished())

    def test_an_index_that_lists_more_than_the_file_holds_is_rebuilt(self):
        recording = with_reports()
        frames = recording.index([(12, REPORTS, 0, ORIGIN, 1)] * 65536) * 300
        data = recording.unfinished() + frames + recording.finished()[-32:]
        self.assertIn("300", self.read(data, "report", "-c", "A0", "--format", "csv", status=3).stdout)


class Counts(Confined):
    def test_devices_and_streams(self):
        self.past("64 devices", Recording(devices=65).finished())
        self.past("1024 streams", Recording(*[stream()] * 1025).finished())

    def test_counters_and_variables(self):
        counters = [counter(f"C{n}") for n in range(4097)]
        self.past("4096 counters", with_reports(stream(counters)).finished())
        self.past("65536 counters", with_reports(*[stream(counters[1:])] * 17).finished())
        self.past("1024 variables", with_reports(stream(variables=1025)).finished())

    def test_the_columns_of_a_table(self):
        streams = [stream([counter(f"C{n}_{m}") for n in range(60)], pass_index=m) for m in range(1024)]
        data = with_reports(*streams).finished()
        self.past("choose some with -c", data, ["report", "--format", "csv"])
        self.read(data, "report", "-c", "C0_0,C59_1023", "--format", "csv")

    def test_names(self):
        name = "n" * 256
        self.past("255 bytes", with_reports(stream([counter(name)])).finished())
        self.past("255 bytes", with_markers([packet(5, {1: 10**9, 5: name})]), ["report", "--by", "marker"])
        self.past("255 bytes", with_reports().add(PROCESSES, packet(6, {2: message({4: name})})).finished(),
                  ["report", "--by", "process"])
        self.past("16384 bytes", with_reports(stream(wanted="A0," * 6000)).finished())

    def test_equations(self):
        chain = [counter(f"C{n}", f"$C{n + 1}") for n in range(300)]
        wide = [counter(f"C{n}", "0" + "".join(f" {n * 1000 + m} UADD" for m in range(1000))) for n in range(9)]
        for limit, counters in (("256 deep", [counter("C", "1 " * 257)]), ("256 deep", chain),
                                ("16384 operations", wide), ("4096 tokens", [counter("C", "1" + " 1 UADD" * 2048)])):
            self.past(limit, with_reports(stream(counters)).finished(), ["verify"], ["report", "-c", "all"])

    def test_contexts(self):
        recording = Recording(stream(raw=126))
        for first in range(0, 2**17 + 1, 4096):
            recording.reports(first, 4096, raw=126, switches=True)
        self.past("131072 contexts", recording.finished(), ["report", "--by", "context"])

    def test_markers(self):
        by_marker = ["report", "--by", "marker"]
        names = [b"\x0a\x09\x2a\x07\x2a\x05%05x" % n for n in range(2**18 + 1)]
        self.past("262144 different", with_markers(names), by_marker)
        self.past("65536 markers open", with_markers([packet(5, {1: 10**9, 2: BEGIN})] * (2**16 + 1)), by_marker)
        self.past("1048576 markers out of order", with_markers([packet(5, {1: 2 * 10**9})] * (2**20 + 1)), by_marker)

    def test_clients(self):
        sample = packet(6, {1: 10**9, 2: [message({3: n}) for n in range(2**16 + 1)]})
        self.past("65536 GPU clients", with_reports().add(PROCESSES, sample).finished(), ["report", "--by", "process"])

    def test_the_values_of_a_diff(self):
        recording = with_reports(stream([counter(f"C{n}") for n in range(1024)]))
        edges = [packet(5, {1: 10**9 + 5000 * kind, 2: kind, 5: str(n)}) for kind in (BEGIN, END) for n in range(2049)]
        recording.add(MARKERS, b"".join(edges), begin=10**9, count=len(edges))
        self.past("4194304 values", recording.finished(), ["diff", "in", "--by", "marker", "-c", "all"])

    def test_stall_addresses(self):
        recording = with_reports()
        for first in range(0, 2**20 + 1, 2**16):
            recording.stalls(first, 2**16)
        self.past("1048576 different addresses", recording.finished(), ["stalls"])

    def test_embedded_shaders(self):
        recording = with_reports().stalls(0, 1)
        for _ in range(17):
            recording.add(ATTACHMENTS, packet(11, {1: message({4: 16})}) * 2**16, count=2**16)
        self.past("1048576 shaders", recording.finished(), ["stalls"])


class Texts(Confined):
    def test_metric_xml(self):
        def a_set(inside, symbol="S"):
            return (f'<set symbol_name="{symbol}" chipset="TGLGT2">{inside}<register_config type="OA">'
                    '<register address="0xD920" value="0"/></register_config></set>')

        def a_counter(symbol, more=""):
            return f'<counter symbol_name="{symbol}" equation="1" {more}/>'

        laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
        registers = '<register_config type="OA">' + '<register address="4" value="0"/>' * 65537 + "</register_config>"
        path = self.dir / "oa-tglgt2.xml"
        for limit, text in (
                ("16 deep", "<metrics>" + "<a>" * 100_000),
                ("255 bytes", f"<metrics>{a_set(a_counter('n' * 256))}</metrics>"),
                ("65536 bytes", "<metrics>" + a_set(a_counter("C", f'description="{"d" * 65537}"')) + "</metrics>"),
                ("4096 counters", f"<metrics>{a_set(''.join(a_counter(f'C{n}') for n in range(4097)))}</metrics>"),
                ("65536 registers", f"<metrics>{a_set(registers)}</metrics>"),
                ("4096 (metric )?sets", f"<metrics>{''.join(a_set('', f'S{n}') for n in range(4097))}</metrics>"),
                ("DTD|entit", f'<!DOCTYPE metrics [<!ENTITY e0 "ha">{laughs}]><metrics a="&e12;"/>'),
                ("64 MiB", None)):
            with self.subTest(limit), path.open("w") as file:
                file.write(text or "<metrics>")
                file.truncate(None if text else 65 * MIB)
                result = self.confined("metrics", "--platform", "tglgt2", env={"OATRACE_METRICS": str(path)}, status=2)
                self.assertRegex(result.stderr, limit)

    def test_ranges(self):
        header = "name,start_us,end_us\n"
        for limit, text in (("65536 bytes", header + '"' + "a" * MIB), ("255 bytes", header + "n" * 256 + ",1,2\n"),
                            ("65536 ranges are open", header + "a,1,2\n" * (2**16 + 1)),
                            ("4194304 lines", header + ",0,0\n" * (2**22 + 1))):
            (self.dir / "ranges.csv").write_text(text)
            self.past(limit, with_reports().finished(), ["report", "--ranges", "ranges.csv"])

    def test_conditions(self):
        data = with_reports().finished()
        self.past("4096 bytes", data, ["check", "A0 > 1" + " + 1" * 1024])
        self.past("64 deep", data, ["check", "(" * 65 + "A0 > 1" + ")" * 65], ["check", "not " * 65 + "A0 > 1"])
        self.past("256 conditions", data, ["check", *["A0 > 1"] * 257])

    def test_shader_files(self):
        data = with_reports().stalls(0, 1).finished()
        (self.dir / "many.map").write_text("8 8 a\n" * (2**20 + 1))
        self.past("1048576 shaders", data, ["stalls", "--shaders", "many.map"])
        with (self.dir / "huge.txt").open("w") as file:
            file.truncate(2**30 + 1)
        self.past("1024 MiB", data, ["stalls", "--shaders", "huge.txt"])


class WithinTheLimits(Confined):
    def test_our_own_writer_pads_what_would_compress_too_well(self):
        still = igt_files.TigerLake.pack(igt_files.TIMER, 0, dict.fromkeys(igt_files.TigerLake.widths, 0))
        data = (igt_files.preamble(igt_files.TigerLake) + igt_files.record(igt_files.SAMPLE, still) * 20_000 +
                igt_files.record(igt_files.CORRELATION, struct.pack("<QQ", 10**9, 0)) * 50_000)
        self.read(data, "convert", "-o", "out.oat")
        self.confined("verify", "out.oat")
        self.assertEqual(self.table("info", "out.oat")[0]["reports"], "20000")

    def test_many_units_of_one_pass(self):
        recording = Recording(*[stream(unit=f"unit{n}") for n in range(1024)])
        for series in range(1024):
            recording.reports(0, 2, series).correlate(series)
        rows = self.read(recording.finished(), "report", "-c", "A0", "--format", "csv").stdout.split()[1:]
        self.assertEqual([row.split(",")[-1] for row in rows], ["6"] * 1024)

    def test_many_passes_with_many_frames(self):
        recording = Recording(*[stream(pass_index=n, wanted="A0,all," * 100) for n in range(1024)])
        for first in range(10):
            for series in range(1024):
                recording.reports(first, 1, series)
        for command in *READERS, ["info"], ["report", "--by", "context"]:
            self.read(recording.finished(), *command)

    def test_an_index_of_many_small_frames(self):
        recording = with_reports()
        for _ in range(20_000):
            recording.add(NOTES, b"", count=0)
        self.read(recording.finished(entries_per_frame=1), "verify")

    def test_an_igt_file_with_many_gaps_between_two_correlations(self):
        capture = igt_files.Capture()
        capture.report()
        lost = igt_files.record(igt_files.BUFFER_LOST)
        for n in range(50_000):
            capture.parts.append(lost + capture.parts[2][:12] + struct.pack("<I", 2_000_000 + n * 50_000) +
                                 capture.parts[2][16:])
        capture.run(51_000 * 50_000)
        capture.write(self.dir / "in")
        self.assertIn("50000 buffer lost", self.confined("info", "in").stdout)

    def test_an_igt_file_of_noise(self):
        sample = igt_files.record(igt_files.SAMPLE, bytes(256))[:8]
        noise = random.Random(1).randbytes(8)
        self.read(igt_files.preamble(igt_files.TigerLake) + (sample + noise + b"\0") * 500_000, "verify", status=3)


if __name__ == "__main__":
    harness.main()
