"""What the recorder's tests share: recording a simulated GPU, and holding the result against the simulator's totals."""
import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import time

import harness
from harness import OATRACE

PERIOD_NS = 853333  # the default of 1 ms, rounded down at 19.2 MHz
CONFIGS = "ls /sys/class/drm/card0/metrics"


def own_set(symbol, guid, flex, counter):
    """A Tiger Lake metric set with one counter, whose registers differ with `flex`."""
    return f"""<set name="{symbol}" symbol_name="{symbol}" chipset="TGLGT2" hw_config_guid="{guid}">
      <counter name="{counter}" symbol_name="{counter}" description="" data_type="uint64" units="events"
               semantic_type="event" equation="A 7 READ"/>
      <register_config type="FLEX"><register type="FLEX" address="0xe458" value="{flex}"/></register_config></set>"""


@harness.needs_recorder
class RecorderCase(harness.Case):
    """Each test has its own place for control sockets, so that it never meets another test's recorder."""

    def setUp(self):
        super().setUp()
        self.env.update(OATRACE_RUNTIME_DIR=str(self.dir), PATH=f"{OATRACE.parent}:{self.env['PATH']}")

    def define_sets(self, *sets, folder="xml"):
        (self.dir / folder).mkdir(parents=True)
        (self.dir / folder / "oa-tglgt2.xml").write_text(f"<metrics>{''.join(sets)}</metrics>")
        self.env["OATRACE_METRICS"] = str(self.dir / folder)

    def simulation(self, machine):
        return ["simulate", *shlex.split(machine), "--totals", "totals.json", "--log", "calls.log", "--"]

    def record(self, machine, arguments, **options):
        """Returns the messages."""
        return self.oatrace(*self.simulation(machine), OATRACE, "record", *shlex.split(arguments), **options).stderr

    def script(self, machine, text, **options):
        return self.oatrace(*self.simulation(machine), "sh", "-ec", text, **options)

    @contextlib.contextmanager
    def running(self, machine, arguments, name="recorder", before="", **options):
        """A recorder that has begun to capture. Its `recorder` is the process id, and `messages()` what it has said."""
        log = self.dir / f"{name}.err"
        command = f"{before}\necho $$ >{name}.pid; exec env --default-signal oatrace record {arguments}"
        with log.open("w") as errors:
            process = subprocess.Popen([OATRACE, *self.simulation(machine), "sh", "-ec", command], cwd=self.dir,
                                       env=self.env, stderr=errors, start_new_session=True, **options)
        with process:
            try:
                process.messages = log.read_text
                self.wait_until(lambda: " recording " in process.messages() or process.poll() is not None)
                self.assertIn(" recording ", process.messages())
                process.recorder = int((self.dir / f"{name}.pid").read_text())
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def ends(self, process, status=0):
        self.assertEqual(process.wait(120), status, process.messages())
        return process.messages()

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(0.005)

    def calls(self):
        return (self.dir / "calls.log").read_text()

    def truths(self):
        """The simulator's totals for each stream that gave reports."""
        return [stream for stream in json.loads((self.dir / "totals.json").read_text())["streams"] if stream["reports"]]

    def streams(self, file="oatrace.oat", **options):
        return self.table("info", file, **options)

    def fact(self, name, file="oatrace.oat"):
        """A number from the text of `info`; 0 if it has no such line."""
        match = re.search(rf"^{name} +(\d+)$", self.oatrace("info", file).stdout, re.MULTILINE)
        return int(match[1]) if match else 0

    def notes(self, file="oatrace.oat", **options):
        return "\n".join(re.findall(r"^Note +(.*)", self.oatrace("info", file, **options).stdout, re.MULTILINE))

    def assert_true_totals(self, truth=None, *selection, file="oatrace.oat"):
        """Every raw counter of every context is the simulator's own."""
        expected = (truth or self.truths()[0])["contexts"]
        names = next(iter(expected.values()))
        rows = self.table("report", file, "--by", "context", "-c", "raw", *selection)
        self.assertEqual({row["context"]: {name: int(row[name]) for name in names} for row in rows if row["GPU_TIME"]},
                         expected)

    def assert_true_sums(self, truth, *selection):
        """The same over all contexts, for streams whose contexts are not known."""
        contexts = list(truth["contexts"].values())
        row, = self.table("report", "oatrace.oat", "--by", "total", "-c", "raw", *selection)
        self.assertEqual({name: int(row[name]) for name in contexts[0]},
                         {name: sum(context[name] for context in contexts) for name in contexts[0]})

    def assert_whole_and_true(self, file="oatrace.oat"):
        self.oatrace("verify", file)
        self.assertEqual(int(self.streams(file)[0]["reports"]), self.truths()[0]["reports"])
        self.assert_true_totals(file=file)
