"""Reads a recording by docs/format.md and the schema alone. It shares no code with oatrace, and is slow but plain."""
import bisect
import collections
import ctypes
import functools
import itertools
import math
import operator
import re
import struct
from pathlib import Path
from types import SimpleNamespace

METADATA, REPORTS, CORRELATIONS, MARKERS, PROCESSES, NOTES, INDEX, QUERIES, STALLS, ATTACHMENTS = range(1, 11)
NONE, UNKNOWN = 2**32, 2**32 + 1
WORD = 2**32 - 1
REASONS = "tdr other control pipestall send dist_acc sbid sync inst_fetch active".split()


class Invalid(Exception):
    pass


def require(condition, promise):
    if not condition:
        raise Invalid(promise)


# Protobuf

@functools.cache
def schema():
    """For each message, its fields by number: (label, type, name)."""
    files = [path.read_text() for path in (Path(__file__).resolve().parents[2] / "format/proto").glob("*.proto")]
    text = re.sub("//.*", "", "".join(file for file in files if "\npackage oatrace;" in file))
    return {name: {int(number): tuple(field) for *field, number in re.findall(r"(\w+) (\w+) (\w+) = (\d+)", body)}
            for name, body in re.findall(r"^message (\w+) {(.*?)^}", text, re.M | re.S)}


def varint(data, at):
    value = 0
    for shift in itertools.count(0, 7):
        value, at = value | (data[at] & 127) << shift, at + 1
        if data[at - 1] < 128:
            return value, at


def wire(data):
    """Each field's number, and its value as a number or bytes."""
    at = 0
    while at < len(data):
        key, at = varint(data, at)
        if key & 7 == 0:
            value, at = varint(data, at)
        else:
            size, at = varint(data, at) if key & 7 == 2 else ({1: 8, 5: 4}[key & 7], at)
            value, at = data[at:at + size], at + size
            value = value if key & 7 == 2 else int.from_bytes(value, "little")
        yield key >> 3, value


def scalars(kind, value):
    """The values in one field of the wire: several if it is packed."""
    if kind in schema():
        return [decode(kind, value)]
    if kind in ("string", "bytes"):
        return [value.decode(errors="replace") if kind == "string" else value]
    numbers, at = [value] if isinstance(value, int) else [], 0
    while isinstance(value, bytes) and at < len(value):
        number, at = varint(value, at)
        numbers.append(number)
    return [number >> 1 ^ -(number & 1) for number in numbers] if kind == "sint64" else numbers


def decode(name, data):
    """A message. `has` holds the names of the fields that are present, and the numbers of the unknown ones."""
    fields = schema()[name]
    empty = {"string": "", "bytes": b""}
    message = {field: [] if label == "repeated" else empty.get(kind, 0) for label, kind, field in fields.values()}
    message["has"] = set()
    for number, value in wire(data):
        label, kind, field = fields.get(number, (None, None, number))
        message["has"].add(field)
        if label == "repeated":
            message[field] += scalars(kind, value)
        elif label:
            message[field] = scalars(kind, value)[-1]
    return SimpleNamespace(**{"pass_" if field == "pass" else field: value for field, value in message.items()})


# Frames

ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_findFrameCompressedSize.restype = ZSTD.ZSTD_decompress.restype = ctypes.c_ssize_t
ZSTD.ZSTD_getFrameContentSize.restype = ctypes.c_int64


def unzstd(data):
    """The size and the content of the frame with which `data` starts, or None if it is not intact."""
    size = ZSTD.ZSTD_findFrameCompressedSize(data, ctypes.c_size_t(len(data)))
    length = ZSTD.ZSTD_getFrameContentSize(data, ctypes.c_size_t(len(data)))
    if size < 0 or not 0 <= length <= 16 << 20:
        return None
    content = ctypes.create_string_buffer(length)
    result = ZSTD.ZSTD_decompress(content, ctypes.c_size_t(length), data, ctypes.c_size_t(size))
    return (size, content.raw) if result == length else None


