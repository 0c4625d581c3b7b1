"""`stalls`, shader dumps and the exports, on records whose sums are known."""
import glob
import gzip
import html
import json
import os
import random
import re
import shutil
import unittest

import crafted
import harness
from stall_records import COLUMNS, StallCase, encode, expected_csv


def installed(name, debian_folder):
    return shutil.which(name) or next(glob.iglob(f"{debian_folder}/{name}"), None)


PPROF = installed("pprof", "/usr/lib/go-*/pkg/tool/*")
FLAMEGRAPH = installed("flamegraph.pl", "/usr/share/perl5/Devel/NYTProf")

DUMP = """
Dumping shader asm for VS (src_hash 0xab):

0x00000100: mov(8)   g2<1>F   g1<8,8,1>F   { align1 1Q compacted };
0x00000108: send(8)  nullUD   g2UD
            urb MsgDesc: write   { align1 1Q EOT };

Dumping shader asm for FS SIMD16 (src_hash 0xcd):

0x00000200: add(16)  g3<1>F   g4<1,1,0>F   { align1 1H };

LABEL0:
0x00000210: mul(16)  g5<1>F   g3<1,1,0>F   { align1 1H $0.dst };
0x00000220: nop;
"""
VS, FS = "VS 0xab", "FS SIMD16 0xcd"

# 1000 samples: 150 in the vertex shader, 750 in the pixel shader and 100 in neither.
RECORDS = b"".join([encode(0x108, send=120, active=30), encode(0x210, sbid=250, active=50), encode(0x200, active=150),
                    encode(0x230, sync=100), encode(0x210, sbid=250, dist_acc=50)])


