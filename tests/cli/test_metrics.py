"""oatrace metrics: finding definitions, listing, searching and planning, all without a GPU."""
import itertools
import random
import xml.etree.ElementTree as ElementTree

import harness

PLATFORM = ("--platform", "tglgt2")


def counter(symbol, equation="A 0 READ", **attributes):
    attributes = {"symbol_name": symbol, "equation": equation, "data_type": "uint64", **attributes}
    return ElementTree.tostring(ElementTree.Element("counter", attributes), encoding="unicode") + "\n"


def metric_set(symbol, *children, extra='chipset="TGLGT2"'):
    return f'<set symbol_name="{symbol}" {extra}>\n{"".join(children)}</set>\n'


def document(*sets):
    return f'<metrics>\n{"".join(sets)}</metrics>\n'


class Case(harness.Case):
    def write(self, name, text, encoding="utf-8"):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding=encoding)
        self.env.setdefault("OATRACE_METRICS", str(self.dir / "xml"))
        return path

    def sets(self, *arguments):
        return {row["set"]: row for row in self.table("metrics", *PLATFORM, *arguments)}

    def plan(self, counters, platform="tglgt2"):
        rows = self.table("metrics", "--platform", platform, "--plan", counters)
        return [(row["set"], row["counters"]) for row in rows]


class Lookup(Case):
    def test_without_xml_there_is_basic_and_a_word_on_getting_more(self):
        result = self.oatrace("metrics", *PLATFORM)
        self.assertIn("Basic", result.stdout)
        self.assertIn("oatrace-fetch-metrics", result.stderr)
        self.env["OATRACE_METRICS"] = "no-such-folder"
        self.assertRegex(self.refused("metrics", *PLATFORM, "RenderBasic"),
                         "'no-such-folder' cannot be read.*oatrace-fetch-metrics.*OATRACE_METRICS")

    def test_files_are_merged_and_the_first_path_wins(self):
        places = ["z", "a", "home/oatrace/metrics", "one/oatrace/metrics", "two/oatrace/metrics"]
        for index, place in enumerate(places):
            self.write(f"{place}/deep/er/oa-tglgt2.xml",
                       document(*(metric_set(f"S{n}", extra=f'name="{place}"') for n in range(index + 1))))
        self.env.update(OATRACE_METRICS="z::missing:a", XDG_DATA_HOME=str(self.dir / "home"),
                        XDG_DATA_DIRS=f"{self.dir}/one:{self.dir}/two")
        self.assertEqual([row["name"] for row in self.sets().values()][:-1], places)

    def test_the_data_folder_defaults_to_one_below_home(self):
        self.write(".local/share/oatrace/metrics/oa-tglgt2.xml", document(metric_set("Mine")))
        self.env.update(HOME=str(self.dir), XDG_DATA_HOME="")
        self.assertIn("Mine", self.sets())

    def test_a_file_belongs_to_a_platform_by_its_name_or_its_chipset(self):
        self.write("xml/oa-tglgt2-mine.xml", document(metric_set("ByName", extra="")))
        self.write("xml/OA-TGL.XML", document(metric_set("ByAlias", extra="")))
        self.write("xml/any.xml", document(metric_set("Other", extra='chipset="ICL"'), metric_set("ByChipset")))
        self.write("xml/wide.xml", document(metric_set("Utf16")), encoding="utf-16")
        self.write("xml/marked.xml", document(metric_set("Bom")).replace("\n", "\r\n"), encoding="utf-8-sig")
        self.assertEqual(set(self.sets()), {"ByName", "ByAlias", "ByChipset", "Utf16", "Bom", "Basic"})

    def test_other_files_and_link_loops_are_passed_over(self):
        self.write("xml/oa-tglgt2.xml", document(metric_set("Mine")))
        self.write("xml/oa-tglgt1.xml", "broken")
        self.write("xml/page.xml", "<html><metrics></html>")
        self.write("xml/empty.xml", "")
        self.write("xml/cut.xml", "<metrics>" + metric_set("Other", extra='chipset="ICL"'))
        for name in "loop", "again":
            (self.dir / "xml" / name).symlink_to(".")
        (self.dir / "xml/dangling.xml").symlink_to("nowhere")
        self.assertEqual(list(self.sets()), ["Mine", "Basic"])

    def test_mesas_arrow_lake_files_serve_meteor_lake(self):
        self.write("xml/oa-arlgt2.xml", document(metric_set("Arrow", extra='chipset="ARLGT2"')))
        for platform in "mtlgt3", "arlgt2":
            self.assertIn("Arrow", self.oatrace("metrics", "--platform", platform).stdout)

    def test_a_set_in_a_format_that_the_platform_lacks_is_refused_by_name(self):
        self.write("xml/oa-tglgt2.xml", document(metric_set("Video", extra='oa_format="128B_MPEC8_NOA16"')))
        self.assertEqual(list(self.sets()), ["Basic"])
        self.assertRegex(self.refused("metrics", *PLATFORM, "Video"), "oa-tglgt2.xml: set Video .*oa_format")


