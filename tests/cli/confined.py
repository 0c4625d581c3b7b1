"""What the tests of limits share: commands that get little time and memory, and small recordings to add to."""
import resource

import harness
from crafted import MARKERS, Recording

MIB = 1 << 20
READERS = (["verify"], ["report"], ["convert", "-o", "out.oat"])
BEGIN, END = 1, 2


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
    seconds, mebibytes = 1, 256

    def confine(self):
        resource.setrlimit(resource.RLIMIT_AS, (self.mebibytes * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (self.seconds,) * 2)

    def confined(self, *arguments, **options):
        return self.oatrace(*arguments, preexec_fn=None if harness.SANITIZE else self.confine, **options)

    def read(self, data, *command, status=0):
        (self.dir / "in").write_bytes(data)
        return self.confined(command[0], "in", *command[1:], status=status)

    def past(self, limit, data, *commands):
        for command in commands or READERS:
            with self.subTest(limit=limit, command=command):
                self.assertRegex(self.read(data, *command, status=2).stderr, limit)
                self.assertEqual(list(self.dir.glob("out*")), [])
