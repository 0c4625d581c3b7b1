"""Running and measuring commands, and making their inputs."""
import os
import shlex
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Union

Word = Union[str, int, float, Path]
Command = list[Word]


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float


@dataclass(frozen=True)
class Row:
    """A line of the table of targets."""
    work: str
    measured: str
    target: str
    is_met: bool


@dataclass
class Bench:
    build: Path
    reference: Path
    folder: Path
    scale: float  # of every input; 1 for the real thing
    repeats: int
    seed: int
    env: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.env = {**os.environ, "OATRACE_METRICS": str(self.reference / "metrics")}
        self.run(["cc", "-O2", "-o", "make-recording", self.reference / "tools/make-recording.c", "-lm"])

    def oatrace(self, arguments: str, *more: Word) -> Command:
        return [self.build / "oatrace", *shlex.split(arguments), *more]

    def program(self, name: str, *arguments: Word) -> Command:
        return [self.build / "tests" / name, *arguments]

    def run(self, command: Command) -> str:
        result = subprocess.run([str(word) for word in command], cwd=self.folder, env=self.env, capture_output=True,
                                text=True)
        if result.returncode:
            raise RuntimeError(f"{shlex.join(map(str, command))} failed:\n{result.stderr}")
        return result.stdout

    def once(self, command: Command) -> Cost:
        """Output goes to /dev/null."""
        started = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], cwd=self.folder, env=self.env,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            self.run(command)
        return Cost(wall, usage.ru_utime + usage.ru_stime)

    def race(self, *commands: Command, seconds: float = 4) -> list[Cost]:
        """The best of several runs of each, taken in turns so that all meet the same weather. Slow ones get fewer."""
        rounds = [[self.once(command) for command in commands]]
        while len(rounds) < self.repeats and (len(rounds) < 2 or
                                              sum(cost.wall for costs in rounds for cost in costs) < seconds):
            rounds.append([self.once(command) for command in commands])
        return [Cost(min(cost.wall for cost in costs), min(cost.cpu for cost in costs)) for costs in zip(*rounds)]

    def with_peak(self, command: Command) -> tuple[Cost, float]:
        """The peak is in MiB. It comes from GNU time, because a child of this process would inherit ours."""
        cost = self.once(["time", "-f", "%M", "-o", "peak", *command])
        return cost, int((self.folder / "peak").read_text().split()[-1]) / 1024

    def size(self, name: str) -> int:
        return (self.folder / name).stat().st_size

    def generate(self, platform: str, workload: str, seconds: float, exponent: int = 9) -> str:
        """Makes NAME.record with the reference generator, its totals NAME.json, and NAME.oat. Returns NAME."""
        name = f"{platform}-{workload}-{seconds:g}s-e{exponent}"
        if not (self.folder / f"{name}.oat").exists():
            totals = self.run(["./make-recording", "-p", platform, "-w", workload, "-e", exponent, "-s", self.seed,
                               "-t", seconds if seconds <= 1 else seconds * self.scale, "-o", f"{name}.record"])
            (self.folder / f"{name}.json").write_text(totals)
            self.run(self.oatrace(f"convert {name}.record -o {name}.oat"))
            os.sync()
        return name

    def discard(self, pattern: str) -> None:
        for path in self.folder.glob(pattern):
            path.unlink()


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for cells in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(cells).replace("|  |", "| |") + " |")
    print(flush=True)
