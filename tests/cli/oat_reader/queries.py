"""The result of a query, from its two snapshots and the reports between them."""
from types import SimpleNamespace

from .codec import WORD
from .reports import UNKNOWN, add_up, apply_report, counters_in, deltas_between, stored_value, word


def rows_for_queries(stream, frames):
    """A stream's rows, with times in gaps too, and with whether each follows a lost buffer or is in doubt."""
    clock, rows = stream.layout.fields[:1], []
    read, doubt_until, has_lost_buffer = 0, None, False
    for frame in frames:
        for place in range(frame.count + 1):
            for time in (time for row, time in frame.reads if row == place):
                if doubt_until is not None and time != read > doubt_until:
                    doubt_until = None
                read = time
            for status in (status for row, status in frame.statuses if row == place):
                has_lost_buffer |= bool(status & 2)
                if status & 1:
                    doubt_until = read + 20_000_000 + 2 * (stream.period * 10**9 // stream.oa_hz)
            if place == frame.count:
                break
            row = SimpleNamespace(**vars(frame.rows[place]), is_in_doubt=doubt_until is not None, lost_buffer=False)
            row.is_first = not place and not any(row.before)
            if not row.deltas:
                last = frame.rows[row.in_break.row + row.in_break.rows - 1]
                later = frame.rows[place + 1:row.in_break.row + row.in_break.rows]
                row.start = rows[-1].end if place else frame.begin
                row.end = max(row.start, last.end - sum(deltas_between(clock, r.before, r.report)["GPU_TIME"]
                                                        for r in later))
                row.lost_buffer, has_lost_buffer = has_lost_buffer, False
            rows.append(row)
    return rows


def context_of(stream, event):
    context = word(stream, "CONTEXT_ID", event.snapshot, None) if event.packet.has_report else None
    return context and context & stream.contexts.id_mask


def is_written(stream, fields, event):
    if event.packet.has_report:
        return word(stream, "REPORT_ID", event.snapshot) == 1000 + 2 * (event.number - 1) % 2**30 + event.step
    return all(stored_value(field, event.snapshot) != 2**64 - 1 for field in fields)


def follow_reports(stream, rows, begin, end):
    """What rules 1 and 2 make of a query: its sums, and the values that depend on rows. None if it has no result."""
    fields, is_own_only, longest = counters_in(stream.layout), begin.packet.rule == 2, stream.longest_interval

    def precedes(time, report, event):
        if time != event.ticks:
            return time < event.ticks
        deltas = deltas_between(fields, report, event.snapshot)
        return all(deltas[field.name] < 2**(field.bits - 1) for field in fields)

    def place_of(event):
        for place, row in enumerate(rows):
            if not precedes(row.end, row.report, event):
                is_inside = row.is_first or precedes(row.start, row.before, event)
                return place if is_inside and row.end - event.ticks <= longest else None

    def counts(row):
        return not is_own_only or apply_report(stream, row.before, UNKNOWN) == context_of(stream, begin)

    def spoils(gap):
        has_jumped = (gap.end - gap.start - deltas_between(fields, gap.before, gap.report)["GPU_TIME"])
        return counts(gap) or has_jumped % 2**fields[0].bits

    places = place_of(begin), place_of(end)
    if None in places or places[0] > places[1] or is_own_only and context_of(stream, begin) != context_of(stream, end):
        return None
    touched = rows[places[0]:places[1] + 1]
    first, between, last = touched[0], touched[1:-1], touched[-1]
    if any(row.lost_buffer or is_own_only and row.is_in_doubt and not row.deltas and not row.is_first
           for row in touched):
        return None
    if first is last:
        intervals, is_sound = [(begin.snapshot, end.snapshot)], end.ticks - begin.ticks <= longest
    else:
        intervals = [(begin.snapshot, first.report), *((row.before, row.report) for row in between if counts(row)),
                     (last.before, end.snapshot)]
        is_sound = (last.deltas and all(a.end == b.start for a, b in zip(touched, touched[1:])) and
                    not any(spoils(row) for row in between if not row.deltas) and len(begin.contexts) == 1)
    is_bridged = (first.is_bridged or last.is_bridged or is_own_only and first.is_first and first.is_in_doubt or
                  any(row.is_bridged and (counts(row) or row.is_in_doubt) for row in between))
    facts = {"INTERVALS": len(intervals), "DISJOINT": int(not all(map(counts, between))), "BRIDGED": int(is_bridged)}
    if is_own_only:
        facts.update(BEGIN_ID=word(stream, "REPORT_ID", first.report), END_ID=word(stream, "REPORT_ID", last.report))
    return (add_up([deltas_between(fields, *interval) for interval in intervals]), facts) if is_sound else None


def measure_query(stream, rows, begin, end):
    """`begin` or `end` is None if it is missing. `facts` is what equations know beside the sums."""
    packet = (begin or end).packet
    registers = {r.name: SimpleNamespace(name=r.name, low=r.offset, high=r.offset + 4, high_bytes=4 * (r.bits > 32),
                                         bits=r.bits) for r in packet.registers}
    rpstat = registers.pop("RPSTAT", None)
    fields = list({**{field.name: field for field in counters_in(stream.layout)}, **registers}.values())
    query = SimpleNamespace(number=(begin or end).number, start=begin.ticks if begin else end.ticks - end.length,
                            end=end and end.ticks, has_report=packet.has_report, sums=None, facts={})
    if not all(event and not event.failure and is_written(stream, fields, event) for event in (begin, end)):
        return query
    length = end.ticks - begin.ticks
    if packet.rule:
        found = follow_reports(stream, rows, begin, end)
    else:
        found = length <= stream.longest_interval and ({}, {"INTERVALS": 1, "DISJOINT": 0, "BRIDGED": 0})
    if length < 0 or not found:
        return query
    query.sums = {**deltas_between(fields, begin.snapshot, end.snapshot), "GPU_TIME": length, **found[0]}
    query.facts = {**found[1], "BEGIN_TIME": stored_value(fields[0], begin.snapshot) % 2**fields[0].bits}
    if context_of(stream, begin) is not None:
        query.facts["CONTEXT"] = context_of(stream, begin)
    if rpstat:
        query.facts.update(BEGIN_RPSTAT=stored_value(rpstat, begin.snapshot) & WORD,
                           END_RPSTAT=stored_value(rpstat, end.snapshot) & WORD)
    return query
