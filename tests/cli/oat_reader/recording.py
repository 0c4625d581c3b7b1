"""A whole recording, and the results that the fixtures list."""
import bisect
import collections
import itertools
import operator
from pathlib import Path
from types import SimpleNamespace

from .frames import (ATTACHMENTS, CORRELATIONS, INDEX, MARKERS, METADATA, QUERIES, REPORTS, STALLS, check_index, origin,
                     require, scan)
from .queries import Queries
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

    def sorted_markers(self, number):
        return sorted(self.packets(MARKERS, "marker", self.streams[number].pass_), key=lambda marker: marker.cpu_ns)

    def markers(self, number):
        """The markers of a stream's pass, as [nanoseconds, kind, name]."""
        clock = self.clock(number)
        return [[clock(self.correlate(number, marker.cpu_ns, "cpu_ns", "ticks")),
                 {1: "begin", 2: "end"}.get(marker.kind, "point"), marker.name]
                for marker in self.sorted_markers(number)]

    def ranges(self, number):
        """The paired markers of a stream's pass, as [begin, end, name] in the order of their ends."""
        ranges, open_begins = [], collections.defaultdict(list)
        for marker, (time, kind, name) in zip(self.sorted_markers(number), self.markers(number)):
            begins, owner = open_begins[name], (marker.pid, marker.thread)
            if kind == "begin":
                begins.append((owner, time))
            elif kind == "end" and begins:
                place = next((i for i in range(len(begins))[::-1][:256] if begins[i][0] == owner), -1)
                ranges.append([begins.pop(place)[1], time, name])
        return ranges

    def losses(self):
        """The loss frames, as [kind, series, begin, end]."""
        return [[frame.kind, frame.series, frame.begin, frame.begin + frame.length]
                for frame in self.select(MARKERS) + self.select(QUERIES) if frame.buffers_lost]

    def queries(self, number):
        """A stream's queries in the order of their ends, and then those that never ended."""
        if packets := self.packets(QUERIES, "queries", number):
            yield from Queries(self.streams[number], packets, self.select(REPORTS, number))

    def contexts(self, number):
        """A stream's sums by context."""
        groups = collections.defaultdict(list)
        for row in self.rows(number):
            if row.deltas and not row.is_duplicate:
                groups[context_name(row.context)].append(row.deltas)
        return {name: add_up(deltas) for name, deltas in groups.items()}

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
        """The reads with a status, and those that a repair would add, as [series, CPU time, interval, status]."""
        losses, ends = [], {}
        for frame in self.select(STALLS):
            intervals, end = frame.stalls.read_intervals, ends.get(frame.series, origin([frame]))
            before = frame.begin - intervals[0]
            if before > end or frame.series not in ends and frame.elapsed:
                losses.append([frame.series, before, before - end, 4])
            reads = zip(itertools.accumulate(intervals), intervals, frame.stalls.read_statuses)
            losses += [[frame.series, before + time, interval, status] for time, interval, status in reads if status]
            ends[frame.series] = frame.begin + frame.length
        for total in (total for index in self.packets(INDEX, "index") for total in index.totals):
            end, last = ends.get(total.series, total.begin), total.begin + total.length
            if total.kind == STALLS and (last > end or total.series not in ends):
                losses.append([total.series, last, last - end, 4])
        return losses

    def shaders(self):
        shaders, identity = [], operator.attrgetter("name", "address", "size")
        for shader in (item.shader for item in self.packets(ATTACHMENTS, "attachment") if item.shader):
            if shader.continues and shaders and identity(shaders[-1]) == identity(shader):
                shaders[-1].instructions = shaders[-1].instructions + shader.instructions
            else:
                shaders.append(SimpleNamespace(**vars(shader)))
        return shaders
