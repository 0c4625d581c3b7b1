"""oatrace diff. DIFF_TRIALS=100 runs the simulated trials in full, which takes 1000 recordings."""
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import harness
import steady
from steady import Steady

TRIALS = int(os.environ.get("DIFF_TRIALS", 4))


class Diff(steady.Case):
    def rows(self, *arguments, **options):
        return {row["counter"]: row for row in self.json("diff", *arguments, **options)["rows"]}

    def group(self, prefix, stalls):
        return [self.steady(f"{prefix}{number}.record", 0.1, EuStall=stall, EuActive=2 * stall)
                for number, stall in enumerate(stalls)]

    def test_a_single_pair_gets_its_change_and_no_claim(self):
        pair = self.steady("a", EuStall=20, VsThreads=0.5), self.steady("b", EuStall=25, VsThreads=0.25)
        rows = self.rows(*pair)
        self.assertEqual([rows["EuStall"][key] for key in ("base", "new", "change", "change_percent")], [20, 25, 5, 25])
        self.assertEqual([rows["VsThreads"][key] for key in ("basis", "base", "change_percent")], ["value", 480e6, -50])
        self.assertEqual({(row["margin"], row["p_value"], row["significant"]) for row in rows.values()}, {(None,) * 3})
        text = self.oatrace("diff", *pair)
        self.assertRegex(text.stdout, r"EuStall +20% +25% +\+25%\n")
        self.assertNotIn("significan", text.stdout)
        self.assertEqual(text.stderr, "")

    def test_groups_get_welchs_interval(self):
        # Each side has a variance of 1 and 3 runs, so there are 4 degrees of freedom.
        files = *self.group("a", [19, 20, 21]), "--vs", *self.group("b", [22, 23, 24])
        for confidence, t, significant in ((99, 4.604095, "no"), (95, 2.776445, "yes")):
            row = self.rows(*files, "--confidence", confidence)["EuStall"]
            self.assertAlmostEqual(row["margin"], t * (2 / 3)**0.5, places=5)
            self.assertAlmostEqual(row["margin_percent"], t * (2 / 3)**0.5 * 5, places=4)
            self.assertEqual((row["change"], row["significant"]), (3, significant))
        self.assertEqual(self.rows(*files), self.rows(*files, "--confidence", "99%"))
        self.assertIn("from 50 to 99.99", self.refused("diff", *files, "--confidence", 100))

    def test_groups_can_be_globs_lists_or_folders(self):
        base, new = self.group("base/", [19, 20, 21]), self.group("new/", [30, 31])
        (self.dir / "base/notes.txt").write_text("not a run")
        expected = self.rows(*base, "--vs", *new)
        self.assertEqual((expected["EuStall"]["base_runs"], expected["EuStall"]["new"]), (3, 30.5))
        self.assertEqual(self.rows("base", "new/"), expected)
        self.assertEqual(self.rows(",".join(base), ",".join(new)), expected)
        self.assertEqual(self.rows("base", "--confidence", 99, f"--vs={new[0]}", "-j", 1, new[1]), expected)
        self.assertIn("--vs", self.refused("diff", *base))
        self.assertIn("each side", self.refused("diff", "--vs", *new))
        self.assertIn("holds no", self.refused("diff", "base", "xml"))

    def test_counts_become_rates_where_durations_differ_and_ratios_never_do(self):
        load = {"EuStall": 20, "VsThreads": 0.5, "PsEuStallPerThread": 0.01}
        pair = self.steady("a", 1, **load), self.steady("b", 2, **load)
        rows = self.rows(*pair)
        self.assertEqual({name: (rows[name]["basis"], rows[name]["change_percent"]) for name in ("GpuTime", *load)},
                         {"GpuTime": ("value", 100), "EuStall": ("value", 0), "VsThreads": ("rate", 0),
                          "PsEuStallPerThread": ("value", 100)})
        self.assertEqual((rows["VsThreads"]["new"], rows["AvgGpuCoreFrequency"]["new"]), (480e6, 960e6))
        self.assertIn("as rates, because the durations differ", self.oatrace("diff", *pair).stdout)
        self.assertEqual(self.rows(*pair, "--basis", "totals")["VsThreads"]["change_percent"], 100)

    def test_a_gap_is_no_improvement(self):
        pair = self.steady("a", 5, VsThreads=0.5), self.with_gap(VsThreads=0.5)
        self.assertEqual(self.rows(*pair)["VsThreads"]["change"], 0)
        self.assertIn("coverage of 80.00%", self.oatrace("diff", *pair).stderr)

    def test_fail_if_sets_the_status_and_names_what_failed(self):
        pair = self.steady("a", EuStall=20, GpuBusy=90), self.steady("b", EuStall=22, GpuBusy=85)
        self.oatrace("diff", *pair, "--fail-if", "EuStall > +10.1%", "--fail-if", "EuStall > +2.1")
        said = self.oatrace("diff", *pair, "--fail-if", "EuStall > +5%", "--fail-if", "GpuTime > +1%", "--fail-if",
                            "GpuBusy < 88", status=1).stderr.splitlines()
        self.assertEqual(said, ["oatrace: failed: 'EuStall > +5%' holds; EuStall went from 20% to 22% (+10%)",
                                "oatrace: failed: 'GpuBusy < 88' holds; GpuBusy went from 90% to 85% (-5.556%)"])
        self.assertIn("did you mean EuStall", self.refused("diff", *pair, "--fail-if", "EuStal > +5%"))
        self.assertIn("at the end", self.refused("diff", *pair, "--fail-if", "EuStall >"))
        self.oatrace("diff", pair[0], self.cut_short(pair[1]), status=3)

    def test_between_groups_only_a_significant_change_fails(self):
        base = self.group("a", [19, 20, 21])
        self.oatrace("diff", *base, "--vs", *self.group("b", [18, 24, 30]), "--fail-if", "EuStall > +5%")
        worse = "--vs", *self.group("c", [29, 30, 31])
        self.oatrace("diff", *base, *worse, "--fail-if", "EuStall > +5%", status=1)
        self.oatrace("diff", *base, *worse, "--fail-if", "EuStall > +51%", "--fail-if", "EuStall / EuActive > +1%")

    def test_an_unknown_value_does_not_pass(self):
        other = self.save(Steady(set_name="Other").hold(0.1), "other")
        base = self.group("a", [19, 20, 21])
        for new in ([other], [*base, other]):
            said = self.oatrace("diff", *base, "--vs", *new, "--fail-if", "EuStall > +5%", status=1).stderr
            self.assertIn("cannot be decided; EuStall is unknown in other", said)
            self.assertIn("the metric sets differ", said)

    def test_a_slower_clock_draws_a_warning(self):
        slow = Steady()
        slow.clocks_per_tick = 40
        said = self.oatrace("diff", self.steady("a"), self.save(slow.hold(1), "b")).stderr
        self.assertIn("the clock speeds differ: b ran at 768 MHz, and a at 960 MHz", said)


