"""Fails the Nth allocation and the Nth write, for every N. A sanitizer build also sees what then leaks."""
import itertools
import shlex
import shutil
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

import harness
import igt_files
from harness import OATRACE
from recording import own_set

INJECT = harness.program("inject")
OLD = b"what was there before"
AT_ONCE = 4
MAP = "0 100000 everything\n"
DUMP = "Dumping shader asm for FS:\n0x00000040: mov(16) g2<1>F g3<8,8,1>F;\nLABEL0:\n0x00000050: nop;\n"

needs_recorder = unittest.skipUnless(b"simulate" in subprocess.check_output([OATRACE, "--help"]), "built without it")


@unittest.skipIf(harness.SANITIZE == "thread", "it adds nothing to the other builds")
class Injection(harness.Case):
    causes = "memory|No space left"

    def setUp(self):
        super().setUp()
        self.env.update(OATRACE_RUNTIME_DIR=str(self.dir), PATH=f"{OATRACE.parent}:{self.env['PATH']}")

    def attempt(self, command, variable, number):
        """Runs in a folder that has only the file `out`, and returns the result and what the folder then holds."""
        folder = self.dir / f"{variable}-{number}"
        folder.mkdir()
        (folder / "out").write_bytes(OLD)
        env = {**self.env, variable: str(number), "TMPDIR": ".", "OATRACE_RUNTIME_DIR": str(folder)}
        result = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=300)
        files = {path.name: path.read_bytes() for path in folder.rglob("*") if not path.is_dir()}
        shutil.rmtree(folder)
        return result, files

    def failures(self, command):
        """Each run in which a call failed. That is an error with a message, unless the work can do without."""
        with ThreadPoolExecutor(AT_ONCE) as pool:
            for variable in "FAIL_ALLOCATION", "FAIL_WRITE":
                for first in itertools.count(1, AT_ONCE):
                    runs = pool.map(lambda n: (n, *self.attempt(command, variable, n)), range(first, first + AT_ONCE))
                    runs = [run for run in runs if b"injected\n" in run[1].stderr]
                    self.assertTrue(runs or first > 1, f"{variable} had no effect")
                    if not runs:
                        break
                    for number, result, files in runs:
                        said = result.stderr.decode(errors="replace")
                        context = f"{variable}={number} {shlex.join(map(str, command))}\n{said}"
                        self.assertIn(result.returncode, (0, 2, 3), context)
                        self.assertNotIn("Sanitizer", said, context)
                        if result.returncode == 2:
                            self.assertRegex(said, f"oatrace: .*({self.causes})", context)
                        yield result, files, context

    def fails_cleanly(self, *lines):
        """Each run gives exactly what it would have, or else an error and no change to any file."""
        for line in lines:
            with self.subTest(line):
                command = [INJECT, *shlex.split(line)]
                expected, written = self.attempt(command, "FAIL_WRITE", 0)
                self.assertIn(expected.returncode, (0, 3), expected.stderr)
                for result, files, context in self.failures(command):
                    if result.returncode == 2:
                        self.assertEqual(files, {"out": OLD}, context)
                    else:
                        self.assertEqual((result.returncode, result.stdout, files),
                                         (expected.returncode, expected.stdout, written), context)

    def define_sets(self):
        sets = [own_set(name, f"{n:08}-0000-0000-0000-000000000000", n, f"Counter{n}")
                for n, name in enumerate(("RenderBasic", "Second"), 1)]
        (self.dir / "oa-tglgt2.xml").write_text(f"<metrics>{''.join(sets)}</metrics>")
        self.env["OATRACE_METRICS"] = str(self.dir / "oa-tglgt2.xml")

    def simulated(self, name, gpu, *options):
        marks = "oatrace mark begin frame; sleep 0.3; oatrace mark point here; oatrace mark end frame"
        self.oatrace("simulate", "-g", gpu, "--", OATRACE, "record", "-o", name, *options, "--", "sh", "-c", marks)


class Reading(Injection):
    def test_igt_files(self):
        self.define_sets()
        capture = igt_files.busy_capture(reports=4200)
        capture.lose_buffer(10**6)
        capture.write(self.dir / "in")
        self.fails_cleanly("convert ../in -o out --format oatrace", "report ../in --by span --format csv")

    def test_our_files_whole_and_damaged(self):
        self.oatrace("convert", igt_files.busy_capture(reports=300).write(self.dir / "igt"), "-o", "in.oat")
        (self.dir / "cut.oat").write_bytes((self.dir / "in.oat").read_bytes()[:-40])
        (self.dir / "ranges.csv").write_text("name,start_ms,end_ms\nall,0,100\npart,10,20\n")
        self.fails_cleanly(
            "info ../in.oat", "verify ../in.oat", "report ../in.oat", "report ../in.oat --by total --format json",
            "report ../in.oat --by context", "report ../in.oat --by sample -c A0 --format csv",
            "report ../in.oat --by interval=50ms --where 'A1 > 0' --sort A2 --top 3",
            "report ../in.oat --ranges ../ranges.csv", "check ../in.oat 'A1 >= 0'", "diff ../in.oat ../in.oat",
            "convert ../in.oat -o out --format igt", "convert ../cut.oat -o out --format oatrace")

    def test_queries(self):
        self.run_program(harness.program("query_recording"), "in.oat", "tglgt2", 10, 2)
        self.fails_cleanly("report ../in.oat --by query -c A0 --format csv")

    @needs_recorder
    def test_markers_processes_and_passes(self):
        self.define_sets()
        self.simulated("in.oat", "tglgt2", "-m", "RenderBasic,Second", "-p", "10ms")
        self.fails_cleanly("report ../in.oat --by marker --format csv", "report ../in.oat --by name",
                           "report ../in.oat --by process", "convert ../in.oat -o out --format oatrace --from 20ms")

    @needs_recorder
    def test_stalls_and_exports(self):
        (self.dir / "shaders").mkdir()
        (self.dir / "shaders/a.map").write_text(MAP)
        (self.dir / "shaders/b.txt").write_text(DUMP)
        self.simulated("in.oat", "bmg", "-p", "10ms", "--eu-stall", "--stall-rate", "1757", "--shaders", "shaders")
        self.fails_cleanly("stalls ../in.oat", "stalls ../in.oat --by shader --shaders ../shaders --format csv")
        for name in "perfetto", "html", "pprof", "folded":
            self.fails_cleanly(f"convert ../in.oat -o out --format {name}")


@needs_recorder
class Recording(Injection):
    causes = "."  # a folder of sysfs that cannot be listed is reported as missing

    def records_cleanly(self, gpu, line):
        """The file that was there is kept under one name or the other, and a new one can be read."""
        command = [OATRACE, "simulate", "-g", gpu, "--", INJECT, "record", "-o", "out", *shlex.split(line)]
        for result, files, context in self.failures(command):
            if files == {"out": OLD}:
                self.assertEqual(result.returncode, 2, context)
                continue
            self.assertEqual((sorted(files), files.get("out.old")), (["out", "out.old"], OLD), context)
            (self.dir / "new.oat").write_bytes(files["out"])
            verified = self.oatrace("verify", "new.oat", status=None)
            self.assertIn(verified.returncode, (0, 3) if result.returncode else (0,), context + verified.stderr)

    def test_i915_with_a_command_that_marks(self):
        self.define_sets()
        self.records_cleanly("tglgt2", "-- oatrace mark point here")

    def test_xe_with_stalls_in_a_ring(self):
        self.records_cleanly("bmg", "-t 20ms --eu-stall --ring 4M")


if __name__ == "__main__":
    harness.main()
