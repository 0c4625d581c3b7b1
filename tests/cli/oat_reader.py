"""Reads a recording by docs/format.md and the schema alone. It shares no code with oatrace, and is slow but plain."""
import bisect
import collections
import ctypes
import functools
import itertools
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
    """The intact frames, each as its label with `offset`, `size` and the other `packets`."""
    at = 0
    while (at := data.find(b"\x28\xb5\x2f\xfd", at)) >= 0:
        has_checksum = data[at + 4:at + 5] and data[at + 4] & 4
        size, content = has_checksum and unzstd(data[at:]) or (1, b"")
        packets = decode("Trace", content).packet
        if packets and packets[0].label:
            label = packets[0].label
            records = label.count if label.kind in (REPORTS, STALLS) else 0
            require(len(content) <= 64 * size and len(packets) <= size and records <= 32 * size, "density")
            yield SimpleNamespace(**vars(label), offset=at, size=size, packets=packets[1:])
        at += size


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
    entries = [entry for i in indexes for entry in zip(i.sizes, i.kinds, i.series, i.begins, i.lengths)]
    require(entries == [(f.size, f.kind, f.series, f.begin, f.length) for f in listed], "index entries")
    totals = {(total.kind, total.series): total for total in indexes[-1].totals}
    require(set(totals) == {(frame.kind, frame.series) for frame in listed}, "a total for each series")
    for key, total in totals.items():
        series = [frame for frame in listed if (frame.kind, frame.series) == key]
        require(total.begin == min((frame.begin for frame in series if frame.begin), default=0), "total begin")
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
    if reports.raw or not count:
        return [reports.raw[row * layout.size:(row + 1) * layout.size] for row in range(count)]
    values, result = [stored_value(field, reports.previous) for field in layout.fields], []
    for deltas in Codec(reports).rows(count, layout.fields):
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


def apply_report(stream, report, context):
    """The context that is in force after a report."""
    words = {f.name: stored_value(f, report) & WORD for f in stream.layout.fields[stream.layout.counter_count:]}
    rule, flags, named = stream.contexts, words.get("REPORT_ID", 0), words.get("CONTEXT_ID", 0)
    if rule.latch and not flags & rule.latch:
        return context
    if flags & rule.marker:
        return UNKNOWN if rule.latch else context
    if not flags & rule.valid or named == WORD or 0 != rule.idle_id == named & rule.id_mask:
        return NONE
    return named & rule.id_mask


def context_name(context):
    return {NONE: "none", UNKNOWN: "unknown"}.get(context, hex(context))


