"""A stream's queries: their events in pairs, and the sums between their snapshots."""
import itertools
import struct
from types import SimpleNamespace

from .codec import WORD
from .reports import UNKNOWN, add_up, apply_report, counters_in, deltas_between, stored_value, word

BEGIN, END = 0, 1


def read_events(packet):
    count, size = len(packet.steps), packet.snapshot_size // 4
    deltas, words = struct.unpack(f"<{count * size}I", packet.snapshots), [0] * size
    columns = zip(packet.steps, itertools.accumulate(packet.numbers), itertools.accumulate(packet.ticks))
    for place, (step, number, ticks) in enumerate(columns):
        words = [value + delta & WORD for value, delta in zip(words, deltas[place::count])]
        yield SimpleNamespace(step=step, number=number % 2**64, ticks=ticks % 2**64, length=packet.lengths[place],
                              failure=packet.failures[place], snapshot=struct.pack(f"<{size}I", *words))


def timed_rows(stream, frame):
    """Copies of a frame's rows, with times and deltas in gaps too."""
    rows = [SimpleNamespace(**vars(row), is_gap=row.deltas is None) for row in frame.rows]
    for place, row in reversed(list(enumerate(rows))):
        row.deltas = row.deltas or deltas_between(counters_in(stream.layout), row.before, row.report)
        if row.is_gap and place > row.in_break.row:
            row.start = rows[place - 1].end = max(row.end - row.deltas["GPU_TIME"], row.start)
    return rows


def judged_rows(stream, frames, rule):
    """A stream's timed rows, with what its statuses say of them."""
    rows, read_time, buffer_lost, in_doubt, deadline, last_doubted = [], 0, False, False, 0, None
    for frame in frames:
        entries = [(place, kind, item) for kind, items in [("read", frame.reads), ("status", frame.statuses),
                   ("row", enumerate(timed_rows(stream, frame)))] for place, item in items]
        for _, kind, item in sorted(entries, key=lambda entry: entry[0]):
            if kind == "read":
                read_time = item
                in_doubt = in_doubt and last_doubted in (None, read_time)
                last_doubted = read_time if read_time > deadline else None
            elif kind == "status":
                buffer_lost = buffer_lost or bool(item & 2)
                if item & 1:
                    in_doubt, last_doubted = True, None
                    deadline = read_time + 20 * 10**6 + 2 * stream.period * 10**9 // stream.oa_hz
            else:
                item.in_doubt, item.opens = in_doubt, not rows and item.is_gap and not any(item.before)
                item.is_lost = item.is_gap and (buffer_lost or rule == 2 and in_doubt and not item.opens)
                item.is_bridged = item.is_bridged or rule == 2 and in_doubt and item.opens
                buffer_lost = buffer_lost and not item.is_gap
                rows.append(item)
    return rows


