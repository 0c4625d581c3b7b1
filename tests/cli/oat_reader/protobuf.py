"""Decodes messages by the text of the schema."""
import functools
import itertools
import re
from pathlib import Path
from types import SimpleNamespace


@functools.cache
def schema():
    """For each message, its fields by number: (label, type, name)."""
    files = [path.read_text() for path in (Path(__file__).resolve().parents[3] / "format/proto").glob("*.proto")]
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
