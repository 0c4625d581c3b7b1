"""A whole recording, and the results that the fixtures list."""
import bisect
import collections
import itertools
import operator
import struct
from pathlib import Path
from types import SimpleNamespace

from .codec import WORD
from .frames import (ATTACHMENTS, CORRELATIONS, MARKERS, METADATA, QUERIES, REPORTS, STALLS, check_index, origin,
                     require, scan)
from .queries import context_of, measure_query, rows_for_queries
from .reports import add_up, context_name, count_statuses, read_rows
from .stalls import REASONS, unpack_stalls


class Recording:
    def __init__(self, path):
        data = Path(path).read_bytes()
        found = list(scan(data))
        first = next(frame for frame in found if frame.kind == METADATA)
        require(all(frame.oldest_reader <= 1 for frame in found), "a later version")
        by_sequence = {frame.sequence: frame for frame in reversed(found) if frame.recording == first.recording}
        self.frames = [by_sequence[sequence] for sequence in sorted(by_sequence)]
        self.is_whole = check_index(data, self.frames)
        self.metadata = self.packets(METADATA, "metadata")[-1]
        self.streams = self.metadata.streams
        for frame in self.select(REPORTS):
            frame.rows = read_rows(self.streams[frame.series], frame)
        for frame in self.select(STALLS):
            frame.stalls = next(packet.stalls for packet in frame.packets if packet.stalls)
            frame.records = unpack_stalls(frame.stalls, frame.count)
            require(sum(frame.stalls.read_counts) == frame.count, "read counts")
            require(sum(frame.stalls.read_intervals[1:]) == frame.length, "read times")
            count_statuses(frame, frame.stalls.read_statuses, buffers_lost=1, other_statuses=~1)

    def select(self, kind, series=None):
        return [frame for frame in self.frames if frame.kind == kind and series in (None, frame.series)]

    def packets(self, kind, name, series=None):
        return [getattr(p, name) for frame in self.select(kind, series) for p in frame.packets if name in p.has]

    def rows(self, number):
        return [row for frame in self.select(REPORTS, number) for row in frame.rows]

    def items(self, number):
        """A stream's reports as bytes and its statuses as numbers, as the kernel gave them."""
        items = []
        for frame in self.select(REPORTS, number):
            entries = frame.statuses + [(place, row.report) for place, row in enumerate(frame.rows)]
            items += [item for _, item in sorted(entries, key=lambda entry: entry[0])]
        return items

    def correlate(self, number, time, source, target):
        """Converts a time between "cpu_ns" and a stream's "ticks"."""
        points, rates = [], {"cpu_ns": 10**9, "ticks": self.streams[number].oa_hz}
        for point in map(vars, self.packets(CORRELATIONS, "correlation", number)):
            if not points or all(point[clock] > points[-1][clock] for clock in rates):
                points.append(point)
        after = bisect.bisect([point[source] for point in points], time)
        base = points[max(after - 1, 0)]
        if 0 < after < len(points):
            rates = {clock: points[after][clock] - base[clock] for clock in rates}
        return base[target] + (time - base[source]) * rates[target] // rates[source]

    def clock(self, number):
        """A function from a stream's ticks to nanoseconds since the start of its pass."""
        stream = self.streams[number]
        zero = origin(self.select(REPORTS, number) + self.select(QUERIES, number))
        for other, peer in enumerate([] if self.select(QUERIES, number) else self.streams):
            if other != number and peer.pass_ == stream.pass_ and (ticks := origin(self.select(REPORTS, other))):
                cpu_ns = self.correlate(other, ticks, "ticks", "cpu_ns")
                zero = min(zero, self.correlate(number, cpu_ns, "cpu_ns", "ticks"))
        return lambda ticks: (ticks - zero) * 10**9 // stream.oa_hz

    def losses(self):
        """The loss frames, as [kind, series, begin, end]."""
        return [[frame.kind, frame.series, frame.begin, frame.begin + frame.length]
                for frame in self.select(MARKERS) + self.select(QUERIES) if frame.buffers_lost]

    def sorted_markers(self, number):
        return sorted(self.packets(MARKERS, "marker", self.streams[number].pass_), key=lambda marker: marker.cpu_ns)

    def markers(self, number):
        """The markers of a stream's pass, as [nanoseconds, kind, name]."""
        clock = self.clock(number)
        return [[clock(self.correlate(number, marker.cpu_ns, "cpu_ns", "ticks")),
                 {1: "begin", 2: "end"}.get(marker.kind, "point"), marker.name]
                for marker in self.sorted_markers(number)]

    def ranges(self, number):
        """The same markers in pairs, as [begin, end, name] in the order of the ends."""
        clock, begins, ranges = self.clock(number), collections.defaultdict(list), []
        for marker in self.sorted_markers(number):
            time, opened = clock(self.correlate(number, marker.cpu_ns, "cpu_ns", "ticks")), begins[marker.name]
            if marker.kind == 1:
                opened.insert(0, (time, marker.pid, marker.thread))
            elif marker.kind == 2 and opened:
                place = next((n for n, begin in enumerate(opened[:256]) if begin[1:] == (marker.pid, marker.thread)), 0)
                ranges.append([opened.pop(place)[0], time, marker.name])
        return ranges

    def contexts(self, number):
        """A stream's sums by context."""
        groups = collections.defaultdict(list)
        for row in self.rows(number):
            if row.deltas and not row.is_duplicate:
                groups[context_name(row.context)].append(row.deltas)
        return {name: add_up(deltas) for name, deltas in groups.items()}

    def events(self, number):
        for queries in self.packets(QUERIES, "queries", number):
            count = len(queries.steps)
            steps = [word for word, in struct.iter_unpack("<I", queries.snapshots)]
            columns = [itertools.accumulate(steps[at:at + count]) for at in range(0, len(steps), count or 1)]
            snapshots = [struct.pack(f"<{len(words)}I", *(word & WORD for word in words)) for words in zip(*columns)]
            for step, query, ticks, length, failure, snapshot in zip(
                    queries.steps, itertools.accumulate(queries.numbers), itertools.accumulate(queries.ticks),
                    queries.lengths, queries.failures, snapshots, strict=True):
                yield SimpleNamespace(packet=queries, step=step, number=query, ticks=ticks % 2**64, failure=failure,
                                      length=length, snapshot=snapshot)

    def queries(self, number):
        """A stream's queries in the order of their ends. `sums` is None in one that has no result."""
        stream, begins = self.streams[number], {}
        rows = rows_for_queries(stream, self.select(REPORTS, number))
        for event in self.events(number):
            begin = begins.pop(event.number, None)
            if event.step == 0:
                begins[event.number], event.contexts = event, set()
                for other in [] if event.failure else begins.values():
                    other.contexts.add(context_of(stream, event))
            elif event.step == 1:
                yield measure_query(stream, rows, begin, event)
        for begin in begins.values():
            yield measure_query(stream, rows, begin, None)

    def stall_totals(self):
        """The counts at each address."""
        totals = collections.defaultdict(collections.Counter)
        for frame in self.select(STALLS):
            layout = frame.stalls.layout
            for record in (int.from_bytes(record, "little") for record in frame.records):
                counts = {reason: record >> bit & 255 for reason, bit in zip(REASONS, layout.count_bits) if bit}
                totals[record % 2**layout.address_bits * 8].update(counts)
        return {address: dict(counts) for address, counts in sorted(totals.items())}

    def stall_losses(self):
        """Each read with a status as [series, CPU time, interval, status], and missing frames as a repair would."""
        losses, ends = [], {}
        for frame in self.select(STALLS):
            stalls, before = frame.stalls, frame.begin - frame.stalls.read_intervals[0]
            end = ends.get(frame.series, origin([frame]))
            if before > end:
                losses.append([frame.series, before, before - end, 4])
            times = list(itertools.accumulate(stalls.read_intervals, initial=before))[1:]
            losses += [[frame.series, *read] for read in zip(times, stalls.read_intervals, stalls.read_statuses)
                       if read[2]]
            ends[frame.series] = times[-1]
        return losses

    def shaders(self):
        shaders, identity = [], operator.attrgetter("name", "address", "size")
        for shader in (item.shader for item in self.packets(ATTACHMENTS, "attachment") if item.shader):
            if shader.continues and shaders and identity(shaders[-1]) == identity(shader):
                shaders[-1].instructions = shaders[-1].instructions + shader.instructions
            else:
                shaders.append(SimpleNamespace(**vars(shader)))
        return shaders
