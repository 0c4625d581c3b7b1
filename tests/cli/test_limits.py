"""docs/limits.md: what is past a limit is refused at once and by name, and what is within them costs what it should."""
import random
import struct
import unittest

import harness
import igt_files
from confined import BEGIN, END, MIB, READERS, Confined, with_markers, with_reports
from crafted import (ATTACHMENTS, CORRELATIONS, MARKERS, METADATA, NOTES, ORIGIN, PROCESSES, REPORTS, STALLS, Recording,
                     compress, counter, field, message, packed, packet, stream)

MAGIC = b"\x28\xb5\x2f\xfd"

slow = unittest.skipIf(harness.SANITIZE and not harness.THOROUGH, "it takes too long under a sanitizer")


def zeros(size, declared=True):
    """A zstd frame of any size, whose blocks each repeat one byte 128 Ki times. Its checksum is wrong."""
    header = MAGIC + (b"\xc4\x58" + struct.pack("<Q", size) if declared else b"\x04\x58")
    return header + b"\x02\x00\x10\x00" * (size // (128 << 10) - 1) + b"\x03\x00\x10\x00" + bytes(4)


def a_set(inside, symbol="S"):
    return (f'<set symbol_name="{symbol}" chipset="TGLGT2">{inside}<register_config type="OA">'
            '<register address="0xD920" value="0"/></register_config></set>')


def a_counter(symbol, more=""):
    return f'<counter symbol_name="{symbol}" equation="1" {more}/>'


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

    @unittest.skipIf(harness.SANITIZE, "memory is not capped under a sanitizer")
    def test_more_correlations_than_memory_holds_stop_only_the_commands_that_need_them(self):
        self.mebibytes = 64
        recording = with_reports().add(MARKERS, packet(5, {1: 10**9}), begin=10**9)
        recording.add(CORRELATIONS, packet(4, {1: 10**9, 5: ORIGIN}) * 2**16, begin=10**9, count=2**16).repeat(31)
        self.past("out of memory", recording.finished(), ["report", "--by", "marker"], ["convert", "-o", "out.oat"])
        self.assertEqual(self.confined("report", "in", "-c", "A0", "--format", "csv").stdout.split(",")[-1], "300\n")

    def test_an_index_that_lists_more_than_the_file_holds_is_rebuilt(self):
        recording = with_reports()
        frames = recording.index([(12, REPORTS, 0, ORIGIN, 1)] * 65536) * 300
        data = recording.unfinished() + frames + recording.finished()[-32:]
        self.assertIn("300", self.read(data, "report", "-c", "A0", "--format", "csv", status=3).stdout)


class Counts(Confined):
    def test_devices_and_streams(self):
        self.past("64 devices", Recording(devices=65).finished())
        self.past("1024 streams", Recording(*[stream()] * 1025).finished())

    def test_cores_reports_and_timestamp_frequencies(self):
        for widest in stream(raw=128, spare=126, hz=1000), stream(hz=10**9):
            self.read(Recording(widest, devices=64, cores=512).finished(), "verify")
        self.past("512 cores", Recording(cores=513).finished())
        self.past("1024 bytes in a report", Recording(stream(spare=256)).finished())
        self.past("128 counters in a report", Recording(stream(raw=129, spare=5)).finished())
        for hz in 999, 10**9 + 1:
            self.past("1 kHz and 1 GHz", Recording(stream(hz=hz)).finished())

    def test_more_in_a_frame_than_a_writer_puts_there_is_damage(self):
        def stamped(rows_field, count):
            body = {1: bytes(32), 5: struct.pack("<I", 1) + bytes(28), rows_field: bytes(count),
                    rows_field + 1: packed([4] * count)}
            return Recording().add(REPORTS, packet(3, body), 0, ORIGIN, 1, 1)

        for make in lambda n: Recording().reports(0, n), lambda n: stamped(7, n), lambda n: stamped(9, n):
            self.read(make(4096).finished(), "report", "-c", "A0")
            self.assertIn("more than 4096", self.read(make(4097).finished(), "verify", status=3).stderr)
        self.read(with_reports().stalls(0, 2**16, each=2).finished(), "verify")
        data = with_reports().stalls(0, 43691, each=3).finished()
        self.assertIn("more than 131072", self.read(data, "verify", status=3).stderr)

    def test_open_queries(self):
        recording = with_reports().queries(range(1, 2**16 + 1), 0).queries(range(1, 2**16 + 1), 1)
        command = "report", "--by", "query", "-c", "GPU_TIME", "--format", "csv"
        self.assertEqual(len(self.read(recording.finished(), *command).stdout.splitlines()), 1 + 2**16)
        recording.queries([2**16 + 1], 0)
        self.assertIn("at most 65536 can be open", self.read(recording.finished(), *command, status=3).stderr)

    def test_counters_and_variables(self):
        counters = [counter(f"C{n}") for n in range(4097)]
        self.read(with_reports(*[stream(counters[1:], variables=1024)] * 16).finished(), "info")
        self.past("4096 counters", with_reports(stream(counters)).finished())
        self.past("65536 counters", with_reports(*[stream(counters[1:])] * 17).finished())
        self.past("1024 variables", with_reports(stream(variables=1025)).finished())

    def test_the_columns_of_a_table(self):
        streams = [stream([counter(f"C{n}_{m}") for n in range(60)], pass_index=m) for m in range(1024)]
        data = with_reports(*streams).finished()
        self.past("choose some with -c", data, ["report", "--format", "csv"])
        self.read(data, "report", "-c", "C0_0,C59_1023", "--format", "csv")

    def test_the_columns_of_a_table_with_few_streams(self):
        streams = [stream([counter(f"C{n}_{m}") for n in range(3300)], pass_index=m) for m in range(5)]
        most = 2**27 // (1 + 5 * (3300 + 8 + 128))
        self.past(f"at most {most} counters", with_reports(*streams).finished(), ["report", "-c", "all"])

    def test_names(self):
        longest = "n" * 255
        recording = with_reports(stream([counter(longest)], wanted="A0,," * 4096))
        recording.add(MARKERS, packet(5, {1: 10**9, 5: longest}), begin=10**9)
        rows = self.read(recording.finished(), "report", "--by", "marker", "-c", longest, "--format", "csv").stdout
        self.assertEqual(rows.count(longest), 2)
        name = "n" * 256
        self.past("255 bytes", with_reports(stream([counter(name)])).finished())
        self.past("255 bytes", with_markers([packet(5, {1: 10**9, 5: name})]), ["report", "--by", "marker"])
        self.past("255 bytes", with_reports().add(PROCESSES, packet(6, {2: message({4: name})})).finished(),
                  ["report", "--by", "process"])
        self.past("16384 bytes", with_reports(stream(wanted="A0," * 6000)).finished())

    def test_equations_at_their_limits(self):
        chain = [counter(f"C{n}", f"$C{n + 1}" if n < 255 else "7") for n in range(256)]
        data = with_reports(stream([counter("Deep", "1 " * 256 + "UADD " * 255),
                                    counter("Long", "1" + " 1 UADD" * 2047), *chain])).finished()
        row = self.read(data, "report", "-c", "Deep,Long,C0", "--format", "csv").stdout.split()[-1]
        self.assertEqual(row.split(",")[-3:], ["256", "2048", "7"])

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

    @slow
    def test_the_names_of_all_passes_together(self):
        self.seconds = 3
        recording = Recording(stream([counter("X")]), stream([counter("Y")], pass_index=1))
        for series, names in enumerate((range(2**18), [2**18])):
            points = b"".join(b"\x0a\x09\x2a\x07\x2a\x05%05x" % n for n in names)
            recording.reports(0, 100, series).correlate(series).add(MARKERS, points, series, 0, 10**9, len(names))
        self.past("together have more than 262144", recording.finished(), ["report", "--by", "name", "-c", "X,Y"])

    def test_clients(self):
        sample = packet(6, {1: 10**9, 2: [message({3: n}) for n in range(2**16 + 1)]})
        self.past("65536 GPU clients", with_reports().add(PROCESSES, sample).finished(), ["report", "--by", "process"])

    def test_the_values_of_a_diff_are_refused_before_they_are_held(self):
        recording = with_reports(stream([counter(f"C{n}") for n in range(1024)]))
        edges = [packet(5, {1: 10**9 + 5000 * kind, 2: kind, 5: str(n)}) for n in range(20000) for kind in (BEGIN, END)]
        recording.add(MARKERS, b"".join(edges), begin=10**9, count=len(edges))
        self.past("4194304 values", recording.finished(), ["diff", "in", "--by", "marker", "-c", "all"])

    def test_the_runs_of_a_diff(self):
        data = with_reports().finished()
        row = self.read(data, "diff", "--vs", *["in"] * 999, "-c", "A0", "--format", "csv").stdout.split()[-1]
        self.assertEqual(row.split(",")[-2:], ["1", "999"])
        self.past("1000 runs", data, ["diff", "--vs", *["in"] * 1000])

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

    @slow
    def test_embedded_instructions(self):
        self.seconds = 3
        shader = packet(11, {1: message({4: 2048, 6: [message({1: n}) for n in range(128)]})})
        recording = with_reports().stalls(0, 1).add(ATTACHMENTS, shader * 2**12, count=2**12).repeat(32)
        self.past("16777216 instructions", recording.finished(), ["stalls"])


class Texts(Confined):
    def test_metric_xml(self):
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

    def test_folders_are_searched_32_deep(self):
        for depth in 32, 33:
            folder = self.dir.joinpath(*["d"] * depth)
            folder.mkdir(parents=True)
            (folder / "oa-tglgt2.xml").write_text(f"<metrics>{a_set(a_counter('C'), f'At{depth}')}</metrics>")
        sets = self.confined("metrics", "--platform", "tglgt2", env={"OATRACE_METRICS": str(self.dir / "d")}).stdout
        self.assertIn("At32", sets)
        self.assertNotIn("At33", sets)

    def test_counters_to_plan_and_to_describe(self):
        (self.dir / "oa-tglgt2.xml").write_text(f"<metrics>{a_set(a_counter('C'), 'Mine')}</metrics>")
        self.env["OATRACE_METRICS"] = str(self.dir)
        for option, limit in ("--plan", 16384), ("-c", 1024):
            command = "metrics", "--platform", "tglgt2", option
            self.assertIn("Mine", self.confined(*command, ",".join("C" * limit)).stdout)
            self.assertIn(f"{limit} counters", self.confined(*command, ",".join("C" * (limit + 1)), status=2).stderr)

    def test_ranges(self):
        header = "name,start_us,end_us\n"
        for limit, text in (("65536 bytes", header + '"' + "a" * MIB), ("255 bytes", header + "n" * 256 + ",1,2\n"),
                            ("65536 ranges are open", header + "a,1,2\n" * (2**16 + 1)),
                            ("4194304 lines", header + ",0,0\n" * (2**22 + 1))):
            (self.dir / "ranges.csv").write_text(text)
            self.past(limit, with_reports().finished(), ["report", "--ranges", "ranges.csv"])

    def test_conditions(self):
        data = with_reports().finished()
        self.read(data, "check", "A0 > 1".ljust(4096), "(" * 64 + "A0 > 1" + ")" * 64, *["A0 > 1"] * 254)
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

    def test_the_instructions_of_a_listing_count_for_each_of_its_places(self):
        (self.dir / "dumps").mkdir()
        (self.dir / "dumps/k.asm").write_text("//.kernel k\n" + "nop // 1\n" * 4096)
        (self.dir / "dumps/k.map").write_text("".join(f"{n << 16:x} 10000 k\n" for n in range(4097)))
        self.past("16777216 instructions", with_reports().stalls(0, 1).finished(), ["stalls", "--shaders", "dumps"])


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
