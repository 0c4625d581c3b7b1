"""What the command-line tests share: running oatrace, reading its tables, and the optional reference folder."""
import csv
import functools
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OATRACE_BUILD", SOURCE / "build")).resolve()
OATRACE = BUILD / "oatrace"
SANITIZE = os.environ.get("OATRACE_SANITIZE", "")
THOROUGH = bool(os.environ.get("OATRACE_THOROUGH"))  # larger inputs, for a run by hand
REFERENCE = Path(os.environ["OATRACE_REFERENCE"]).resolve() if os.environ.get("OATRACE_REFERENCE") else None
METRICS = REFERENCE / "metrics" if REFERENCE else None


def setting(name):
    """A variable of the build's CMake cache."""
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


RECORDER = setting("OATRACE_RECORDER").upper() not in ("OFF", "NO", "FALSE", "N", "0")

needs_recorder = unittest.skipUnless(RECORDER, "this build has no recorder")
needs_reference = unittest.skipUnless(REFERENCE, "configure with -DOATRACE_REFERENCE=FOLDER")


def needs_program(name):
    return unittest.skipUnless(shutil.which(name), f"{name} is not installed")


def program(name):
    """A helper built from tests/programs."""
    return BUILD / "tests" / name


@functools.cache
def generator():
    """The reference folder's independent writer of IGT recordings."""
    path = BUILD / "tests" / "make-recording"
    if not path.exists():
        scratch = path.with_suffix(f".{os.getpid()}")
        subprocess.run(["cc", "-O2", "-o", scratch, REFERENCE / "tools/make-recording.c", "-lm"], check=True)
        scratch.rename(path)
    return path


class Case(unittest.TestCase):
    """Runs each test in a folder of its own, on a machine that has no metric XML until use_xml()."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="oatrace-test-")
        self.addCleanup(folder.cleanup)
        self.dir = Path(folder.name)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("SUDO_", "OATRACE_"))}
        self.env.update(XDG_DATA_HOME=str(self.dir / "data"), XDG_DATA_DIRS=str(self.dir / "data"))

    def use_xml(self):
        self.env["OATRACE_METRICS"] = str(METRICS)

    def run_program(self, *command, status=0, env=None, **options):
        """Runs a command and checks its exit status, unless that is None."""
        options = {"text": True, "timeout": 300, **options}
        result = subprocess.run([str(word) for word in command], cwd=self.dir, env={**self.env, **(env or {})},
                                capture_output=True, **options)
        if status is not None:
            self.assertEqual(result.returncode, status, f"{command}\n{result.stderr}")
        return result

    def oatrace(self, *arguments, **options):
        if not RECORDER and arguments[:1] == ("simulate",):
            self.skipTest("this build has no simulator")
        return self.run_program(OATRACE, *arguments, **options)

    def table(self, *arguments, **options):
        """The rows of a command's CSV, as dictionaries of text."""
        return list(csv.DictReader(io.StringIO(self.oatrace(*arguments, "--format", "csv", **options).stdout)))

    def json(self, *arguments, **options):
        return json.loads(self.oatrace(*arguments, "--format", "json", **options).stdout)

    def refused(self, *arguments, **options):
        """The message of a command that must fail with status 2 and print no result."""
        result = self.oatrace(*arguments, status=2, **options)
        self.assertEqual(result.stdout, "")
        return result.stderr

    def make_recording(self, name, *arguments):
        """Writes an IGT file with the reference generator, and returns its totals."""
        return json.loads(self.run_program(generator(), "-o", name, *arguments).stdout)


def main():
    """Exits with 77, CTest's skip, when no test could run."""
    result = unittest.main(module="__main__", exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() else 77 if len(result.skipped) >= result.testsRun else 0)