def read_rows(stream, frame):
    """A frame's rows, checked against its label and sums. `deltas` is None in a gap, and `end` too inside one."""
    reports = next(packet.reports for packet in frame.packets if packet.reports)
    breaks = {row: item for item in reports.breaks for row in range(item.row, item.row + item.rows)}
    time, context, before, rows = frame.begin, reports.context, reports.previous, []
    for number, report in enumerate(unpack_reports(stream.layout, reports, frame.count)):
        item = breaks.get(number)
        row = SimpleNamespace(before=before, report=report, start=time, end=None, context=context, deltas=None,
                              is_bridged=False, is_duplicate=False)
        if item and "resume" in item.has:
            context = UNKNOWN
            if number == item.row + item.rows - 1:
                row.end = time = frame.begin + item.resume
        else:
            row.deltas = deltas_between(counters_in(stream.layout), before, report)
            row.end = time = time + row.deltas["GPU_TIME"]
            row.is_bridged, row.is_duplicate = bool(item), report == before
        before, context = report, apply_report(stream, report, context)
        rows.append(row)
    counted = [row for row in rows if row.deltas]
    require(time == frame.begin + frame.length, "length")
    require(frame.covered == sum(row.end - row.start for row in counted), "covered")
    require(frame.duplicates == sum(row.is_duplicate for row in rows), "duplicates")
    for name, mask in ("reports_lost", 1), ("buffers_lost", 2), ("other_statuses", ~3):
        require(getattr(frame, name) == sum(bool(status & mask) for status in reports.statuses), name)
    require(not reports.sums or reports.sums == list(add_up([row.deltas for row in counted]).values()), "sums")
    frame.statuses = list(zip((row & WORD for row in itertools.accumulate(reports.status_rows)), reports.statuses))
    frame.reads = list(zip((row & WORD for row in itertools.accumulate(reports.read_rows)),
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
    return max(int(value), 0)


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
            else:
                value = INTEGER[token](integer(a), integer(b)) if token in INTEGER else REAL[token](float(a), float(b))
        elif token[0] == "$":
            value = lookup(token[1:])
        else:
            value = int(token, 0) if token[0].isdigit() else {"true": 1, "false": 0}.get(token, token)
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
        return (float if counters[name].is_float else integer)(evaluate(counters[name].equation, sums, lookup))

    def attempt(equation):
        try:
            return evaluate(equation, sums, lookup)
        except KeyError:
            return None
    return {name: attempt(f"${name}") for name in counters if attempt(counters[name].availability or "1") != 0}


class Recording:
    def __init__(self, path):
        data = Path(path).read_bytes()
        found = list(scan(data))
        first = next(frame for frame in found if frame.kind == METADATA)
        require(first.oldest_reader <= 1, "a later version")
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
        origins = {n: min(f.begin - f.elapsed for f in self.select(REPORTS, n) + self.select(QUERIES, n) if f.begin)
                   for n, peer in enumerate(self.streams) if peer.pass_ == stream.pass_}
        starts = {n: self.correlate(n, ticks, "ticks", "cpu_ns") for n, ticks in origins.items()}
        first = min(starts.values())
        zero = origins[number] if starts[number] == first else self.correlate(number, first, "cpu_ns", "ticks")
        return lambda ticks: (ticks - zero) * 10**9 // stream.oa_hz

    def markers(self, number):
        """The markers of a stream's pass, as [nanoseconds, kind, name]."""
        clock = self.clock(number)
        return [[clock(self.correlate(number, marker.cpu_ns, "cpu_ns", "ticks")),
                 {1: "begin", 2: "end"}.get(marker.kind, "point"), marker.name]
                for marker in self.packets(MARKERS, "marker", self.streams[number].pass_)]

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
            for step, query, ticks, failure, snapshot in zip(
                    queries.steps, itertools.accumulate(queries.numbers), itertools.accumulate(queries.ticks),
                    queries.failures, snapshots, strict=True):
                yield SimpleNamespace(packet=queries, step=step, number=query, ticks=ticks % 2**64, failure=failure,
                                      snapshot=snapshot)

    def queries(self, number):
        """A stream's queries in the order of their ends. `sums` is None in one that has no result."""
        begins = {}
        for event in self.events(number):
            if event.step == 0:
                begins[event.number] = event
            elif event.step == 1:
                yield measure_query(self.streams[number], self.rows(number), begins[event.number], event)

    def stall_totals(self):
        """The counts at each address."""
        totals = collections.defaultdict(collections.Counter)
        for frame in self.select(STALLS):
            layout = frame.stalls.layout
            for record in (int.from_bytes(record, "little") for record in frame.records):
                counts = {reason: record >> bit & 255 for reason, bit in zip(REASONS, layout.count_bits) if bit}
                totals[record % 2**layout.address_bits * 8].update(counts)
        return {address: dict(counts) for address, counts in sorted(totals.items())}

    def shaders(self):
        shaders = []
        for shader in (item.shader for item in self.packets(ATTACHMENTS, "attachment") if item.shader):
            if shader.continues:
                shaders[-1].instructions = shaders[-1].instructions + shader.instructions
            else:
                shaders.append(SimpleNamespace(**vars(shader)))
        return shaders


def measure_query(stream, rows, begin, end):
    packet = begin.packet
    fields = counters_in(stream.layout) if packet.has_report else []
    registers = [SimpleNamespace(name=r.name, low=r.offset, high=r.offset + 4, high_bytes=4 * (r.bits > 32),
                                 bits=r.bits) for r in packet.registers if r.name != "RPSTAT"]
    query = SimpleNamespace(number=begin.number, start=begin.ticks, end=end.ticks, has_report=packet.has_report,
                            sums=None, is_disjoint=False)
    gaps = [row for row in rows if not row.deltas and row.end and any(row.before)] if packet.rule else []
    if begin.failure or end.failure or any(gap.start < end.ticks and gap.end > begin.ticks for gap in gaps):
        return query

    def is_before(row, event):
        if row.end != event.ticks:
            return row.end < event.ticks
        deltas = deltas_between(fields, row.report, event.snapshot)
        return all(deltas[field.name] <= 2**(field.bits - 1) for field in fields)
    between = [row for row in rows if packet.rule and row.end and not is_before(row, begin) and is_before(row, end)]
    chain = [begin.snapshot, *(row.report for row in between), end.snapshot]
    steps = [deltas_between(fields, before, after) for before, after in zip(chain, chain[1:])]
    sums = {**add_up(steps), "GPU_TIME": end.ticks - begin.ticks}
    if packet.rule == 2:
        own = stored_value(next(f for f in stream.layout.fields if f.name == "CONTEXT_ID"), begin.snapshot)
        counted = [step for place, step in enumerate(steps) if place in (0, len(steps) - 1) or
                   apply_report(stream, chain[place], NONE) == own & stream.contexts.id_mask]
        sums, query.is_disjoint = add_up(counted), len(counted) < len(steps)
    query.sums = {**sums, **deltas_between(registers, begin.snapshot, end.snapshot)}
    return query