class Simulated(steady.Case):
    def setUp(self):
        super().setUp()
        del self.env["OATRACE_METRICS"]

    def test_roles_match_across_generations(self):
        pair = [self.simulate(f"-g {gpu} --scenario alu", "-t", "200ms", output=f"{gpu}.oat")
                for gpu in ("bmg", "sklgt2")]
        for files, name in ((pair, "XVE_ACTIVE"), (pair[::-1], "EuActive")):
            row, = [row for row in self.table("diff", *files) if row["counter"] == name]
            self.assertLess(abs(float(row["change_percent"])), 3)
        self.assertIn("the devices differ", self.oatrace("diff", *pair, "--fail-if", "EuStall > +50%").stderr)

    def test_markers_are_compared_for_one_range_of_each_name(self):
        def marked(output, *names):
            script = ('"$0" mark point start; for name; do '
                      '"$0" mark begin "$name"; sleep 0.2; "$0" mark end "$name"; done')
            return self.simulate("-g tglgt2", "--", "sh", "-ec", script, harness.OATRACE, *names, output=output)

        pair = marked("a.oat", "=1+1", "=1+1", "gone"), marked("b.oat", "=1+1", "=1+1", "=1+1")
        rows = {(row["marker"], row["counter"]): row for row in self.json("diff", *pair, "--by", "marker")["rows"]}
        for side, file in zip(("base", "new"), pair):
            ranges = [row for row in self.json("report", file, "--by", "marker")["rows"] if row["marker"] == "=1+1"]
            self.assertEqual(rows["=1+1", "count"][side], len(ranges))
            self.assertAlmostEqual(rows["=1+1", "PsThreads"][side],
                                   sum(row["PsThreads"] for row in ranges) / len(ranges), places=3)
        self.assertEqual({marker for marker, _ in rows}, {"=1+1", "gone"})
        self.assertIsNone(rows["gone", "count"]["new"])
        self.assertNotIn("=", {row["marker"][0] for row in self.table("diff", *pair, "--by", "marker")})
        said = self.oatrace("diff", *pair, "--by", "marker", "--fail-if", "GpuBusy > +90%", status=1).stderr
        self.assertIn("cannot be decided for the marker gone", said)
        self.oatrace("diff", *pair, "--by", "marker", "--fail-if", "marker != 'gone' and GpuBusy > +90%")

    @harness.needs_reference
    def test_a_rate_is_over_the_time_of_its_own_pass(self):
        self.use_xml()
        script = "if [ -e second ]; then sleep 2; else touch second; sleep 0.2; fi"
        passes = self.simulate("-g sklgt2 --scenario memory", "-m", "RenderPipeProfile,ComputeBasic",
                               "--", "sh", "-c", script)
        alone = self.simulate("-g sklgt2 --scenario memory", "-m", "ComputeBasic", "-t", "500ms", output="alone.oat")
        row, = self.table("diff", alone, passes, "-c", "GtiReadThroughput", "--basis", "rates")
        self.assertLess(abs(float(row["change_percent"])), 2)

    def trial(self, number):
        """Whether an unchanged counter and a planted 5% were found significant, between two groups of five."""
        machine = "-g tglgt2 --scenario memory --seed"
        runs = [self.simulate(f"{machine} {10 * number + run}" + " --change stall=+5%" * (run >= 5),
                              "-t", "200ms", "--no-processes", output=f"{number}-{run}.oat") for run in range(10)]
        rows = self.table("diff", *runs[:5], "--vs", *runs[5:], "-c", "EuActive,EuStall")
        for run in runs:
            (self.dir / run).unlink()
        return [row["significant"] == "yes" for row in rows]

    def test_few_false_alarms_and_a_planted_regression_is_found(self):
        with ThreadPoolExecutor(4) as pool:
            false_alarms, found = map(sum, zip(*pool.map(self.trial, range(1, TRIALS + 1))))
        print(f"{TRIALS} trials: {false_alarms} false alarms, {found} found", file=sys.stderr)
        self.assertLessEqual(false_alarms, 0.05 * TRIALS)
        self.assertGreaterEqual(found, 0.95 * TRIALS)


if __name__ == "__main__":
    harness.main()
