"""Our CSV, as DuckDB reads it with no options."""
import json
import unittest

import harness
from exports import MS, ExportCase, capture_with_gap, tool

TYPES = {"integer": "BIGINT", "real": "DOUBLE", "text": "VARCHAR", "context": "VARCHAR", "flags": "VARCHAR"}


@unittest.skipUnless(tool("duckdb"), "duckdb is neither in OATRACE_TOOLS nor on PATH")
class DuckDB(ExportCase):
    def sql(self, query):
        return json.loads(self.run_program(tool("duckdb"), "-init", "/dev/null", "-json", "-c", query).stdout)

    def write_csv(self, *arguments):
        """Checks that DuckDB finds the types that our JSON declares."""
        (self.dir / "out.csv").write_text(self.oatrace("report", *arguments, "--format", "csv").stdout)
        found = self.sql("select * from (describe from 'out.csv')")
        self.assertEqual({row["column_name"]: row["column_type"] for row in found},
                         {column["name"]: TYPES[column["type"]]
                          for column in self.json("report", *arguments)["columns"]})

    def test_samples_have_their_types_their_sums_and_nulls_in_a_gap(self):
        capture = capture_with_gap()
        self.write_csv(capture.write(self.dir / "run.igt"), "--by", "sample", "-c", "all,raw")
        found, = self.sql("select sum(A1)::bigint as A1, sum(C7)::bigint as C7, count(*) - count(GpuBusy) as unknown, "
                          "count(*) filter (flags = 'gap') as gaps from 'out.csv'")
        self.assertEqual(found, {"A1": capture.sums()["A1"], "C7": capture.sums()["C7"], "unknown": 1, "gaps": 1})

    def test_percentages_that_are_whole_numbers_are_still_doubles(self):
        self.record("-g bmg --scenario idle", "-t 50ms")
        self.write_csv("oatrace.oat", "--by", "interval=10ms")
        self.assertEqual(self.sql("select distinct GPU_BUSY from 'out.csv'"), [{"GPU_BUSY": 0.0}])

    def test_marker_names_with_commas_and_quotes_come_back(self):
        names = ["a,b", 'say "hi"', "</script>", "x;y", "é"]
        ranges = [(name, i * 9 * MS, (i + 1) * 9 * MS) for i, name in enumerate(names)]
        self.write_csv(self.fixture(capture_with_gap(), ranges), "--by", "marker")
        self.assertEqual([row["marker"] for row in self.sql("select marker from 'out.csv' order by start_ns")], names)


if __name__ == "__main__":
    harness.main()