class Case(StallCase):
    def setUp(self):
        super().setUp()
        self.pack(RECORDS, per_read=2)
        self.write("app.log", DUMP)

    def write(self, name, text):
        (self.dir / name).parent.mkdir(exist_ok=True)
        (self.dir / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def by_shader(self, shaders, **options):
        rows = self.table("stalls", "oatrace.oat", "--by", "shader", "--shaders", shaders, **options)
        return [(row["shader"], int(row["sum"])) for row in rows]


class Views(Case):
    def test_csv_has_exactly_the_columns_of_intel_monitor(self):
        self.assertEqual(self.csv("--shaders", "app.log").splitlines(), [
            "offset,tdr_count,other_count,control_count,pipestall_count,send_count,dist_acc_count,sbid_count,"
            "sync_count,inst_fetch_count,active_count,sum",
            "0x00000108,0,0,0,0,120,0,0,0,0,30,150", "0x00000200,0,0,0,0,0,0,0,0,0,150,150",
            "0x00000210,0,0,0,0,0,50,500,0,0,50,600", "0x00000230,0,0,0,0,0,0,0,100,0,0,100"])

    def test_the_default_screen_ranks_explains_and_qualifies(self):
        screen = self.stalls("--shaders", "app.log")
        self.assertRegex(screen, r"1000 samples in 5 records at 4 addresses; 77.00% stalled\n\n.*\n"
                                 rf" 60.00% +600 +92%  sbid +0x00000210  {FS}  mul\(16\)")
        self.assertRegex(screen, r"50.00%  sbid +waits for an earlier send")
        self.assertRegex(screen, r"LABEL0:\n 60.00% .* 0x00000210  mul.*\n +0x00000220  nop\n")
        for caveat in "10.00% of the samples are in unknown shaders", "no records were dropped", "1 ms apart":
            self.assertIn(caveat, screen)
        self.assertIn("--shaders PATH", self.stalls())

    def test_shaders_and_reasons_come_hottest_first(self):
        self.assertEqual(self.by_shader("app.log"), [(FS, 750), (VS, 150), ("(unknown)", 100)])
        rows = self.json("stalls", "oatrace.oat", "--by", "shader", "--shaders", "app.log")["rows"]
        self.assertEqual([(row["offset"], row["size"], row["share"]) for row in rows],
                         [("0x00000200", 48, 75), ("0x00000100", 24, 15), (None, None, 10)])
        rows = self.table("stalls", "oatrace.oat", "--by", "reason", "--top", "3")
        self.assertEqual([(row["reason"], row["count"]) for row in rows],
                         [("sbid", "500"), ("active", "230"), ("send", "120")])

    def test_the_listing_has_every_instruction_of_a_shader_with_samples(self):
        rows = self.table("stalls", "oatrace.oat", "--by", "instruction", "--shaders", "app.log")
        self.assertEqual(list(rows[0]), [*COLUMNS, "share", "reason", "shader", "instruction"])
        self.assertEqual([(row["offset"][-3:], row["sum"], row["instruction"][:4]) for row in rows],
                         [("100", "0", "mov("), ("108", "150", "send"), ("200", "150", "add("), ("210", "600", "mul("),
                          ("220", "0", "nop"), ("230", "100", "")])
        self.assertEqual(rows[1]["instruction"], "send(8) nullUD g2UD urb MsgDesc: write { align1 1Q EOT }")
        text = self.stalls("--by", "instruction", "--shaders", "app.log")
        self.assertEqual(re.findall(r"0x00000(\w+)", text), ["100", "108", "200", "210", "220", "230"])

    def test_a_read_belongs_to_the_window_that_begins_at_its_time(self):
        self.assertEqual(self.csv("--to", "2ms"), expected_csv(RECORDS[:128]))
        self.assertEqual(self.csv("--from", "2ms", "--to", "3ms"), expected_csv(RECORDS[128:256]))
        self.assertEqual(self.csv("--from", "3ms"), expected_csv(RECORDS[256:]))
        self.assertEqual(self.csv("--from", "1s"), expected_csv(b""))
        self.assertIn("0 samples", self.stalls("--from", "1s"))

    def test_many_frames_give_the_baselines_sums_on_any_number_of_threads_and_in_windows(self):
        raw = self.run_program(harness.program("stall_generate"), 600_000, 3000, text=False).stdout
        self.pack(raw, per_read=7000)
        for window, first, end in ((), 0, None), (("--from", "10ms", "--to", "60ms"), 9, 59):
            self.write("part.raw", raw[first * 7000 * 64:end and end * 7000 * 64])
            expected = self.run_program(harness.program("stall_baseline"), "part.raw").stdout
            for threads in 1, 5:
                self.assertTrue(self.csv(*window, "-j", threads) == expected, (window, threads))

    def test_a_damaged_frame_costs_only_its_own_records(self):
        raw = random.Random(1).randbytes(64 * 300)
        self.pack(b"".join(encode(8, sbid=1) for _ in range(1 << 17)) + raw, per_read=1 << 17)
        damaged = bytearray((self.dir / "oatrace.oat").read_bytes())
        damaged[len(damaged) // 2] ^= 1
        self.write("oatrace.oat", bytes(damaged))
        self.assertEqual(self.counts(status=3), {(8, "sbid"): 1 << 17})
        self.oatrace("convert", "oatrace.oat", "-o", "repaired.oat", status=3)
        self.assertEqual(self.counts(file="repaired.oat"), {(8, "sbid"): 1 << 17})

    def test_the_time_that_damage_took_is_stated_even_after_a_repair(self):
        # Three frames, of two reads each.
        self.pack(self.run_program(harness.program("stall_generate"), 3 << 17, 3000, text=False).stdout, 1 << 16)
        damaged = bytearray((self.dir / "oatrace.oat").read_bytes())
        damaged[len(damaged) // 2] ^= 1
        for name, data in ("indexed", damaged), ("without an index", damaged[:-40]):
            self.write("oatrace.oat", bytes(data))
            self.oatrace("convert", "oatrace.oat", "-o", "repaired.oat", status=3)
            self.oatrace("verify", "repaired.oat")
            for file, status in ("oatrace.oat", 3), ("repaired.oat", 0):
                with self.subTest(name, file=file):
                    screen = self.stalls(file=file, status=status)
                    self.assertIn("took 2 ms of stall records between 2 ms and 4 ms", screen)
                    self.assertNotIn("dropped", screen)
                    facts = self.json("stalls", file, "--from", "2.2ms", "--to", "2.8ms", status=status)
                    self.assertEqual((facts["drops"], facts["damaged_ns"]), (1, 2_000_000))
            self.assertEqual(self.json("stalls", "repaired.oat", "--from", "4.5ms")["drops"], 0)

    def test_a_stream_without_an_intact_frame_is_a_loss_beside_the_others(self):
        made = crafted.Recording().stalls(0, 5).stalls(0, 7, series=1)
        made.frames[2] = made.frames[2][:-1] + bytes([made.frames[2][-1] ^ 1])
        self.write("oatrace.oat", made.finished())
        self.assertIn("damage to the file took", self.stalls(status=3))
        facts = self.json("stalls", "oatrace.oat", status=3)
        self.assertEqual((facts["records"], facts["drops"]), (5, 1))
        self.assertEqual(self.json("stalls", "oatrace.oat", "--gt", 0, status=3)["drops"], 0)

    def test_records_that_cover_less_than_the_window_say_so(self):
        self.assertRegex(self.stalls("--to", "1s"), "cover only the time from .* to 3 ms, which is not the whole")
        self.assertNotIn("cover only", self.stalls())

    def test_requests_that_make_no_sense_say_why(self):
        self.record("-g bmg", "-t 5ms -o plain.oat")
        self.assertIn("record --eu-stall", self.refused("stalls", "plain.oat"))
        self.assertIn("record --eu-stall", self.refused("convert", "plain.oat", "-o", "x.pprof"))
        for arguments, cause in (("--by thread", "use ip, instruction, shader or reason"), ("--marker a", "no markers"),
                                 ("--gt 1", "device, GT and pass"), ("--shaders none", "cannot read none"),
                                 ("--shaders plain.oat", "INTEL_DEBUG=shaders-lineno")):
            self.assertIn(cause, self.refused("stalls", "oatrace.oat", *arguments.split()))
        self.assertIn("no EU stalls", self.refused("convert", "oatrace.oat", "--from", "1s", "-o", "x.oat"))


class Shaders(Case):
    def listing(self, shaders):
        result = self.oatrace("stalls", "oatrace.oat", "--by", "instruction", "--shaders", shaders)
        return result.stdout + result.stderr

    def test_a_raw_log_reads_like_a_clean_dump(self):
        noise = ["MESA-INTEL: warning: 12 34 things", "0x7f3a00001000: mapped", "0x00000110:  0x7a000004: PIPE_CONTROL",
                 "add 1 frame", "0xdeadbeef: odd", "\0\xff"]
        noisy = "".join(f"{noise[i % len(noise)]}\n{line}\n" for i, line in enumerate(DUMP.splitlines()))
        clean = self.listing("app.log")
        for name, text in (("crlf", DUMP.replace("\n", "\r\n")), ("cr", DUMP.replace("\n", "\r")), ("noisy", noisy),
                           ("bom", "\ufeff" + DUMP.strip()), ("twice", DUMP + DUMP),
                           ("no-break spaces", DUMP.replace(" ", "\xa0")),
                           ("indented", DUMP.replace(";\n", ";\n   indented log line\n"))):
            with self.subTest(name):
                self.write("other.log", text)
                self.assertEqual(self.listing("other.log"), clean)

    def test_an_address_whose_line_is_garbled_gets_no_instruction(self):
        self.write("app.log", DUMP.replace("0x00000108", "50%...0x00000108").replace("\n\nD", "\n0x00000118: nop;\nD"))
        rows = self.table("stalls", "oatrace.oat", "--by", "instruction", "--shaders", "app.log")
        self.assertEqual([rows[1][key] for key in ("offset", "shader", "instruction")], ["0x00000108", VS, ""])

    def test_a_folder_is_searched_and_its_other_files_are_passed_over(self):
        first, second = DUMP.split("\nDumping shader asm for FS")
        self.write("dumps/a.txt", first)
        self.write("dumps/deeper/b", "Dumping shader asm for FS" + second)
        self.write("dumps/notes.txt", "frames\nof the run\n200 100 were slow\nthe rest\nwere not\n")
        self.write("dumps/kernel.bin", b"\x7fELF\0\0\n200 100 binary\n")
        os.mkfifo(self.dir / "dumps/pipe")
        os.symlink("..", self.dir / "dumps/deeper/loop")
        self.assertEqual(self.listing("dumps"), self.listing("app.log"))

    def test_a_map_names_shaders_by_the_address_bits_that_a_record_has(self):
        for text in ("ffff800000000200 30 gemm<float, 8>\n100 9 copy\n", "0x200\t0x30\tgemm<float, 8>\r\n0X100 9 copy",
                     'start;size;name\n200;30;"gemm<float, 8>"\n\n100;9;copy\n500;0;empty\n'):
            self.write("perf-1.map", text)
            self.assertEqual(self.by_shader("perf-1.map"), [("gemm<float, 8>", 750), ("copy", 150), ("(unknown)", 100)])
        self.write("perf-1.map", "200 30 a\n1oo 9 b\n")
        self.assertIn("line 2 is not START SIZE NAME", self.listing("perf-1.map"))
        self.write("perf-1.map", "200 30 a\n".encode("utf-16"))
        self.assertIn("UTF-16", self.refused("stalls", "oatrace.oat", "--shaders", "perf-1.map"))

    def test_a_map_places_an_igc_listing(self):
        self.write("igc/gemm.asm", "//.kernel gemm\n// Line 1: c = a * b\nL0:\n mov (1|M0) r1 r2 {Compacted} // $1\n"
                                   " mov (1|M0) r3 r4 {Compacted} // $2\n mad (16|M0) r5 r6 r7 r8 // $3\n")
        self.assertIn("put a map", self.refused("stalls", "oatrace.oat", "--shaders", "igc"))
        self.write("igc/perf-1.map", "200 20 gemm\n")
        hottest, = self.json("stalls", "oatrace.oat", "--shaders", "igc", "--top", "1")["rows"]
        self.assertEqual((hottest["shader"], hottest["instruction"]), ("gemm", "mad (16|M0) r5 r6 r7 r8"))

    def test_overlapping_shaders_are_named_and_neither_is_picked(self):
        self.write("both.log", DUMP + "Dumping shader asm for CS (src_hash 0xef):\n0x00000210: sync nop;\n")
        self.assertEqual(self.by_shader("both.log"), [("(ambiguous)", 600), (VS, 150), (FS, 150), ("(unknown)", 100)])
        said = self.listing("both.log")
        self.assertRegex(said, f"overlap from 0x00000210 to 0x0000021f: {FS} of both.log, and CS 0xef of both.log")
        self.assertIn("60.00% where shaders overlap", said)

    def test_an_embedded_dump_of_any_length_gives_what_the_dump_itself_gives(self):
        self.write("long.log", "secret log line\nDumping shader asm for CS (src_hash 0x1):\n" +
                   "".join(f"0x{16 * i:08x}: mov g{i};\n" for i in range(9000)))
        for name in "app.log", "long.log":
            self.oatrace("convert", "oatrace.oat", "--shaders", name, "-o", "whole.oat")
            for view in (), ("--by", "instruction"):
                self.assertEqual(self.stalls(*view, file="whole.oat"), self.stalls(*view, "--shaders", name))
        self.assertEqual(self.fact("Shaders", "whole.oat"), 1)
        self.assertLess(len(self.stalls(file="whole.oat").splitlines()), 50)

    def test_text_from_a_dump_stays_text(self):
        self.write("odd.log", b'Dumping shader asm for #=cmd();"\x1b[2J\xff:\n0x00000210: =1+1; \x07x 12;\n')
        shaders = "--shaders", "odd.log"
        for view in (), ("--by", "ip"), ("--by", "instruction"), ("--by", "shader"):
            self.assertIn(r'#=cmd();"\x1b[2J\xff', self.stalls(*view, *shaders))
        row = self.table("stalls", "oatrace.oat", "--by", "instruction", *shaders)[2]
        self.assertEqual(row["instruction"], r"'=1+1; \x07x 12")
        self.assertEqual(json.loads(self.stalls("--format", "json", *shaders))["rows"][2]["shader"],
                         '#=cmd();"\x1b[2J\ufffd')
        folded = self.oatrace("convert", "oatrace.oat", *shaders, "--format", "folded", "-o", "-").stdout
        self.assertIn(r'_=cmd(),"\x1b[2J\xff;0x00000210 =1+1, \x07x 12;sbid 500' + "\n", folded)
        self.oatrace("convert", "oatrace.oat", *shaders, "-o", "odd.pprof")
        self.assertIn(rb'#=cmd();"\x1b[2J\xff', gzip.decompress((self.dir / "odd.pprof").read_bytes()))


class Exports(Case):
    def pprof(self, *arguments):
        return self.run_program(PPROF, "-nodefraction=0", *arguments, "out.pprof").stdout

    def top(self, *arguments):
        rows = re.findall(r"^ *(\d+) +\S+% +\S+% +\d+ +\S+% +(.*)$", self.pprof("-top", *arguments), re.MULTILINE)
        return {name: int(count) for count, name in rows if int(count)}

    @unittest.skipUnless(PPROF, "Go's pprof is not installed")
    def test_pprof_shows_the_same_totals_and_annotates_the_dump(self):
        self.oatrace("convert", "oatrace.oat", "--shaders", "app.log", "-o", "out.pprof")
        self.assertEqual(self.top(), {FS: 750, VS: 150, "(unknown)": 100})
        self.assertEqual(self.top("-sample_index=active"), {FS: 200, VS: 30})
        self.assertRegex(self.pprof("-list=FS"), r"600 +600 +\d+:0x00000210: mul")

    @unittest.skipUnless(PPROF, "Go's pprof is not installed")
    def test_pprof_reads_a_large_profile_of_a_layout_that_lacks_a_reason(self):
        self.pack(b"".join(encode(8 * i, "pvc", sync=i % 251) for i in range(6000)), layout="pvc")
        self.oatrace("convert", "oatrace.oat", "--from", "2ms", "-o", "out.pprof")
        self.assertEqual(self.top("-sample_index=sync"), {"(unknown)": sum(i % 251 for i in range(1000, 6000))})
        self.assertNotIn("tdr", self.pprof("-raw"))

    @unittest.skipUnless(FLAMEGRAPH, "flamegraph.pl is not installed")
    def test_a_flame_graph_shows_the_same_totals(self):
        self.oatrace("convert", "oatrace.oat", "--shaders", "app.log", "-o", "out.folded")
        graph = self.run_program("perl", FLAMEGRAPH, "out.folded")
        self.assertEqual(graph.stderr, "")
        totals = {html.unescape(name): int(count.replace(",", ""))
                  for name, count in re.findall(r"<title>(.*?) \(([\d,]+) samples", graph.stdout)}
        self.assertEqual([totals[name] for name in ("all", FS, VS, "(unknown)", "sbid")], [1000, 750, 150, 100, 500])


if __name__ == "__main__":
    harness.main()