def scan(data):
    """The intact frames, each as its label with `offset`, `size`, the whole `trace` and the other `packets`."""
    at = 0
    while (at := data.find(b"\x28\xb5\x2f\xfd", at)) >= 0:
        has_checksum = data[at + 4:at + 5] and data[at + 4] & 4
        size, content = has_checksum and unzstd(data[at:]) or (1, b"")
        trace = decode("Trace", content)
        packets = trace.packet
        if packets and packets[0].label:
            label = packets[0].label
            records = label.count if label.kind in (REPORTS, STALLS) else 0
            require(len(content) <= 64 * size and len(packets) <= size and records <= 32 * size, "density")
            yield SimpleNamespace(**vars(label), offset=at, size=size, trace=trace, packets=packets[1:])
        at += size


def origin(frames):
    return min((frame.begin - frame.elapsed for frame in frames if frame.begin), default=0)


def check_index(data, frames):
    """Whether the file is finished and has all its frames. If so, its index must say what the labels do."""
    if data[-32:-24] != struct.pack("<II", 0x184D2A50, 24) or data[-8:] != b"oatrace\0":
        return False
    if [f.offset for f in frames] + [len(data) - 32] != [0, *itertools.accumulate(f.size for f in frames)]:
        return False
    listed = [frame for frame in frames if frame.kind != INDEX]
    require(struct.unpack("<QQ", data[-24:-8]) == (frames[len(listed)].offset, frames[0].recording), "trailer")
    require([frame.sequence for frame in frames] == list(range(len(frames))), "sequence")
    require(listed[0].kind == listed[-1].kind == METADATA, "metadata first and last")
    indexes = [packet.index for frame in frames[len(listed):] for packet in frame.packets if packet.index]
    require(all(1 <= len(index.sizes) <= 65536 for index in indexes), "entries of an index frame")
    entries = [entry for i in indexes for entry in zip(i.sizes, i.kinds, i.series, i.begins, i.lengths)]
    require(entries == [(f.size, f.kind, f.series, f.begin, f.length) for f in listed], "index entries")
    totals = {(total.kind, total.series): total for total in indexes[-1].totals}
    require(set(totals) == {(frame.kind, frame.series) for frame in listed}, "a total for each series")
    for key, total in totals.items():
        series = [frame for frame in listed if (frame.kind, frame.series) == key]
        require(total.begin == min((frame.begin for frame in series if frame.begin), default=0), "total begin")
        require(total.begin - total.elapsed == origin(series), "total origin")
        require(total.begin + total.length == max(frame.begin + frame.length for frame in series), "total end")
        for name in "count", "covered", "duplicates", "reports_lost", "buffers_lost", "other_statuses":
            require(getattr(total, name) == sum(getattr(frame, name) for frame in series), f"total {name}")
    return True


# The column codec

def unzigzag(value):
    return (value >> 1 ^ -(value & 1)) & WORD


