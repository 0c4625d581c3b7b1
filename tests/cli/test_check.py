"""oatrace check."""
import harness
import steady
from steady import Steady


class Check(steady.Case):
    def test_it_shows_what_it_saw_and_fails_if_any_condition_does(self):
        name = self.with_gap(GpuBusy=95)
        self.assertEqual(self.oatrace("check", name, "GpuBusy > 90").stdout,
                         "pass     GpuBusy > 90  (GpuBusy = 95.0)\n")
        lines = self.oatrace("check", name, "coverage >= 99.9", "GPU_BUSY > 90", status=1).stdout.splitlines()
        self.assertEqual(lines, ["fail     coverage >= 99.9  (coverage = 80.0)",
                                 "pass     GPU_BUSY > 90  (GPU_BUSY = 95.0)"])

    def test_an_unknown_value_fails_either_way_round(self):
        name = self.with_gap(GpuBusy=95)
        for choice in (["--from", "2.2s", "--to", "2.8s"], ["--context", "0x999"]):
            rows = self.table("check", name, *choice, "GpuBusy < 50", "not GpuBusy < 50", status=1)
            self.assertEqual([(row["result"], row["values"]) for row in rows], [("unknown", "GpuBusy = unknown")] * 2)

    def test_a_stopped_clock_proves_nothing(self):
        capture = Steady()
        capture.clocks_per_tick = 0
        self.assertIn("unknown", self.oatrace("check", self.save(capture.hold(1)), "EuStall < 10", status=1).stdout)

    def test_only_diff_takes_a_signed_percentage(self):
        name = self.steady(GpuBusy=95)
        for command in ("check", name), ("report", name, "--by", "total", "--where"):
            self.assertIn("column 11 ('+5%'): a signed percentage", self.refused(*command, "GpuBusy > +5%"))

    def test_a_number_per_second_is_compared_with_the_rate(self):
        name = self.save(Steady().hold(2))
        rate = int(self.table("report", name, "--by", "total", "-c", "GpuCoreClocks")[0]["GpuCoreClocks"]) / 2
        near = f"GpuCoreClocks > {rate * .99e-6}M/s and {rate * 1.01}/s > GpuCoreClocks"
        self.oatrace("check", name, near)
        self.assertEqual(len(self.table("report", name, "--by", "interval=500ms", "--where", near)), 4)
        for basis in "totals", "rates":
            result = self.oatrace("diff", name, name, "--basis", basis, "--fail-if", near, status=1)
            self.assertIn("holds", result.stderr)
        for condition in "GpuBusy > 5/s", "GpuCoreClocks > 2 * 5/s":
            self.assertIn("must stand alone", self.refused("check", name, condition))

    def test_a_bad_condition_or_name_is_refused_before_any_result(self):
        name = self.steady(GpuBusy=95)
        self.assertIn("column 10", self.refused("check", name, "GpuBusy > 90", "GpuBusy >> 90"))
        self.assertIn("did you mean GpuBusy", self.refused("check", name, "GpuBuzy > 90"))
        self.assertIn("expected a comparison", self.refused("check", name, "GpuBusy"))
        self.assertIn("CONDITION", self.refused("check", name))

    def test_damage_gives_3_unless_a_condition_fails(self):
        name = self.cut_short(self.steady(GpuBusy=95))
        self.assertIn("not whole", self.oatrace("check", name, "GpuBusy > 90", status=3).stderr)
        self.oatrace("check", name, "GpuBusy > 99", status=1)

    def test_a_view_asserts_on_every_row(self):
        name = self.save(Steady().hold(2, 0x80, GpuBusy=100).hold(1, 0x100, GpuBusy=40).hold(1, 0x80, GpuBusy=90))
        self.oatrace("check", name, "GpuBusy > 80")
        rows = self.json("check", name, "--by", "interval=1s", "GpuBusy > 80", "GpuBusy > 30", status=1)["rows"]
        self.assertEqual([(row["result"], row["rows"], row["failed_rows"], row["values"]) for row in rows],
                         [("fail", 4, 1, "GpuBusy = 40.0 at start_ns 2000000000"),
                          ("pass", 4, 0, "GpuBusy = 40.0 to 100.0")])
        result = self.oatrace("check", name, "--by", "context", "GpuBusy > 80", status=1)
        self.assertIn("at context 0x100", result.stdout)
        self.oatrace("check", name, "--by", "context", "--where", "context == 0x80", "GpuBusy > 80")
        self.oatrace("check", name, "--context", "0x100", "GpuBusy == 40", "GpuTime == 1s")

    def test_no_rows_is_a_failure(self):
        result = self.oatrace("check", self.steady(), "--by", "marker", "GpuBusy >= 0", status=1)
        self.assertIn("no rows", result.stdout)

    def test_a_media_unit_beside_the_render_unit_does_not_fail_it(self):
        name = self.simulate("-g mtlgt2 --scenario alu", "-u", "render,media", "-t", "100ms")
        self.oatrace("check", name, "GpuBusy > 90")
        self.assertIn("no counter GpuBusy", self.refused("check", name, "--unit", "media", "GpuBusy > 90"))


if __name__ == "__main__":
    harness.main()
