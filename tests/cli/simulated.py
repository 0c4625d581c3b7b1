"""A small client of the two kernel interfaces, for tests of the simulator. It shares nothing with the recorder."""
import ctypes
import errno
import functools
import json
import os
import select
import struct
import sys
import time
from pathlib import Path

import harness

LIBC = ctypes.CDLL(None, use_errno=True)
UUID = "01234567-89ab-cdef-0123-456789abcdef"
ENABLE, DISABLE, CONFIG, STATUS, INFO = range(0x6900, 0x6905)
TIMER, SWITCH, VALID = 1 << 19, 1 << 22, 1 << 16
FLEX = [(0xe458, 0x5004), (0xe558, 0x3008)]
PEC = [(0x13000, 0x605), (0x13008, 0x606), (0x13010, 0x604), (0x13018, 0x3e00), (0x13300, 0x5a00)]
BUFFERS = []


@harness.needs_recorder
class Case(harness.Case):
    def call(self, options, function, *arguments, **more):
        """Runs a function of the test file under `oatrace simulate OPTIONS`, and returns its result."""
        script = Path(sys.argv[0]).resolve()
        code = (f"import json, sys; sys.path[0] = {str(script.parent)!r}; import {script.stem} as tests; "
                f"print(json.dumps(tests.{function.__qualname__}(*json.loads(sys.argv[1]))))")
        result = self.oatrace("simulate", *options.split(), "--", sys.executable, "-BS", "-c", code,
                              json.dumps(arguments), **more)
        return json.loads(result.stdout)

    def totals(self):
        return json.loads((self.dir / "totals.json").read_text())


def inside(*variants):
    """Runs a test's body under `oatrace simulate`, once for each string of options."""
    def decorate(body):
        @functools.wraps(body)
        def test(self=None):
            if self is None:
                return body(Case())
            for options in variants:
                with self.subTest(options):
                    self.call(options, body)
        return test
    return decorate


def buffer(data):
    BUFFERS.append(ctypes.create_string_buffer(data))
    return BUFFERS[-1]


def address(data):
    return ctypes.addressof(buffer(data) if isinstance(data, (bytes, int)) else data)


def failure():
    return errno.errorcode.get(ctypes.get_errno(), f"E{ctypes.get_errno()}")


def ioctl(fd, number, argument=0):
    """The result, or the name of the error."""
    value = argument if isinstance(argument, int) else address(argument)
    result = LIBC.ioctl(fd, ctypes.c_ulong(number), ctypes.c_ulong(value))
    return result if result >= 0 else failure()


def read(fd, size=1 << 20):
    try:
        return os.read(fd, size)
    except OSError as error:
        return errno.errorcode[error.errno]


def pairs(code, items):
    return address(b"".join(struct.pack(code, *item) for item in items))


def merged(defaults, changes):
    return [(key, value) for key, value in {**defaults, **(changes or {})}.items() if value is not None]


class Gpu:
    def __init__(self, fd):
        self.fd = fd
        self.config = None

    def stream(self, changes=None):
        """Opens a stream of the usual format at exponent 12. A change to None leaves a property out."""
        self.config = self.config or self.add_config(flex=self.registers)
        return self.open(changes)

    def collect(self, fd, seconds):
        """Reads for a while, and gives the reports as bytes and everything else by name."""
        items, end = [], time.monotonic() + seconds
        while True:
            last = time.monotonic() >= end
            select.select([fd], [], [], 0.05)
            while (data := read(fd)) != "EAGAIN":
                items += self.split(fd, data)
            if last:
                return items


class I915(Gpu):
    registers = FLEX

    def __init__(self, fd):
        super().__init__(fd)
        self.format = 12 if self.parameter(46) == "EINVAL" else 10

    def parameter(self, number):
        value = buffer(4)
        result = ioctl(self.fd, 0xc0106446, struct.pack("iQ", number, address(value)))
        return result or struct.unpack("i", value.raw)[0]

    def query(self, number, flags=0, data=b""):
        item = buffer(struct.pack("QiIQ", number, 0, flags, 0))
        request = struct.pack("IIQ", 1, 0, address(item))
        result = ioctl(self.fd, 0xc0106479, request) or struct.unpack_from("i", item, 8)[0]
        if isinstance(result, int) and result > 0:
            reply = buffer(data.ljust(result, b"\0"))
            struct.pack_into("Q", item, 16, address(reply))
            ioctl(self.fd, 0xc0106479, request)
            result = struct.unpack_from("i", item, 8)[0]
        return result if isinstance(result, str) else errno.errorcode[-result] if result < 0 else reply.raw[:result]

    def add_config(self, mux=(), boolean=(), flex=(), uuid=UUID):
        lists = mux, boolean, flex
        return ioctl(self.fd, 0x40486477, struct.pack("36s3I3Q", uuid.encode(), *map(len, lists),
                                                      *(pairs("II", items) for items in lists)))

    def remove_config(self, config):
        return ioctl(self.fd, 0x40086478, struct.pack("Q", config))

    def open(self, changes=None, flags=3):
        items = merged({2: 1, 3: self.config, 4: self.format, 5: 12}, changes)
        return ioctl(self.fd, 0x40106476, struct.pack("IIQ", flags, len(items), pairs("QQ", items)))

    def timestamp(self):
        request = buffer(struct.pack("QQ", 0x2359, 0))
        return ioctl(self.fd, 0xc0106471, request) or struct.unpack_from("Q", request, 8)[0]

    def split(self, fd, data):
        if isinstance(data, str):
            return [data]
        items, at = [], 0
        while at < len(data):
            kind, _, size = struct.unpack_from("IHH", data, at)
            items.append({1: data[at + 8:at + size], 2: "report-lost", 3: "buffer-lost"}[kind])
            at += size
        return items


