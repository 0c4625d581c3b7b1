"""The conformance recordings of fixtures/: a reader written from the specification, oatrace and the truth agree."""
import functools
import hashlib
import json
import re
from xml.sax.saxutils import quoteattr

import harness
import igt_files
import oat_reader as oat

FOLDER = harness.SOURCE / "fixtures"
SCHEMA = harness.SOURCE / "format/proto/oatrace.proto"
FIXTURES = sorted(FOLDER.glob("*.oat"))
BUFFER_LOST = 2
LOST = "(lost markers)"
OPTIONAL_RESULTS = {"ranges", "query_counters", "stall_losses", "losses"}
read = functools.cache(oat.Recording)


@functools.cache
def expected(path):
    return json.loads(path.with_suffix(".json").read_text())


def known(path):
    return {**expected(path)["reader"], **expected(path)["truth"]}


def nonzero(counts):
    return counts and {name: count for name, count in counts.items() if count}


def digest(parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()


def total(recording, number):
    return oat.add_up(list(recording.contexts(number).values()))


def query_counts(query):
    """The simulator has no true time for pipeline statistics, whose clock is the engine's."""
    counts = nonzero(query.sums)
    return counts and {name: count for name, count in counts.items() if query.has_report or name != "GPU_TIME"}


def query_counters(stream, query):
    return oat.counter_values(stream, {**query.sums, **query.facts}, QueryMode=1)


def results(recording):
    """What the reader finds, in the shape of the files of expected results."""
    streams = range(len(recording.streams))
    periodic = [number for number in streams if recording.rows(number)]
    records = [record for frame in recording.select(oat.STALLS) for record in frame.records]
    found = {
        "reports": [len(recording.rows(n)) for n in periodic],
        "reports_sha256": [digest(row.report for row in recording.rows(n)) for n in periodic],
        "contexts": [{name: nonzero(sums) for name, sums in recording.contexts(n).items()} for n in periodic],
        "counters": [oat.counter_values(recording.streams[n], total(recording, n)) for n in periodic],
        "markers": [recording.markers(n) for n in periodic if recording.markers(n)],
        "ranges": [recording.ranges(n) for n in periodic if recording.ranges(n)],
        "query_counters": {str(query.number): nonzero(query_counters(recording.streams[n], query))
                           for n in streams for query in recording.queries(n) if query.sums},
        "stall_losses": recording.stall_losses(),
        "losses": recording.losses(),
        "queries": {str(query.number): query_counts(query) for n in streams for query in recording.queries(n)},
        "stalls": {hex(address): nonzero(counts) for address, counts in recording.stall_totals().items()},
        "records_sha256": records and digest(records),
        "shaders": [[shader.name, shader.address, len(shader.instructions)] for shader in recording.shaders()],
    }
    return {name: value for name, value in found.items() if value}


def fields_in(name, message):
    """Each field that a message or one inside it has, as "Message.field" and a value."""
    for label, kind, field in oat.schema()[name].values():
        values = getattr(message, "pass_" if field == "pass" else field)
        for value in values if label == "repeated" else [values] * (field in message.has):
            yield f"{name}.{field}", value
            if kind in oat.schema():
                yield from fields_in(kind, value)


@functools.cache
def stored_values():
    """For each field of the schema, the values that it has in the fixtures."""
    values = {f"{name}.{field}": [] for name, fields in oat.schema().items() for _, _, field in fields.values()}
    for frame in (frame for path in FIXTURES for frame in read(path).frames):
        for field, value in fields_in("Trace", frame.trace):
            values[field].append(value)
    return values


def for_each(kind=oat.METADATA):
    """Runs a test for each fixture that has frames of a kind, with its path and what the reader made of it."""
    def decorate(body):
        @functools.wraps(body)
        def test(self):
            for path in FIXTURES:
                if read(path).select(kind):
                    with self.subTest(path.name):
                        body(self, path, read(path))
        return test
    return decorate


def for_each_stream(kind):
    """The same for each stream that has such frames, with its number too."""
    def decorate(body):
        @for_each(kind)
        @functools.wraps(body)
        def test(self, path, recording):
            for number in sorted({frame.series for frame in recording.select(kind)}):
                body(self, path, recording, number)
        return test
    return decorate


class Files(harness.Case):
    def test_no_fixture_has_changed(self):
        listed = dict(reversed(line.split()) for line in (FOLDER / "SHA256SUMS").read_text().splitlines())
        files = [path for path in FOLDER.iterdir() if path.name not in ("README.md", "SHA256SUMS", ".gitattributes")]
        self.assertEqual({path.name: digest([path.read_bytes()]) for path in files}, listed)

    def test_each_is_described(self):
        rows = re.findall(r"^\| `(\S+\.oat)` \|", (FOLDER / "README.md").read_text(), re.M)
        self.assertEqual(sorted(rows), [path.name for path in FIXTURES])

    def test_every_field_of_the_schema_has_a_value_in_one(self):
        declared = re.findall(r"^ +(?:optional|repeated|required) ", SCHEMA.read_text(), re.M)
        self.assertEqual(len(stored_values()), len(declared))
        self.assertEqual([field for field, values in stored_values().items() if not any(values)], [])

    def test_every_number_with_a_meaning_occurs_and_so_does_one_without(self):
        kinds = map(int, re.findall(r"^    [A-Z]+ = (\d+);", SCHEMA.read_text(), re.M))
        for field, wanted in {"Label.kind": [*kinds, 40], "Device.driver": [1, 2], "Field.high_bytes": [1, 4],
                              "Reports.context": [oat.NONE, oat.UNKNOWN], "Reports.statuses": [0, 1, 2, 3, 4, 5],
                              "Marker.kind": [0, 1, 2, 9], "Queries.steps": [0, 1, 2],
                              "Queries.failures": [*range(13), 99], "Stalls.read_statuses": [0, 1, 2, 3, 4, 8]}.items():
            self.assertEqual(set(wanted) - set(stored_values()[field]), set(), field)

    def test_together_they_hold_every_packet_layout_and_encoding(self):
        recordings = [read(path) for path in FIXTURES]
        frames = [frame for recording in recordings for frame in recording.frames]
        packets = [packet for frame in frames for packet in frame.packets]
        self.assertTrue(any(isinstance(name, int) for packet in packets for name in packet.has))
        self.assertEqual({r.streams[frame.series].layout.name for r in recordings for frame in r.select(oat.REPORTS)},
                         {"A45_B8_C8", "A32u40_A4u32_B8_C8", "OAR_A32u40_A4u32_B8_C8", "A24u40_A14u32_B8_C8",
                          "MPEC8u32_B8_C8", "MPEC8u64_B8_C8", "PEC64u64", "MadeUp"})
        self.assertEqual({p.stalls.layout.name for p in packets if p.stalls}, {"pvc", "xe2", "xe3p", "made-up"})
        self.assertEqual({(p.queries.rule, p.queries.has_report) for p in packets if p.queries},
                         {(0, False), (0, True), (1, True), (2, True)})
        modes = {mode for p in packets if p.reports and p.reports.control for mode in p.reports.codec.modes}
        self.assertLessEqual({(0, 0), (1, 0), (1, 31), (2, 0), (2, 10), (2, 31)}, modes)
        self.assertTrue(any(len(recording.select(oat.INDEX)) > 1 for recording in recordings))
        self.assertEqual({bool(f.begin) for f in frames if f.kind == oat.REPORTS and not f.count}, {False, True})
        rows = [row for frame in frames if frame.kind == oat.REPORTS for row in frame.rows]
        self.assertTrue(any(row.is_bridged for row in rows))
        self.assertEqual({bool(row.deltas) for row in rows if row.is_duplicate}, {False, True})
        self.assertTrue(any(max(row.deltas.values()) > oat.WORD for row in rows if row.deltas))


class Reader(harness.Case):
    maxDiff = 2000

    @for_each()
    def test_it_finds_the_expected_results(self, path, recording):
        self.assertEqual({name: found for name, found in results(recording).items()
                          if name in known(path) or name not in OPTIONAL_RESULTS}, known(path))
        self.assertEqual(recording.is_whole, expected(path)["status"] == 0)

    def test_it_refuses_a_later_version(self):
        with self.assertRaisesRegex(oat.Invalid, "later version"):
            oat.Recording(FOLDER / "version-2.refused")

    def test_it_reads_back_what_convert_imports_today(self):
        for gpu in igt_files.TigerLake, igt_files.Battlemage:
            capture = igt_files.busy_capture(gpu, reports=100)
            capture.lose_buffer(igt_files.HZ, 0x200)
            capture.reports(20)
            self.oatrace("convert", capture.write(self.dir / "in.record"), "-o", "out.oat")
            recording = oat.Recording(self.dir / "out.oat")
            self.assertTrue(recording.is_whole)
            records = igt_files.stream_of(b"".join(capture.parts))
            self.assertEqual(recording.items(0), [report or BUFFER_LOST for _, report in records])
            self.assertEqual(total(recording, 0), capture.sums())

    def test_it_finds_the_same_in_what_convert_copies_today(self):
        for name in ("tgl-desktop", "mtl-passes", "skl-queries", "xe3p-stalls", "icl-damaged", "future", "corners",
                     "corners-shuffled", "query-corners", "stall-corners"):
            with self.subTest(name):
                path = FOLDER / f"{name}.oat"
                self.oatrace("convert", path, "-o", "copy.oat", status=expected(path)["status"])
                copy = oat.Recording(self.dir / "copy.oat")
                self.assertTrue(copy.is_whole)
                self.assertEqual(results(copy), results(read(path)))


class Oatrace(harness.Case):
    maxDiff = 2000

    def view(self, path, number, by, counters="raw"):
        return self.table("report", path, "--stream", number + 1, "--by", by, "-c", counters,
                          status=expected(path)["status"])

    def assert_counters(self, row, values):
        self.assertEqual({name for name in row if name[0].isupper()}, set(values))
        for name, value in values.items():
            if isinstance(value, float):
                self.assertAlmostEqual(float(row[name]), value, delta=max(1e-6, abs(value) * 1e-12), msg=name)
            else:
                self.assertEqual(row[name], "" if value is None else str(value), name)

    @for_each()
    def test_verify_gives_the_expected_status(self, path, recording):
        self.oatrace("verify", path, status=expected(path)["status"])

    def test_a_later_version_is_refused(self):
        for command in "verify", "info", "report":
            self.assertIn("version 2", self.refused(command, FOLDER / "version-2.refused"))

    def test_convert_keeps_frames_of_an_unknown_kind(self):
        self.oatrace("convert", FOLDER / "future.oat", "-o", "copy.oat")
        before, after = ([(f.series, f.begin, f.length, f.count, f.packets) for f in oat.Recording(path).select(40)]
                         for path in (FOLDER / "future.oat", self.dir / "copy.oat"))
        self.assertEqual(len(before), 1)
        self.assertEqual(after, before)

    @for_each_stream(oat.REPORTS)
    def test_contexts_have_the_expected_sums(self, path, recording, number):
        shown = {row["context"]: nonzero(igt_files.counters_of(row)) for row in self.view(path, number, "context")}
        self.assertEqual(shown, known(path)["contexts"][number])

    @for_each_stream(oat.REPORTS)
    def test_equations_give_the_readers_counters(self, path, recording, number):
        row, = self.view(path, number, "total", "all")
        self.assert_counters(row, known(path)["counters"][number])

    def test_every_operator_means_what_the_reader_takes_it_to(self):
        operands = ["A 1 READ A 2 READ", "A 2 READ A 1 READ", "7 7", "5 0", "7 2 FDIV 3", "0x10 1 2 FSUB", "true false"]
        equations = [f"{pair} {name}" for name in {**oat.INTEGER, **oat.REAL} for pair in operands
                     if "READ" not in pair or name not in ("<<", ">>")]
        equations += ["A 1 READ A 2 READ UMUL GPU_CLOCK 0 READ UMUL GPU_TIME 0 READ UDIV B 0 READ UDIV",
                      "$Cuint641 $Cfloat4 FADD $EuCoresTotalCount FMUL", "PERFCNT1 READ_REG"]
        counters = "".join(f'<counter symbol_name="C{kind}{number}" data_type="{kind}" equation={quoteattr(equation)}/>'
                           for number, equation in enumerate(equations) for kind in ("uint64", "float"))
        (self.dir / "oa-tglgt2.xml").write_text(
            f'<metrics><set symbol_name="Mine" chipset="TGLGT2">{counters}<register_config type="OA">'
            '<register address="0xD920" value="0"/></register_config></set></metrics>')
        capture = igt_files.busy_capture(reports=20, set_name="Mine")
        self.oatrace("convert", capture.write(self.dir / "in.record"), "-o", "out.oat", env={"OATRACE_METRICS": "."})
        values = oat.counter_values(oat.Recording(self.dir / "out.oat").streams[0], capture.sums())
        self.assertEqual(len(values), 2 * len(equations))
        self.assert_counters(self.table("report", "out.oat", "-c", "all")[0], values)

    @for_each_stream(oat.REPORTS)
    def test_samples_are_the_readers_rows(self, path, recording, number):
        clock = recording.clock(number)
        samples = [(oat.context_name(row.context), clock(row.start), clock(row.end), row.is_bridged, row.deltas)
                   for row in recording.rows(number) if row.deltas and not row.is_duplicate]
        shown = [(row["context"], int(row["start_ns"]), int(row["end_ns"]), "bridged" in row["flags"],
                  igt_files.counters_of(row)) for row in self.view(path, number, "sample") if row["GPU_TIME"]]
        self.assertEqual(len(shown), len(samples))
        for row, sample in zip(shown, samples):
            self.assertEqual(row, sample)

    @for_each_stream(oat.REPORTS)
    def test_spans_are_the_readers_unbroken_runs(self, path, recording, number):
        clock, runs = recording.clock(number), []
        for row in recording.rows(number):
            if row.deltas and not row.is_duplicate:
                if not runs or (runs[-1][-1].context, runs[-1][-1].end) != (row.context, row.start):
                    runs.append([])
                runs[-1].append(row)
        self.assertEqual([(row["context"], int(row["start_ns"]), int(row["end_ns"]), igt_files.counters_of(row))
                          for row in self.view(path, number, "span")],
                         [(oat.context_name(run[0].context), clock(run[0].start), clock(run[-1].end),
                           oat.add_up([row.deltas for row in run])) for run in runs])

    @for_each(oat.MARKERS)
    def test_markers_are_at_the_readers_times(self, path, recording):
        for number, markers in enumerate(known(path)["markers"]):
            rows, shown = self.view(path, number, "marker", "GPU_TIME"), []
            clock = recording.clock(number)
            lost = [[clock(recording.correlate(number, time, "cpu_ns", "ticks")) for time in times]
                    for kind, _, *times in known(path).get("losses", []) if kind == oat.MARKERS]
            self.assertEqual([[int(row["start_ns"]), int(row["end_ns"])] for row in rows if row["marker"] == LOST],
                             lost)
            rows = [row for row in rows if row["marker"] != LOST]
            for row in rows:
                edges = {"begin": "start_ns", "end": "end_ns"} if row["GPU_TIME"] else {"point": "start_ns"}
                shown += [[int(row[column]), kind, row["marker"]] for kind, column in edges.items()]
            self.assertEqual(sorted(shown), markers)
            self.assertEqual(sorted([int(row["start_ns"]), int(row["end_ns"]), row["marker"]]
                                    for row in rows if row["GPU_TIME"]), sorted(recording.ranges(number)))

    @for_each_stream(oat.QUERIES)
    def test_queries_have_the_readers_times_flags_and_counters(self, path, recording, number):
        clock, stream = recording.clock(number), recording.streams[number]
        tables = [self.view(path, number, "query", counters) for counters in ("raw", "all")]
        self.assertEqual([(int(row["start_ns"]), int(row["end_ns"])) for row in tables[0] if not row["query"]],
                         [(clock(begin), clock(end)) for kind, series, begin, end in known(path).get("losses", [])
                          if (kind, series) == (oat.QUERIES, number)])
        numbered = ([row for row in rows if row["query"]] for rows in tables)
        for query, raw, row in zip(recording.queries(number), *numbered, strict=True):
            self.assertEqual(int(row["query"]), query.number)
            for column, ticks in ("start_ns", query.start), ("end_ns", query.end):
                if row[column] or query.sums:  # some failures leave a snapshot without a time
                    self.assertEqual(int(row[column]), clock(ticks), query.number)
            self.assertEqual([flag in row["flags"] for flag in ("gap", "disjoint", "bridged")],
                             [not query.sums, query.facts.get("DISJOINT", 0), query.facts.get("BRIDGED", 0)], row)
            if query.sums:
                sums = igt_files.counters_of(raw)
                self.assertEqual(sums, {name: query.sums[name] for name in sums})
                self.assert_counters(row, query_counters(stream, query))

    @for_each(oat.STALLS)
    def test_stalls_have_the_true_counts(self, path, recording):
        shown = {hex(int(row["offset"], 16)): nonzero({name: int(row[f"{name}_count"] or 0) for name in oat.REASONS})
                 for row in self.table("stalls", path, "--by", "ip", status=expected(path)["status"])}
        self.assertEqual(shown, expected(path)["truth"]["stalls"])

    @for_each(oat.ATTACHMENTS)
    def test_instructions_are_the_readers(self, path, recording):
        reach = 8 << recording.select(oat.STALLS)[0].stalls.layout.address_bits
        instructions = {shader.address % reach + instruction.offset: (shader.name, instruction.text)
                        for shader in recording.shaders() for instruction in shader.instructions}
        shown = {int(row["offset"], 16): (row["shader"], row["instruction"])
                 for row in self.table("stalls", path, "--by", "instruction", status=expected(path)["status"])
                 if row["instruction"]}
        self.assertTrue(shown)
        self.assertEqual(shown, {address: instructions[address] for address in shown})

    @for_each()
    def test_one_and_two_threads_print_the_same_bytes(self, path, recording):
        views = {oat.REPORTS: ["total", "context", "span", "sample"], oat.MARKERS: ["marker", "name"],
                 oat.PROCESSES: ["process"], oat.QUERIES: ["query"]}
        commands = [["report", "--by", by, "-c", "all", "--format", "csv"]
                    for kind in views if recording.streams and recording.select(kind) for by in views[kind]]
        if recording.select(oat.REPORTS):
            (self.dir / "ranges.csv").write_text("name,start_ms,end_ms\nfirst,1,9\nsecond,5,700\n")
            interval = "1min" if path.stem == "two-gpus" else "7ms"
            commands += [["report"], ["report", "--ranges", "ranges.csv"], ["report", "--by", f"interval={interval}"]]
        if recording.select(oat.STALLS):
            commands += [["stalls", "--by", by] for by in ("ip", "instruction", "shader", "reason")]
        for command in commands:
            one, two = (self.oatrace(*command, path, "-j", threads, status=expected(path)["status"], text=False).stdout
                        for threads in (1, 2))
            self.assertTrue(one, command)
            self.assertEqual(one, two, command)


if __name__ == "__main__":
    harness.main()
