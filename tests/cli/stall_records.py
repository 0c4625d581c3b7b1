"""Raw EU-stall records for the tests: a bit-by-bit decoder that shares nothing with oatrace, and ways to make some."""
import collections

import harness
from recording import RecorderCase

REASONS = "tdr other control pipestall send dist_acc sbid sync inst_fetch active".split()
COLUMNS = ["offset", *(f"{reason}_count" for reason in REASONS), "sum"]

# Each field follows the one before it.
FIELDS = {"pvc": [("ip", 29), *((name, 8) for name in ["active", *REASONS[1:-1]])],
          "xe2": [("ip", 29), *((name, 8) for name in REASONS)],
          "xe3p": [("ip", 61), *((name, 8) for name in REASONS)]}
VERSIONS = {"pvc": 1260, "xe2": 2001, "xe3p": 3500}

Read = collections.namedtuple("Read", "time_ns cpu_ns status records")


def decode(record, layout="xe2"):
    bits = (byte >> bit & 1 for byte in record for bit in range(8))
    return {name: sum(next(bits) << place for place in range(width)) for name, width in FIELDS[layout]}


def encode(address, layout="xe2", **counts):
    value, at = 0, 0
    for name, width in FIELDS[layout]:
        value |= {"ip": address // 8, **counts}.get(name, 0) << at
        at += width
    return value.to_bytes(64, "little")


def expected_csv(raw, layout="xe2"):
    sums = collections.defaultdict(collections.Counter)
    for at in range(0, len(raw), 64):
        fields = decode(raw[at:at + 64], layout)
        sums[fields.pop("ip") * 8].update(fields)
    rows = [[f"0x{address:08x}", *(counts.get(reason, "") for reason in REASONS), sum(counts.values())]
            for address, counts in sorted(sums.items())]
    return "".join(",".join(map(str, row)) + "\n" for row in [COLUMNS, *rows])


class StallCase(RecorderCase):
    def pack(self, raw, per_read=1000, layout="xe2", name="oatrace.oat"):
        """A recording whose reads are a millisecond apart, from 1 ms on."""
        self.run_program(harness.program("stall_pack"), VERSIONS[layout], per_read, name, input=raw, text=False)

    def stalls(self, *arguments, file="oatrace.oat", **options):
        return self.oatrace("stalls", file, *arguments, **options).stdout

    def csv(self, *arguments, **options):
        return self.stalls(*arguments, "--format", "csv", **options)

    def reads(self, file="oatrace.oat"):
        """What the library gives back."""
        lines = self.run_program(harness.program("stall_read"), file, "back.raw").stdout.splitlines()
        with (self.dir / "back.raw").open("rb") as raw:
            return [Read(*numbers[:3], raw.read(64 * numbers[3])) for numbers in
                    ([int(word) for word in line.split()] for line in lines)]

    def raw(self, file="oatrace.oat"):
        return b"".join(read.records for read in self.reads(file))

    def counts(self, *arguments, file="oatrace.oat", **options):
        """The counts that are not zero, by address and reason."""
        rows = self.table("stalls", file, *arguments, **options)
        return +collections.Counter({(int(row["offset"], 16), reason): int(row[f"{reason}_count"] or 0)
                                     for row in rows for reason in REASONS})