class Codec:
    def __init__(self, reports):
        self.control = iter(reports.control)
        self.words = struct.iter_unpack("<8I", reports.words)
        self.held, self.bits = [0] * 8, 0
        self.modes = set()  # (mode, shift) of the planes so far

    def group(self, width):
        if self.bits < width:
            self.held = [held | word << self.bits for held, word in zip(self.held, next(self.words))]
            self.bits += 32
        values, self.held = [held & (1 << width) - 1 for held in self.held], [held >> width for held in self.held]
        self.bits -= width
        return values

    def sequence(self, count):
        numbers = []
        while len(numbers) < count:
            width = next(self.control)
            numbers += self.group(width) + self.group(width)
        return [value & WORD for value in itertools.accumulate(map(unzigzag, numbers[:count]))]

    def plane(self, phases, scales):
        shift, mode = divmod(next(self.control), 4)
        values, k = [0] * len(scales), min(shift, 10)
        self.modes.add((mode, shift))
        if mode:
            stored = [row for row in range(0, len(scales), 8) if mode == 1 or any(scales[row:row + 8])]
            levels = self.sequence(phases[-1] + 1)
            for first, width in zip(stored, self.sequence(len(stored))):
                for row, rest in enumerate(self.group(width), first):
                    level = levels[phases[row]]
                    guess = level << shift if mode == 1 else ((level << shift - k) * scales[row] & WORD) >> 10 - k
                    values[row] = guess - unzigzag(rest) & WORD
        return values

    def rows(self, count, fields):
        splits = self.sequence((count + 7) // 8)
        phases = list(itertools.accumulate(int(split == row) for split in splits for row in range(8)))
        scales = self.sequence(len(phases))
        columns = []
        for field in fields:
            low = self.plane(phases, scales)
            high = self.plane(phases, scales) if field.high_bytes else itertools.repeat(0)
            columns.append([a | b << 32 for a, b in zip(low, high)])
        return list(zip(*columns))[:count]


# Reports

def stored_value(field, report):
    high = report[field.high:field.high + field.high_bytes]
    return int.from_bytes(report[field.low:field.low + 4] + high, "little")


def unpack_reports(layout, reports, count):
    """The exact bytes of a frame's reports."""
    if "control" not in reports.has:
        return [reports.raw[row * layout.size:(row + 1) * layout.size] for row in range(count)]
    values, result = [stored_value(field, reports.previous) for field in layout.fields], []
    reports.codec = Codec(reports)
    for deltas in reports.codec.rows(count, layout.fields):
        values, report = list(map(operator.add, values, deltas)), bytearray(layout.size)
        for field, value in zip(layout.fields, values):
            stored = (value % 2**64).to_bytes(8, "little")
            report[field.low:field.low + 4] = stored[:4]
            report[field.high:field.high + field.high_bytes] = stored[4:4 + field.high_bytes]
        result.append(bytes(report))
    return result


def counters_in(layout):
    return layout.fields[:layout.counter_count]


def deltas_between(fields, before, after):
    return {f.name: (stored_value(f, after) - stored_value(f, before)) % 2**f.bits for f in fields}


def add_up(rows):
    """The sums of dictionaries that have the same keys."""
    return dict(zip(rows[0], map(sum, zip(*(row.values() for row in rows))))) if rows else {}


def word(stream, name, report, missing=0):
    return next((stored_value(f, report) & WORD for f in reversed(stream.layout.fields) if f.name == name), missing)


def apply_report(stream, report, context):
    """The context that is in force after a report."""
    rule, flags, named = stream.contexts, word(stream, "REPORT_ID", report), word(stream, "CONTEXT_ID", report)
    if rule.latch and not flags & rule.latch:
        return context
    if flags & rule.marker:
        return UNKNOWN if rule.latch else context
    if not flags & rule.valid or named == WORD or 0 != rule.idle_id == named & rule.id_mask:
        return NONE
    return named & rule.id_mask


def context_name(context):
    return {NONE: "none", UNKNOWN: "unknown"}.get(context, hex(context))


def count_statuses(frame, statuses, **masks):
    for name, mask in masks.items():
        require(getattr(frame, name) == sum(bool(status & mask) for status in statuses), name)


def read_rows(stream, frame):
    """A frame's rows, checked against its label and sums. `deltas` is None in a gap."""
    reports = next(packet.reports for packet in frame.packets if packet.reports)
    breaks = {row: item for item in reports.breaks for row in range(item.row, item.row + item.rows)}
    time, context, before, rows = frame.begin, reports.context, reports.previous, []
    for number, report in enumerate(unpack_reports(stream.layout, reports, frame.count)):
        item = breaks.get(number)
        row = SimpleNamespace(before=before, report=report, start=time, end=time, context=context, deltas=None,
                              is_bridged=False, in_break=item)
        if item and "resume" in item.has:
            context = UNKNOWN
            if number == item.row + item.rows - 1:
                row.end = time = frame.begin + item.resume
        else:
            row.deltas = deltas_between(counters_in(stream.layout), before, report)
            row.end = time = time + row.deltas["GPU_TIME"]
            row.is_bridged = bool(item)
        row.is_duplicate = report == before and row.start == row.end
        before, context = report, apply_report(stream, report, context)
        rows.append(row)
    counted = [row for row in rows if row.deltas]
    require(time == frame.begin + frame.length, "length")
    require(frame.covered == sum(row.end - row.start for row in counted), "covered")
    require(frame.duplicates == sum(row.is_duplicate for row in rows), "duplicates")
    count_statuses(frame, [status or 4 for status in reports.statuses], reports_lost=1, buffers_lost=2,
                   other_statuses=~3)
    require(not reports.sums or reports.sums == list(add_up([row.deltas for row in counted]).values()), "sums")
    frame.statuses = list(zip(itertools.accumulate(reports.status_rows), reports.statuses))
    frame.reads = list(zip(itertools.accumulate(reports.read_rows),
                           (time % 2**64 for time in itertools.accumulate(reports.read_times))))
    return rows


# Stalls

def expand(data, length):
    return data if len(data) == length else unzstd(data)[1]


def read_planes(planes, count):
    expanded = [expand(plane, count) for plane in planes]
    return [sum(plane[place] << 8 * byte for byte, plane in enumerate(expanded)) for place in range(count)]


def unpack_stalls(stalls, count):
    """The exact bytes of a frame's records, in their order."""
    addresses = list(itertools.accumulate(read_planes(stalls.addresses, stalls.address_count)))
    runs = [run + 1 for run in read_planes(stalls.runs, stalls.address_count)]
    records = [address for address, run in zip(addresses, runs) for _ in range(run)]
    for column in stalls.columns:
        present = int.from_bytes(expand(column.present, (count + 7) // 8), "little") if column.present else -1
        places = [place for place in range(count) if present >> place & 1]
        for place, value in zip(places, expand(column.values, len(places)), strict=True):
            records[place] |= value << column.bit
    starts = [0, *itertools.accumulate(runs)]
    ranked = [iter(records[starts[i]:starts[i + 1]]) for i in sorted(range(len(runs)), key=lambda i: -runs[i])]
    return [next(ranked[rank]).to_bytes(64, "little") for rank in read_planes(stalls.order, count)]


# Equations

INTEGER = {"UADD": operator.add, "USUB": lambda a, b: max(a - b, 0), "UMUL": operator.mul,
           "UDIV": lambda a, b: b and a // b, "UMIN": min, "UMAX": max, "AND": operator.and_, "OR": operator.or_,
           "XOR": operator.xor, "XNOR": lambda a, b: ~(a ^ b) % 2**64, "<<": operator.lshift, ">>": operator.rshift,
           "ULT": operator.lt, "ULTE": operator.le, "UGT": operator.gt, "UGTE": operator.ge, "==": operator.eq,
           "&&": lambda a, b: bool(a and b)}
REAL = {"FADD": operator.add, "FSUB": operator.sub, "FMUL": operator.mul, "FDIV": lambda a, b: b and a / b,
        "FMIN": min, "FMAX": max, "FLT": operator.lt, "FLTE": operator.le, "FGT": operator.gt, "FGTE": operator.ge}


def integer(value):
    return int(min(value, 2**128 - 1)) if value > 0 else 0


def evaluate(equation, sums, lookup):
    """Raises KeyError if a name is missing."""
    stack = []
    for token in re.sub(r"PERFCNT(\d) READ_REG", lambda m: f"PERFCNT {int(m[1]) - 1} READ", equation).split():
        if token == "READ" or token in INTEGER or token in REAL:
            b, a = stack.pop(), stack.pop()
            if token == "READ":
                value = sums[a if a.startswith("GPU_") else f"{a}{b}"]
            elif token == "UMUL" and float in (type(a), type(b)):
                value = integer(float(a) * float(b))
            elif token in INTEGER:
                value = integer(INTEGER[token](integer(a), integer(b)))
            else:
                value = float(REAL[token](float(a), float(b)))
        elif token[0] == "$":
            value = lookup(token[1:])
        else:
            base = 16 if token[:2].lower() == "0x" else 10
            value = int(token, base) if token[0].isdigit() else {"true": 1, "false": 0}.get(token, token)
        stack.append(value)
    return stack.pop()


def counter_values(stream, sums, **more_variables):
    """The set's available counters for these sums. One that has no value is None."""
    counters = {counter.symbol: counter for counter in stream.set.counters}
    variables = {**{variable.name: variable.value for variable in stream.variables}, **more_variables}

    @functools.cache
    def lookup(name):
        if name in variables:
            return variables[name]
        equation, convert = counters[name].equation, float if counters[name].is_float else integer
        return convert(evaluate(equation, sums, lookup) if equation else sums[name])

    def attempt(*arguments):
        try:
            value = evaluate(*arguments)
        except KeyError:
            return None
        return value if (math.isfinite(value) if isinstance(value, float) else value < 2**64) else None
    return {name: attempt(f"${name}", sums, lookup) for name, counter in counters.items()
            if attempt(counter.availability or "1", {}, variables.__getitem__) != 0}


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


# Queries

def rows_for_queries(stream, frames):
    """A stream's rows, with times in gaps too, and with whether each follows a lost buffer or is in doubt."""
    clock, rows = stream.layout.fields[:1], []
    read, doubt_until, has_lost_buffer = 0, None, False
    for frame in frames:
        for place in range(frame.count + 1):
            for time in (time for row, time in frame.reads if row == place):
                if doubt_until is not None and time != read > doubt_until:
                    doubt_until = None
                read = time
            for status in (status for row, status in frame.statuses if row == place):
                has_lost_buffer |= bool(status & 2)
                if status & 1:
                    doubt_until = read + 20_000_000 + 2 * (stream.period * 10**9 // stream.oa_hz)
            if place == frame.count:
                break
            row = SimpleNamespace(**vars(frame.rows[place]), is_in_doubt=doubt_until is not None, lost_buffer=False)
            row.is_first = not place and not any(row.before)
            if not row.deltas:
                last = frame.rows[row.in_break.row + row.in_break.rows - 1]
                later = frame.rows[place + 1:row.in_break.row + row.in_break.rows]
                row.start = rows[-1].end if place else frame.begin
                row.end = max(row.start, last.end - sum(deltas_between(clock, r.before, r.report)["GPU_TIME"]
                                                        for r in later))
                row.lost_buffer, has_lost_buffer = has_lost_buffer, False
            rows.append(row)
    return rows


def context_of(stream, event):
    context = word(stream, "CONTEXT_ID", event.snapshot, None) if event.packet.has_report else None
    return context and context & stream.contexts.id_mask


def is_written(stream, fields, event):
    if event.packet.has_report:
        return word(stream, "REPORT_ID", event.snapshot) == 1000 + 2 * (event.number - 1) % 2**30 + event.step
    return all(stored_value(field, event.snapshot) != 2**64 - 1 for field in fields)


def follow_reports(stream, rows, begin, end):
    """What rules 1 and 2 make of a query: its sums, and the values that depend on rows. None if it has no result."""
    fields, is_own_only, longest = counters_in(stream.layout), begin.packet.rule == 2, stream.longest_interval

    def precedes(time, report, event):
        if time != event.ticks:
            return time < event.ticks
        deltas = deltas_between(fields, report, event.snapshot)
        return all(deltas[field.name] < 2**(field.bits - 1) for field in fields)

    def place_of(event):
        for place, row in enumerate(rows):
            if not precedes(row.end, row.report, event):
                is_inside = row.is_first or precedes(row.start, row.before, event)
                return place if is_inside and row.end - event.ticks <= longest else None

    def counts(row):
        return not is_own_only or apply_report(stream, row.before, UNKNOWN) == context_of(stream, begin)

    def spoils(gap):
        has_jumped = (gap.end - gap.start - deltas_between(fields, gap.before, gap.report)["GPU_TIME"])
        return counts(gap) or has_jumped % 2**fields[0].bits

    places = place_of(begin), place_of(end)
    if None in places or places[0] > places[1] or is_own_only and context_of(stream, begin) != context_of(stream, end):
        return None
    touched = rows[places[0]:places[1] + 1]
    first, between, last = touched[0], touched[1:-1], touched[-1]
    if any(row.lost_buffer or is_own_only and row.is_in_doubt and not row.deltas and not row.is_first
           for row in touched):
        return None
    if first is last:
        intervals, is_sound = [(begin.snapshot, end.snapshot)], end.ticks - begin.ticks <= longest
    else:
        intervals = [(begin.snapshot, first.report), *((row.before, row.report) for row in between if counts(row)),
                     (last.before, end.snapshot)]
        is_sound = (last.deltas and all(a.end == b.start for a, b in zip(touched, touched[1:])) and
                    not any(spoils(row) for row in between if not row.deltas) and len(begin.contexts) == 1)
    is_bridged = (first.is_bridged or last.is_bridged or is_own_only and first.is_first and first.is_in_doubt or
                  any(row.is_bridged and (counts(row) or row.is_in_doubt) for row in between))
    facts = {"INTERVALS": len(intervals), "DISJOINT": int(not all(map(counts, between))), "BRIDGED": int(is_bridged)}
    if is_own_only:
        facts.update(BEGIN_ID=word(stream, "REPORT_ID", first.report), END_ID=word(stream, "REPORT_ID", last.report))
    return (add_up([deltas_between(fields, *interval) for interval in intervals]), facts) if is_sound else None


def measure_query(stream, rows, begin, end):
    """`begin` or `end` is None if it is missing. `facts` is what equations know beside the sums."""
    packet = (begin or end).packet
    registers = {r.name: SimpleNamespace(name=r.name, low=r.offset, high=r.offset + 4, high_bytes=4 * (r.bits > 32),
                                         bits=r.bits) for r in packet.registers}
    rpstat = registers.pop("RPSTAT", None)
    fields = list({**{field.name: field for field in counters_in(stream.layout)}, **registers}.values())
    query = SimpleNamespace(number=(begin or end).number, start=begin.ticks if begin else end.ticks - end.length,
                            end=end and end.ticks, has_report=packet.has_report, sums=None, facts={})
    if not all(event and not event.failure and is_written(stream, fields, event) for event in (begin, end)):
        return query
    length = end.ticks - begin.ticks
    if packet.rule:
        found = follow_reports(stream, rows, begin, end)
    else:
        found = length <= stream.longest_interval and ({}, {"INTERVALS": 1, "DISJOINT": 0, "BRIDGED": 0})
    if length < 0 or not found:
        return query
    query.sums = {**deltas_between(fields, begin.snapshot, end.snapshot), "GPU_TIME": length, **found[0]}
    query.facts = {**found[1], "BEGIN_TIME": stored_value(fields[0], begin.snapshot) % 2**fields[0].bits}
    if context_of(stream, begin) is not None:
        query.facts["CONTEXT"] = context_of(stream, begin)
    if rpstat:
        query.facts.update(BEGIN_RPSTAT=stored_value(rpstat, begin.snapshot) & WORD,
                           END_RPSTAT=stored_value(rpstat, end.snapshot) & WORD)
    return query