class BadXml(Case):
    def refusal(self, text):
        self.write("xml/oa-tglgt2.xml", text)
        message = self.refused("metrics", *PLATFORM)
        self.assertEqual(message.count("\n"), 1)
        return message

    def test_a_bad_counter_is_named_with_its_file_line_and_set(self):
        for bad, cause in [
            (counter("Bad", "A 0 READ UADD"), "UADD needs two operands"),
            (counter("Bad", "1 2"), "leaves 2 values"),
            (counter("Bad", "1 2 PLUS"), "'PLUS'"),
            (counter("Bad", "$EuCoreTotalCount"), "did you mean EuCoresTotalCount"),
            (counter("Bad", "$Frist"), "did you mean First"),
            (counter("Bad", "$Bad 1 UADD"), "depends on itself"),
            (counter("Bad", "A 36 READ"), "no counter A36"),
            (counter("Bad", ""), "no equation"),
            (counter("Bad", data_type="text"), "data_type"),
            (counter("Bad", max_equation="$Nothing"), "$Nothing"),
            (counter("Bad", availability="$First"), "$First is not a variable"),
            (counter("Bad", description="x" * 70000), "longer than 65536"),
        ]:
            with self.subTest(cause):
                message = self.refusal(document(metric_set("Mine", counter("First"), bad, counter("Last"))))
                self.assertRegex(message, r"xml/oa-tglgt2\.xml:4: set Mine: .*counter Bad")
                self.assertIn(cause, message)

    def test_a_bad_file_is_named_with_its_line_and_cause(self):
        block = '<register_config type="{}" {}><register address="{}" value="0"/></register_config>'.format
        for text, cause in [
            ("", ":1: malformed XML"),
            ("<metrics>\n<set symbol_name='S'>\n<counter", ":3: set S: malformed XML"),
            ("<html/>", "<html>"),
            ('<!DOCTYPE m [<!ENTITY a "aa">]><metrics/>', "entity"),
            ("<metrics>" + "<a>" * 17, "nest more than 16"),
            (document("<set/>"), "no symbol_name"),
            (document(metric_set("S" * 256)), "longer than 255"),
            (document(metric_set("S", extra='hw_config_guid="../x"')), "not a GUID"),
            (document(metric_set("S", counter("C"), counter("C"))), ":4: set S: counter C is defined twice"),
            (document(metric_set("S", counter("X", "$Y"), counter("Y", "$X"))), "depends on itself"),
            (document(metric_set("S", *(counter(f"C{n}") for n in range(4097)))), "more than 4096 counters"),
            (document(*(metric_set(f"S{n}") for n in range(4097))), "more than 4096 sets"),
            (document(metric_set("S", block("MUX", "", "0"))), "NOA, OA or FLEX"),
            (document(metric_set("S", block("OA", "", "0x100000000"))), "not a 32-bit number"),
            (document(metric_set("S", block("OA", "", "d900"))), "not a 32-bit number"),
            (document(metric_set("S", block("NOA", 'availability="$SliceMsk"', "0"))), "did you mean SliceMask"),
        ]:
            with self.subTest(cause):
                self.assertRegex(self.refusal(text), r"oa-tglgt2\.xml.*" + cause)

    def test_a_huge_file_is_refused_unread(self):
        with self.write("xml/oa-tglgt2.xml", "<metrics>").open("a") as file:
            file.truncate(65 << 20)
        self.assertIn("larger than 64 MiB", self.refused("metrics", *PLATFORM))


