"""A frame's reports, and the rows between them with their times and contexts."""
import itertools
import operator
from types import SimpleNamespace

from .codec import WORD, Codec
from .frames import require

NONE, UNKNOWN = 2**32, 2**32 + 1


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
