"""docs/limits.md, "Memory": files that reach a limit give the right rows in 64 MiB of address space."""
import harness
from confined import BEGIN, END, Confined, with_reports
from crafted import MARKERS, PROCESSES, Recording, counter, message, packed, packet, stream, varint

WIDEST = 126  # raw counters, which makes each row of sums 1 KiB
TICK = 1000  # nanoseconds, in which A0 advances by 3


def wide_recording(ticks, switches=False):
    recording = Recording(stream(raw=WIDEST)).correlate()
    for first in range(0, ticks, 1024):
        recording.reports(first, 1024, raw=WIDEST, switches=switches)
    return recording


def marker(tick, kind, name):
    """Faster than packet(), for names of up to 100 bytes."""
    body = b"\x08%b\x10%c\x2a%c%b" % (varint(10**9 + tick * TICK), kind, len(name), name)
    return b"\x0a%c\x2a%c%b" % (len(body) + 2, len(body), body)


class Memory(Confined):
    seconds, mebibytes = 60, 64

    def columns(self, recording, view, *names, counters="A0"):
        text = self.read(recording.finished(), "report", "--by", view, "-c", counters, "--threads", "2",
                         "--format", "csv").stdout
        header, *rows = (line.split(",") for line in text.splitlines())
        places = [header.index(name) for name in names]
        return [tuple(row[place] for place in places) for row in rows]

    def assert_rows(self, rows, expected):
        """Names only the first that differs, since a diff of so many takes minutes."""
        self.assertEqual([pair for pair in zip(rows, expected) if pair[0] != pair[1]][:1], [])
        self.assertEqual(len(rows), len(expected))

    def test_the_most_contexts(self):
        recording = wide_recording(2**17, switches=True)
        self.assert_rows(self.columns(recording, "context", "context", "A0"), [(hex(n), "3") for n in range(2**17)])

    def test_the_most_open_markers_with_names_that_come_back(self):
        recording = wide_recording(1024)
        for start, names in (1, range(2**16)), (500, range(0, 2**16, 16)):
            edges = [marker(start + n % 7 + length, kind, b"%d" % n)
                     for n in names for kind, length in ((BEGIN, 0), (END, 10 + n % 11))]
            recording.add(MARKERS, b"".join(edges), begin=10**9 + start * TICK, length=10**6, count=len(edges))
        expected = [(n, 1 + (n % 16 == 0), 10 + n % 11) for n in range(2**16)]
        self.assert_rows(self.columns(recording, "name", "marker", "count", "median_ns", "A0"),
                         [tuple(map(str, (n, count, ticks * TICK, 3 * count * ticks))) for n, count, ticks in expected])

    def test_the_most_clients(self):
        """Every 1024 ticks, 1024 new processes have each been busy for one."""
        recording = wide_recording(2**16).add(PROCESSES, packet(6, {1: 10**9}), begin=10**9)
        busy = message({5: packed([TICK])})
        for first in range(0, 2**16, 1024):
            clients = [b"\x10%b\x18%b\x22\x05%05d%b" % (varint(n), varint(n), n, busy)
                       for n in range(first, first + 1024)]
            time = 10**9 + (first + 1024) * TICK
            recording.add(PROCESSES, packet(6, {1: time, 2: clients}), begin=time)
        self.assert_rows(self.columns(recording, "process", "process", "pid", "render_ns", "A0"),
                         [(f"{n:05}", f"{n}", "1000", "3") for n in range(2**16)])

    def test_the_most_markers_that_wait_while_others_pass_them(self):
        recording = with_reports()
        recording.add(MARKERS, marker(90, 0, b"late") * 41943, begin=10**9, length=10**6, count=41943).repeat(24)
        for tick in 1, 2, 3:
            recording.add(MARKERS, marker(tick, 0, b"early"), begin=10**9 + tick * TICK)
        self.assertEqual(self.columns(recording, "name", "marker", "count"), [("late", "1048575"), ("early", "3")])

    def test_rows_of_two_passes_whose_names_alternate(self):
        recording = Recording(*[stream([counter(name, "A 0 READ")], pass_index=n) for n, name in enumerate("XY")])
        for series, names in enumerate(("abaabc", "bbbdaa")):
            edges = [marker(10 * at + 1 + (kind == END) * (at + 1), kind, name.encode())
                     for at, name in enumerate(names) for kind in (BEGIN, END)]
            recording.reports(0, 100, series).correlate(series).add(MARKERS, b"".join(edges), series, 10**9, 10**6, 12)
        self.assertEqual(self.columns(recording, "marker", "marker", "X", "Y", counters="X,Y"),
                         [("a", "3", "15"), ("b", "6", "3"), ("a", "9", "18"), ("a", "12", ""), ("b", "15", "6"),
                          ("c", "18", ""), ("b", "", "9"), ("d", "", "12")])


if __name__ == "__main__":
    harness.main()
