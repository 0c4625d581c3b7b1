"""Fails the Nth allocation and the Nth write, for every N. A sanitizer build also sees what then leaks."""
import itertools
import os
import shlex
import socket
import struct
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import harness
import igt_files
from harness import OATRACE
from recording import own_set

INJECT = harness.program("inject")
OLD = b"what was there before"
MAP = "0 100000 everything\n"
DUMP = "Dumping shader asm for FS:\n0x00000040: mov(16) g2<1>F g3<8,8,1>F;\nLABEL0:\n0x00000050: nop;\n"

needs_recorder = unittest.skipUnless(b"simulate" in subprocess.check_output([OATRACE, "--help"]), "built without it")


class Run(NamedTuple):
    status: int
    output: bytes
    files: dict
    said: str


class Injector:
    """Runs one command again and again, each time in a folder that has only the file `out`."""

    def __init__(self, command, parent, env):
        self.command, self.folder = command, Path(tempfile.mkdtemp(dir=parent))
        self.logs = [tempfile.TemporaryFile("a+b", buffering=0) for _ in range(2)]
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(300)
        env = {**env, "FAIL_ON_REQUEST": "1", "OATRACE_RUNTIME_DIR": str(self.folder)}
        with theirs:
            self.process = subprocess.Popen(command, cwd=self.folder, env=env, stdin=theirs, stdout=self.logs[0],
                                            stderr=self.logs[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for thing in self.socket, *self.logs:
            thing.close()
        self.process.wait(300)

    def run(self, allocation=0, write=0):
        (self.folder / "out").write_bytes(OLD)
        self.socket.sendall(struct.pack("ii", allocation, write))
        status, = struct.unpack("i", self.socket.recv(4))
        output, said = (os.pread(log.fileno(), 1 << 24, 0) for log in self.logs)
        files = {}
        for path in [path for path in self.folder.rglob("*") if not path.is_dir()]:
            files[path.name] = path.read_bytes() if path.is_file() else None
            path.unlink()
        for log in self.logs:
            log.truncate(0)
            log.seek(0)
        where = f"FAIL_ALLOCATION={allocation} FAIL_WRITE={write} {shlex.join(map(str, self.command))}\n"
        return Run(os.waitstatus_to_exitcode(status), output, files, where + said.decode(errors="replace"))


@unittest.skipIf(harness.SANITIZE == "thread", "it adds nothing to the other builds")
class Injection(harness.Case):
    program, causes = "oatrace", "memory|No space left"

    def setUp(self):
        super().setUp()
        self.env.update(OATRACE_RUNTIME_DIR=str(self.dir), PATH=f"{OATRACE.parent}:{self.env['PATH']}")

    def failures(self, injector, first=1, step=1):
        """Each run in which a call failed. That is an error with a message, unless the work can do without."""
        for kind in "allocation", "write":
            for number in itertools.count(first, step):
                run = injector.run(**{kind: number})
                if "injected\n" not in run.said:
                    self.assertGreater(number, 1, run.said)
                    break
                self.assertIn(run.status, (0, 2, 3), run.said)
                self.assertNotIn("Sanitizer", run.said)
                if run.status == 2:
                    self.assertRegex(run.said, f"{self.program}: .*({self.causes})")
                yield run

    def fails_cleanly(self, *lines):
        """Each run gives exactly what it would have, or else an error and no change to any file."""
        for line in lines:
            command = [INJECT, *shlex.split(line)]
            with self.subTest(line), Injector(command, self.dir, {**self.env, "TMPDIR": "."}) as injector:
                expected = injector.run()
                self.assertIn(expected.status, (0, 3), expected.said)
                for run in self.failures(injector):
                    if run.status == 2:
                        self.assertEqual(run.files, {"out": OLD}, run.said)
                    else:
                        self.assertEqual(run[:3], expected[:3], run.said)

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
        for name in "perfetto", "html -c GpuBusy", "pprof", "folded":
            self.fails_cleanly(f"convert ../in.oat -o out --format {name}")


@needs_recorder
class Recording(Injection):
    causes = "."  # a folder of sysfs that cannot be listed is reported as missing

    def check(self, run, copy, verifier):
        """The file that was there is kept under one name or the other, and a new one can be read."""
        if run.files == {"out": OLD}:
            self.assertEqual(run.status, 2, run.said)
            return
        self.assertEqual((sorted(run.files), run.files.get("out.old")), (["out", "out.old"], OLD), run.said)
        copy.write_bytes(run.files["out"])
        verified = verifier.run()
        self.assertIn(verified.status, (0, 3) if run.status else (0,), run.said + verified.said)

    def records_cleanly(self, gpu, line):
        """A capture mostly waits, so several machines share the numbers."""
        command, machines = [OATRACE, "simulate", "-g", gpu, "--", INJECT, "record", "-o", "out", *shlex.split(line)], 4

        def take_share(first):
            copy = self.dir / f"{first}.oat"
            with (Injector(command, self.dir, self.env) as injector,
                  Injector([INJECT, "verify", copy], self.dir, self.env) as verifier):
                for run in self.failures(injector, first, machines):
                    self.check(run, copy, verifier)

        with ThreadPoolExecutor(machines) as pool:
            list(pool.map(take_share, range(1, machines + 1)))

    def test_i915_with_a_command_that_marks(self):
        self.define_sets()
        self.records_cleanly("tglgt2", "-- oatrace mark point here")

    def test_xe_with_stalls_in_a_ring(self):
        self.records_cleanly("bmg", "-t 20ms --eu-stall --ring 4M")


@needs_recorder
class LiveQueries(Injection):
    program, causes = "oatrace-query-example", "."

    def test_a_host_gets_an_error_or_what_the_replay_gives(self):
        command = [OATRACE, "simulate", "-g", "sklgt2", "--speed", "10", "--", harness.program("inject_queries"),
                   "-o", "out", "-n", "40"]
        copy = self.dir / "copy.oat"
        with (Injector(command, self.dir, self.env) as injector,
              Injector([INJECT, "report", copy, "--by", "query", "-c", "all", "--format", "csv"], self.dir,
                       self.env) as replayer):
            for run in self.failures(injector):
                if run.status == 0:
                    copy.write_bytes(run.files["out"])
                    self.assertEqual(run.output.decode(), replayer.run().output.decode(), run.said)


if __name__ == "__main__":
    harness.main()