class Listing(Case):
    def setUp(self):
        super().setUp()
        self.write("xml/oa-tglgt2.xml", document(
            metric_set("Mine", counter("Hits", "A 1 READ 4 UMUL", name="Cache hits", description="Found, \"quickly\"",
                                       units="events", max_equation="$EuCoresTotalCount"),
                       counter("Fused", availability="$DualSubsliceMask 32 AND", description="red\x9b31m")),
            metric_set("Ext1", counter("Rare", description="Seldom FOUND"))))

    def test_platforms_are_listed(self):
        rows = {row["platform"]: row for row in self.table("metrics", "--platforms")}
        self.assertEqual(len(rows), 29)
        self.assertEqual((rows["bmg"]["version"], rows["bmg"]["drivers"]), ("20.01", "xe"))

    def test_extended_sets_are_hidden_but_usable(self):
        self.assertEqual(list(self.sets()), ["Mine", "Basic"])
        self.assertEqual(list(self.sets("--all")), ["Mine", "Ext1", "Basic"])
        self.assertIn("Rare", self.oatrace("metrics", *PLATFORM, "ext1").stdout)
        self.assertEqual(self.plan("Rare"), [("Ext1", "Rare")])

    def test_a_sets_counters_come_with_their_definitions_and_none_counts_as_fused_off(self):
        hits, fused = self.json("metrics", *PLATFORM, "mine")["rows"]
        self.assertEqual([hits[key] for key in ("counter", "description", "unit", "equation", "maximum")],
                         ["Hits", 'Found, "quickly"', "events", "A 1 READ 4 UMUL", "$EuCoresTotalCount"])
        self.assertEqual((fused["maximum"], fused["unavailable"]), (None, None))

    def test_a_counter_is_described_however_it_is_named(self):
        for arguments in ("Mine", "hits"), ("-c", "HITS"), ("hits",), ("--search", "hits"):
            text = self.oatrace("metrics", *PLATFORM, *arguments).stdout
            self.assertRegex(text, r"(?s)quickly.*unit +events.*equation +A 1 READ 4 UMUL.*maximum +\$EuCores")

    def test_control_characters_do_not_reach_the_terminal(self):
        for arguments in ("Mine",), ("Mine", "Fused"):
            self.assertNotIn("\x9b", self.oatrace("metrics", *PLATFORM, *arguments).stdout)

    def test_search_reads_names_and_descriptions_in_any_case(self):
        def found(text, platform="tglgt2"):
            return [row["counter"] for row in self.table("metrics", "--platform", platform, "--search", text)]

        self.assertEqual(found("found"), ["Hits", "Rare"])
        self.assertEqual(found("CACHE H"), ["Hits"])
        self.assertEqual(found("no such thing"), [])
        self.assertEqual(found("euactive", "bmg"), ["XVE_ACTIVE"])

    def test_unknown_names_suggest_the_nearest(self):
        self.assertIn("did you mean tglgt2", self.refused("metrics", "--platform", "tglgt22"))
        self.assertIn("did you mean Mine", self.refused("metrics", *PLATFORM, "Mime"))
        self.assertIn("did you mean Hits", self.refused("metrics", *PLATFORM, "Mine", "Hit"))
        self.assertIn("did you mean EuActive", self.refused("metrics", "--platform", "bmg", "--plan", "EuActiv"))

    def test_without_a_gpu_the_platforms_are_listed_and_all_are_searched(self):
        result = self.oatrace("metrics")
        if "no GPU" not in result.stderr:
            self.skipTest("this machine has an Intel GPU")
        self.assertIn("--platform", result.stderr)
        self.assertIn("Battlemage", result.stdout)
        self.assertEqual(len({row["platform"] for row in self.table("metrics", "--search", "GpuTime")}), 29)
        self.assertIn("--platform", self.refused("metrics", "--plan", "GpuBusy"))


class Planning(Case):
    def test_the_plan_is_shorter_than_taking_the_largest_set_first(self):
        sets = {"Large": "abde", "Top": "abc", "Bottom": "def"}
        self.write("xml/oa-tglgt2.xml", document(*(metric_set(name, *map(counter, sets[name])) for name in sets)))
        self.assertEqual(self.plan("a, B,c,d,e,f,A"), [("Top", "a,B,c"), ("Bottom", "d,e,f")])

    def test_role_names_and_raw_names_are_accepted(self):
        self.assertEqual(self.plan("GpuBusy,pec7,EuStall", "bmg"), [("Basic", "GpuBusy,pec7,EuStall")])
        self.assertEqual(self.plan("XVE_ACTIVE,A7"), [("Basic", "XVE_ACTIVE,A7")])

    def test_an_empty_list_is_refused(self):
        self.assertIn("no counter", self.refused("metrics", *PLATFORM, "--plan", " ,"))

    @harness.needs_reference
    def test_intels_sets_come_first_and_query_counters_are_refused(self):
        self.use_xml()
        self.assertEqual(self.plan("GpuBusy,EuActive"), [("RenderBasic", "GpuBusy,EuActive")])
        self.assertEqual(self.plan("GpuTime,MEDIA_READ_REQUEST", "bmg")[0][0][:5], "Media")
        self.assertIn("only a query", self.refused("metrics", "--platform", "sklgt2", "--plan", "GTRequestQueueFull"))

    @harness.needs_reference
    def test_the_gen9_names_work_on_every_platform(self):
        self.use_xml()
        for platform in (row["platform"] for row in self.table("metrics", "--platforms")):
            names = "GpuTime,AvgGpuCoreFrequency,GpuBusy,EuActive,EuStall,GtiReadThroughput,GtiWriteThroughput"
            self.assertEqual([supplied for _, supplied in self.plan(names, platform)], [names], platform)

    @harness.needs_reference
    def test_no_shorter_plan_exists_for_intels_counters(self):
        self.use_xml()
        root = ElementTree.parse(harness.METRICS / "i915/oa-icl.xml").getroot()
        sets = {each.get("symbol_name"): {c.get("symbol_name") for c in each.iter("counter")} for each in root}
        sets["Basic"] = {row["counter"] for row in self.table("metrics", "--platform", "icl", "Basic")}
        shared = sorted(name for name in set().union(*sets.values()) if sum(name in s for s in sets.values()) > 1)
        for seed in range(10):
            wanted = set(random.Random(seed).sample(shared, 8))
            plan = self.plan(",".join(sorted(wanted)), "icl")
            self.assertTrue(all(set(names.split(",")) <= sets[name] for name, names in plan))
            self.assertEqual({name for _, names in plan for name in names.split(",")}, wanted)
            for fewer in itertools.combinations(sets.values(), len(plan) - 1):
                self.assertFalse(wanted <= set().union(*fewer))


if __name__ == "__main__":
    harness.main()
