"""Writes recordings byte by byte, as no honest writer would. It shares nothing with oatrace."""
import ctypes
import ctypes.util
import random
import struct

METADATA, REPORTS, CORRELATIONS, MARKERS, PROCESSES, NOTES, INDEX, QUERIES, STALLS, ATTACHMENTS = range(1, 11)
RECORDING, HZ, ORIGIN = 0x1234, 1_000_000, 1 << 40

ZSTD = ctypes.CDLL(ctypes.util.find_library("zstd"))
ZSTD.ZSTD_createCCtx.restype = ctypes.c_void_p
ZSTD.ZSTD_compress2.restype = ctypes.c_size_t
COMPRESSOR = ctypes.c_void_p(ZSTD.ZSTD_createCCtx())
ZSTD.ZSTD_CCtx_setParameter(COMPRESSOR, 201, 1)  # ZSTD_c_checksumFlag


def compress(plain):
    room = len(plain) + len(plain) // 128 + 256
    out = ctypes.create_string_buffer(room)
    size = ZSTD.ZSTD_compress2(COMPRESSOR, out, ctypes.c_size_t(room), plain, ctypes.c_size_t(len(plain)))
    return out[:size]


def varint(value):
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out) + bytes([value])


def packed(values):
    return b"".join(map(varint, values))


def field(number, value):
    """A list is a repeated field."""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(fields):
    return b"".join(field(number, value) for number, value in fields.items())


def packet(number, body):
    return field(1, field(number, message(body) if isinstance(body, dict) else body))


def counter(symbol, equation="GPU_TIME 0 READ", availability=""):
    return message({1: symbol, 7: equation, 9: availability})


def stream(counters=(), variables=0, raw=6, pass_index=0, unit="render", wanted="", hz=HZ, spare=0):
    """Its reports are 32-bit words: `raw` counters, the first of them the time, then the report id and the context.
    Any `spare` words follow."""
    names = ["GPU_TIME", *(f"A{n}" for n in range(raw - 1)), "REPORT_ID", "CONTEXT_ID"]
    names += [f"SPARE{n}" for n in range(spare)]
    layout = {2: 4 * len(names), 3: raw, 4: [message({1: name, 2: 4 * at, 5: 32}) for at, name in enumerate(names)]}
    return message({2: pass_index, 3: unit, 7: hz, 8: hz, 9: 1, 10: 1 << 30, 11: message(layout),
                    12: message({1: 1, 4: 2**32 - 1}), 13: message({1: "Set", 5: list(counters)}),
                    14: [message({1: f"V{n}", 2: 1}) for n in range(variables)], 15: wanted})


class Recording:
    def __init__(self, *streams, devices=1, cores=0):
        self.frames, self.entries, self.totals = [], [], {}
        self.add(METADATA, packet(2, {5: [message({4: 1, 12: cores})] * devices, 6: list(streams or [stream()])}))

    @staticmethod
    def label(sequence, kind, series, begin, length, count):
        elapsed, covered = (begin - ORIGIN, length) if kind == REPORTS else (0, 0)
        return b"\x09" + struct.pack("<Q", RECORDING) + message(
            {2: sequence, 3: kind, 4: series, 5: begin, 6: length, 7: elapsed, 8: count, 10: covered})

    def frame(self, kind, body, series=0, begin=0, length=0, count=1, padding=None):
        """Unless told otherwise, it is padded just enough for its size and count."""
        label = self.label(len(self.frames), kind, series, begin, length, count)
        if padding is None:
            padding = len(body) // 60 + (count // 32 if kind in (REPORTS, STALLS) else count)
        noise = random.Random(padding).randbytes(padding)
        return compress(packet(1, label + field(15, noise)) + body)

    def repeat(self, times):
        """Adds the latest frame's body again, so many times."""
        for _ in range(times):
            self.add(*self.latest)
        return self

    def add(self, kind, body, series=0, begin=0, length=0, count=1, padding=None):
        self.latest = kind, body, series, begin, length, count, padding
        self.frames.append(self.frame(*self.latest))
        self.entries.append((len(self.frames[-1]), kind, series, begin, length))
        first, last, before = self.totals.get((kind, series), (begin, 0, 0))
        self.totals[kind, series] = min(first, begin), max(last, begin + length), before + count
        return self

    def reports(self, first, count, series=0, raw=6, switches=False):
        """A tick apart, with A0 advancing by 3, and with a new context at each if it switches."""
        def report(n):
            return struct.pack("<II", n, 3 * n) + bytes(4 * raw - 8) + struct.pack("<II", 1, n * switches)
        body = {1: report(first), 2: first * switches, 5: b"".join(report(first + n + 1) for n in range(count))}
        return self.add(REPORTS, packet(3, body), series, ORIGIN + first, count, count)

    def stalls(self, first, count, series=0, each=1):
        """One read, with `each` records at each of `count` addresses."""
        planes = [bytes([first >> 8 * n & 255]) + bytes([not n]) * (count - 1) for n in range(3)]
        order, records = struct.pack(f"<{count}H", *range(count)) * each, count * each
        layout = message({1: "xe2", 2: 29, 3: packed(range(29, 109, 8))})
        body = {2: series, 5: layout, 6: packed([0]), 7: packed([records]), 8: packed([0]), 10: count, 11: planes,
                12: [bytes([each - 1]) * count], 13: [order[0::2], order[1::2]],
                14: message({1: 29, 3: b"\1" * records})}
        return self.add(STALLS, packet(10, body), series, begin=10**9, count=records)

    def queries(self, numbers, step):
        """Begins (0) or ends (1) of queries, each in the slot below its number, with snapshots of 64 zeros."""
        count = len(numbers)
        body = {2: 64, 4: message({1: "GPU_TIME", 4: 32}), 5: bytes([step]) * count,
                6: varint(2 * numbers[0]) + b"\2" * (count - 1), 7: packed(n - 1 for n in numbers),
                8: varint(2 * ORIGIN) + bytes(count - 1), 9: bytes(count), 10: bytes(count), 11: bytes(64 * count)}
        return self.add(QUERIES, packet(9, body), begin=ORIGIN, count=count * step)

    def correlate(self, series=0):
        return self.add(CORRELATIONS, packet(4, {1: 10**9, 5: ORIGIN}), series, 10**9)

    def index(self, entries, totals=()):
        columns = {number + 1: packed(column) for number, column in enumerate(zip(*entries))}
        return self.frame(INDEX, packet(8, {**columns, 6: list(totals)}))

    def unfinished(self):
        return b"".join(self.frames)

    def finished(self, entries_per_frame=1 << 16):
        totals = [self.label(0, *key, first, last - first, count) for key, (first, last, count) in self.totals.items()]
        starts = range(0, len(self.entries), entries_per_frame)
        index = [self.index(self.entries[at:at + entries_per_frame], totals * (at == starts[-1])) for at in starts]
        body = self.unfinished()
        return body + b"".join(index) + struct.pack("<IIQQ8s", 0x184D2A50, 24, len(body), RECORDING, b"oatrace")