class Queries:
    def __init__(self, stream, packets, report_frames):
        self.stream, self.rule, self.has_report = stream, packets[0].rule, bool(packets[0].has_report)
        self.events = [event for packet in packets for event in read_events(packet)]
        self.rows = judged_rows(stream, report_frames, self.rule)
        self.registers = {r.name: SimpleNamespace(name=r.name, bits=r.bits, low=r.offset, high=r.offset + 4,
                                                  high_bytes=4 * (r.bits > 32)) for r in packets[0].registers}
        self.rpstat = self.registers.pop("RPSTAT", None)
        self.counters = {**{field.name: field for field in counters_in(stream.layout)}, **self.registers}

    def __iter__(self):
        begins = {}
        for place, event in enumerate(self.events):
            event.place = place
            if event.step == BEGIN:
                begins[event.number] = event
                continue
            begin = begins.pop(event.number, None)
            if event.step == END:
                start = begin.ticks if begin else event.ticks - event.length
                yield self.query(event.number, start, event.ticks, begin and self.result(begin, event))
        yield from (self.query(begin.number, begin.ticks, None, None) for begin in begins.values())

    def query(self, number, start, end, result):
        sums, facts = result or (None, {})
        return SimpleNamespace(number=number, start=start, end=end, has_report=self.has_report, sums=sums, facts=facts)

    def context(self, event):
        return word(self.stream, "CONTEXT_ID", event.snapshot) & self.stream.contexts.id_mask

    def is_usable(self, event):
        if event.failure:
            return False
        if self.has_report:
            return word(self.stream, "REPORT_ID", event.snapshot) == 1000 + 2 * (event.number - 1) % 2**30 + event.step
        return all(stored_value(field, event.snapshot) != 2**64 - 1 for field in self.counters.values())

    def locate(self, event):
        """The place of the row that a snapshot lies in, or None if there is none that will do."""
        fields = counters_in(self.stream.layout)
        for place, row in enumerate(self.rows):
            if row.end > event.ticks or row.end == event.ticks and any(
                    deltas_between([f], row.report, event.snapshot)[f.name] >= 2**(f.bits - 1) for f in fields):
                is_near = row.end - event.ticks <= self.stream.longest_interval
                return place if is_near and (row.opens or row.start <= event.ticks) else None
        return None

    def result(self, begin, end):
        """A query's sums and facts, or None."""
        if not (self.is_usable(begin) and self.is_usable(end)) or end.ticks < begin.ticks:
            return None
        sums = deltas_between(self.counters.values(), begin.snapshot, end.snapshot)
        time = self.counters["GPU_TIME"]
        facts = dict(BEGIN_TIME=stored_value(time, begin.snapshot) % 2**time.bits, INTERVALS=1, DISJOINT=0, BRIDGED=0)
        if self.has_report and word(self.stream, "CONTEXT_ID", begin.snapshot, None) is not None:
            facts["CONTEXT"] = self.context(begin)
        if self.rpstat:
            facts["BEGIN_RPSTAT"], facts["END_RPSTAT"] = (stored_value(self.rpstat, event.snapshot) & WORD
                                                          for event in (begin, end))
        if self.rule and not self.follow_reports(begin, end, sums, facts):
            return None
        if facts["INTERVALS"] == 1 and end.ticks - begin.ticks > self.stream.longest_interval:
            return None
        if self.rule != 2:
            sums["GPU_TIME"] = end.ticks - begin.ticks
        return sums, facts

    def follow_reports(self, begin, end, sums, facts):
        """Mends the sums and facts for rules 1 and 2, and tells whether there is a result."""
        first, last, context = self.locate(begin), self.locate(end), self.context(begin)
        if first is None or last is None or last < first or self.rule == 2 and self.context(end) != context:
            return False
        rows, fields = self.rows[first:last + 1], counters_in(self.stream.layout)
        if any(row.is_lost for row in rows) or any(a.end != b.start for a, b in itertools.pairwise(rows)):
            return False
        bridged, intervals = rows[0].is_bridged or rows[-1].is_bridged, []
        for row in rows[1:-1]:
            counts = self.rule == 1 or apply_report(self.stream, row.before, UNKNOWN) == context
            if row.is_gap and (counts or (row.end - row.start) % 2**fields[0].bits != row.deltas["GPU_TIME"]):
                return False
            bridged = bridged or row.is_bridged and (counts or row.in_doubt)
            intervals += [row.deltas] if counts else []
        if first < last:
            others = (e for e in self.events[begin.place:end.place] if e.step == BEGIN and self.is_usable(e))
            if rows[-1].is_gap or any(self.context(other) != context for other in others):
                return False
            intervals += [deltas_between(fields, begin.snapshot, rows[0].report),
                          deltas_between(fields, rows[-1].before, end.snapshot)]
            sums.update(add_up(intervals))
            facts.update(INTERVALS=len(intervals), DISJOINT=int(len(intervals) < len(rows)))
        facts["BRIDGED"] = int(bridged)
        if self.rule == 2:
            facts["BEGIN_ID"], facts["END_ID"] = (word(self.stream, "REPORT_ID", rows[i].report) for i in (0, -1))
        return True
