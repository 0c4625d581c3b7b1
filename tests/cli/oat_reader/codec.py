"""The column codec, in which a frame's reports are stored."""
import itertools
import struct

WORD = 2**32 - 1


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
