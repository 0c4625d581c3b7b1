"""Finds the intact frames of a file, and checks its index against them."""
import ctypes
import itertools
import struct
from types import SimpleNamespace

from .protobuf import decode

METADATA, REPORTS, CORRELATIONS, MARKERS, PROCESSES, NOTES, INDEX, QUERIES, STALLS, ATTACHMENTS = range(1, 11)

ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_findFrameCompressedSize.restype = ZSTD.ZSTD_decompress.restype = ctypes.c_ssize_t
ZSTD.ZSTD_getFrameContentSize.restype = ctypes.c_int64


class Invalid(Exception):
    pass


def require(condition, promise):
    if not condition:
        raise Invalid(promise)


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
