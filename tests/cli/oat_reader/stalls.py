"""A frame's EU-stall records."""
import itertools

from .frames import unzstd

REASONS = "tdr other control pipestall send dist_acc sbid sync inst_fetch active".split()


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