def chain(items):
    link = 0
    for number, value in reversed(items):
        link = address(struct.pack("QIIIIQ16x", link, 0, 0, number, 0, value))
    return link


class Xe(Gpu):
    def __init__(self, fd):
        super().__init__(fd)
        xe2 = struct.unpack_from("H", self.query(3), 40)[0] >= 20
        self.format, self.size, self.registers = (0x10105, 576, PEC) if xe2 else (0x500, 256, FLEX)

    def query(self, number, data=b"", extra=0):
        request = buffer(struct.pack("QIIQ16x", 0, number, 0, 0))
        result = ioctl(self.fd, 0xc0286440, request)
        size = struct.unpack_from("I", request, 12)[0] + extra
        reply = buffer(data.ljust(size, b"\0"))
        struct.pack_into("<IQ", request, 12, size, address(reply))
        return result or ioctl(self.fd, 0xc0286440, request) or reply.raw[:size]

    def observe(self, operation, argument):
        return ioctl(self.fd, 0x4020644b, struct.pack("4Q", 0, 0, operation, argument))

    def add_config(self, mux=(), boolean=(), flex=(), uuid=UUID):
        items = [*mux, *boolean, *flex]
        return self.observe(1, address(struct.pack("Q36sIQ", 0, uuid.encode(), len(items), pairs("II", items))))

    def remove_config(self, config):
        return self.observe(2, address(struct.pack("Q", config)))

    def open(self, changes=None):
        fd = self.observe(0, chain(merged({2: 1, 3: self.config, 4: self.format, 5: 12}, changes)))
        if isinstance(fd, int):
            os.set_blocking(fd, False)
        return fd

    def timestamp(self):
        reply = self.query(6, struct.pack("4Hi", 1, 0, 0, 0, time.CLOCK_MONOTONIC))
        return reply if isinstance(reply, str) else struct.unpack_from("Q", reply, 16)[0]

    def units(self):
        """Each OA unit's type, capabilities, frequency and engine classes."""
        reply, at, units = self.query(8), 16, []
        for _ in range(struct.unpack_from("I", reply, 8)[0]):
            kind, capabilities, hz, count = struct.unpack_from("<12xIQQ32xQ", reply, at)
            units.append((kind, capabilities, hz, [reply[at + 72 + 8 * i] for i in range(count)]))
            at += 72 + 8 * count
        return units

    def split(self, fd, data):
        if data == "EIO":
            status = buffer(40)
            ioctl(fd, STATUS, status)
            names = "report-lost", "buffer-lost", "counter-overflow"
            return [name for bit, name in enumerate(names) if status.raw[8] >> bit & 1]
        return [data] if isinstance(data, str) else [data[i:i + self.size] for i in range(0, len(data), self.size)]


def gpu(node="/dev/dri/renderD128"):
    fd, name = os.open(node, os.O_RDWR), buffer(16)
    ioctl(fd, 0xc0406400, struct.pack("3iQQ32x", 0, 0, 0, 15, address(name)))
    return {b"i915": I915, b"xe": Xe}[name.value](fd)


def header(report):
    """A report's id, timestamp and context."""
    return struct.unpack_from("3I" if len(report) == 256 else "3Q", report)


def counters(report, layout):
    """Each counter's value and width."""
    words = struct.unpack(f"{len(report) // 4}I", report)
    wide = struct.unpack(f"{len(report) // 8}Q", report)
    if layout == "pec":
        return {"GPU_TIME": (wide[1], 56), "GPU_CLOCK": (wide[3], 64),
                **{f"PEC{i}": (wide[4 + i], 64) for i in range(64)}}
    banks = {f"{'BC'[i // 8]}{i % 8}": (words[i - 16], 32) for i in range(16)}
    if layout == "media":
        return {"GPU_TIME": (wide[1], 56), "GPU_CLOCK": (wide[3], 64), **banks,
                **{f"A{i}": (words[8 + i], 32) for i in range(8)}}
    if layout == "a45":
        return {"GPU_TIME": (words[1], 32), **banks, **{f"A{i}": (words[3 + i], 32) for i in range(45)}}
    long = range(32) if layout == "a32" else [*range(4, 24), *range(28, 32)]
    more = {} if layout == "a32" else {"A36": (words[40], 32), "A37": (words[46], 32)}
    return {"GPU_TIME": (words[1], 32), "GPU_CLOCK": (words[3], 32), **banks, **more,
            **{f"A{i}": (words[4 + i] | report[160 + i] << 32, 40) if i in long else (words[4 + i], 32)
               for i in range(36)}}


def sum_by_context(items, layout, valid_bit=VALID):
    """The totals that the reports imply, keyed as the simulator's own."""
    latched = layout in ("a24", "pec", "media")
    totals, previous, context = {}, None, "unknown"
    for item in items:
        if item == "buffer-lost":
            previous, context = None, "unknown"
        if isinstance(item, str):
            continue
        now = counters(item, layout)
        for name, (value, bits) in now.items() if previous else ():
            row = totals.setdefault(context, {})
            row[name] = row.get(name, 0) + (value - previous[name][0]) % (1 << bits)
        flags, _, number = header(item)
        if not latched or flags & SWITCH:
            context = hex(number) if flags & valid_bit and layout != "a45" else "none"
        previous = now
    return totals


def igt_items(path):
    """The reports and losses of an IGT file."""
    data, at, items = Path(path).read_bytes(), 0, []
    while at < len(data):
        kind, _, size = struct.unpack_from("IHH", data, at)
        items += [{1: data[at + 8:at + size], 2: "report-lost", 3: "buffer-lost"}[kind]] if kind <= 3 else []
        at += size
    return items
