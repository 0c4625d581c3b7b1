"""Writes and reads IGT's files, and works out by hand what their reports mean. It shares nothing with oatrace."""
import random
import struct

TIMER, SWITCH, MMIO, VALID = 1 << 19, 1 << 22, 1 << 25, 1 << 16
SAMPLE, REPORT_LOST, BUFFER_LOST, VERSION, DEVICE, TOPOLOGY, CORRELATION = range(1, 8)
HZ = 19_200_000
PERIOD = 16384


class TigerLake:
    pci_id, format, is_xe, cores, eus = 0x9A49, 10, False, 6, 16
    widths = {"GPU_TIME": 32, "GPU_CLOCK": 32, **{f"A{n}": 40 if n < 32 else 32 for n in range(36)},
              **{f"{bank}{n}": 32 for bank in "BC" for n in range(8)}}

    @staticmethod
    def pack(reason, context, values):
        wide = [values[f"A{n}"] for n in range(36)]
        words = [reason, values["GPU_TIME"], context, values["GPU_CLOCK"], *wide]
        rest = [values[f"{bank}{n}"] for bank in "BC" for n in range(8)]
        return (struct.pack("<40I", *(word % 2**32 for word in words)) + bytes(v >> 32 & 255 for v in wide[:32]) +
                struct.pack("<16I", *(word % 2**32 for word in rest)))


class Battlemage:
    pci_id, format, is_xe, cores, eus = 0xE20B, 11, True, 20, 8
    widths = {"GPU_TIME": 56, "GPU_CLOCK": 64, **{f"PEC{n}": 64 for n in range(64)}}

    @staticmethod
    def pack(reason, context, values):
        words = [reason, values["GPU_TIME"], context, values["GPU_CLOCK"], *(values[f"PEC{n}"] for n in range(64))]
        return struct.pack("<68Q32x", *(word % 2**64 for word in words))


def record(kind, body=b"", is_xe=False):
    return struct.pack("<IHH", kind if is_xe or kind < VERSION else 65536 + kind - VERSION, 0, 8 + len(body)) + body


def preamble(gpu, set_name="RenderBasic", guid="", hz=HZ, **changes):
    pci_id, number = changes.get("pci_id", gpu.pci_id), changes.get("format", gpu.format)
    device = struct.pack("<Q7I256s40s4x", hz, pci_id, 9, 300_000_000, 1_300_000_000, 0, 0, number, set_name.encode(),
                         guid.encode())
    core_bytes, eu_bytes = (gpu.cores + 7) // 8, gpu.eus // 8
    topology = struct.pack("<8H", 0, 1, gpu.cores, gpu.eus, 1, core_bytes, 1 + core_bytes, eu_bytes) + b"\1"
    topology += (2**gpu.cores - 1).to_bytes(core_bytes, "little") + b"\xff" * (gpu.cores * eu_bytes)
    return (record(VERSION, struct.pack("<II", 1, 0), gpu.is_xe) + record(DEVICE, device, gpu.is_xe) +
            record(TOPOLOGY, topology + bytes(-len(topology) % 8), gpu.is_xe))


def records(data):
    """Each record's kind and body."""
    at = 0
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        yield kind - 65536 + VERSION if kind >= 65536 else kind, data[at + 8:at + size]
        at += size


def stream_of(data):
    """The reports and loss records."""
    return [(kind, body) for kind, body in records(data) if kind < VERSION]


class Capture:
    """A file under construction, with the true intervals beside it: (start, end, context, deltas), in ticks from 0."""

    def __init__(self, gpu=TigerLake, first_tick=1_000_000, seed=1, **header):
        self.gpu, self.first_tick, self.random = gpu, first_tick, random.Random(seed)
        self.values = {name: self.random.getrandbits(bits) for name, bits in gpu.widths.items()}
        self.values["GPU_TIME"] = first_tick
        self.parts, self.intervals = [preamble(gpu, **header)], []
        self.now, self.context, self.latest = 0, None, b""
        self.correlate()

    def add(self, kind, body=b""):
        self.parts.append(record(kind, body, self.gpu.is_xe))

    def correlate(self, late_ns=0):
        engine_ticks = self.values["GPU_TIME"] % 2**(64 if self.gpu.is_xe else 36)
        self.add(CORRELATION, struct.pack("<QQ", 5 * 10**12 + self.now * 10**9 // HZ + late_ns, engine_ticks))

    def run(self, ticks):
        """Lets the counters run without a report."""
        deltas = {
            name: self.random.randrange(ticks * 60 + 1) * (index % 3 > 0)
            for index, name in enumerate(self.values)}
        deltas.update(GPU_TIME=ticks, GPU_CLOCK=ticks * 60)
        self.values = {name: value + deltas[name] for name, value in self.values.items()}
        self.now += ticks
        return deltas

    def report(self, ticks=PERIOD, context="same", reason=None, counts=True, field=None):
        """Ends an interval with a report, after which `context` runs."""
        start, deltas = self.now, self.run(ticks if self.latest else 0)
        if self.latest and counts:
            self.intervals.append((start, self.now, self.context, deltas))
        if context != "same":
            self.context, reason = context, SWITCH if reason is None else reason
        reason = TIMER if reason is None else reason
        has_id = isinstance(self.context, int) and (not self.gpu.is_xe or reason & SWITCH)
        self.latest = self.gpu.pack(reason | (VALID if has_id else 0), field or (self.context if has_id else 0x55),
                                    self.values)
        self.add(SAMPLE, self.latest)

    def reports(self, count, ticks=PERIOD):
        for _ in range(count):
            self.report(ticks)

    def lose_buffer(self, ticks, context="same"):
        self.run(ticks)
        self.add(BUFFER_LOST)
        self.report(0, context, counts=False)

    def write(self, path):
        self.run(100)
        self.correlate()
        path.write_bytes(b"".join(self.parts))
        return path.name

    def sums(self, start=0, end=2**70, context="any"):
        """The counters between two ticks, with a cut interval split by flooring its cumulative share."""
        total = dict.fromkeys(self.gpu.widths, 0)
        for begin, finish, owner, deltas in self.intervals:
            if context not in ("any", owner) or finish < start or begin >= end or (finish == start > begin):
                continue
            for name, delta in deltas.items():
                length, low, high = finish - begin, max(start, begin) - begin, min(end, finish) - begin
                total[name] += delta * high // length - delta * low // length if length else delta
        return total


def ticks_of(ns):
    return -(-ns * HZ // 10**9)


def ns_of(ticks):
    return ticks * 10**9 // HZ


def context_name(context):
    return hex(context) if isinstance(context, int) else context or "none"


def counters_of(row):
    """A CSV row's raw counters as numbers."""
    return {name: int(value) for name, value in row.items() if name[0].isupper()}


def busy_capture(gpu=TigerLake, reports=3000, seed=1, **options):
    """Three contexts and idle time in turn, with switches between timer reports and some on the same tick."""
    capture = Capture(gpu, seed=seed, **options)
    capture.report(context=0x80)
    while len(capture.intervals) < reports:
        capture.reports(capture.random.randrange(1, 60))
        part = capture.random.choice([0, capture.random.randrange(PERIOD)])
        capture.report(part, capture.random.choice([c for c in (0x80, 0x100, 0x180, None) if c != capture.context]))
        capture.report(PERIOD - part)
    return capture
