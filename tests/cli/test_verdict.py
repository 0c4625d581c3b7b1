"""The verdict: its rules on chosen values, and the simulator's scenarios under Intel's own sets."""
import shlex
from concurrent.futures import ThreadPoolExecutor

import harness
import steady

CALM = {"GpuBusy": 100, "EuActive": 50, "EuStall": 20, "EuThreadOccupancy": 70}
WAITING = {**CALM, "EuActive": 20, "EuStall": 70}
EMPTY = {**CALM, "EuActive": 10, "EuStall": 10, "EuThreadOccupancy": 10}
BASICS = [*CALM, "VsThreads", "SamplerTexels", "GtiReadThroughput", "GtiWriteThroughput"]


class Rules(steady.Case):
    def verdict(self, load, *arguments, **changes):
        return self.json("report", self.steady(seconds=0.1, **{**load, **changes}), *arguments)

    def assert_verdict(self, name, load, **changes):
        result = self.verdict(load, **changes)
        self.assertEqual(result["verdict"], name, result["verdict_evidence"])
        return result

    def test_busy_under_80_is_underused(self):
        result = self.assert_verdict("GPU underused", CALM, GpuBusy=79.9)
        self.assertEqual(result["verdict_evidence"], "GpuBusy is 79.9%, under 80%")
        self.assertNotEqual(self.verdict(CALM, GpuBusy=80)["verdict"], "GPU underused")

    def test_under_20000_clocks_is_too_short(self):
        self.assertEqual(self.verdict(CALM, "--to", "20us", GpuBusy=1)["verdict"], "too short to classify")
        self.assertEqual(self.verdict(CALM, "--to", "21us", GpuBusy=1)["verdict"], "GPU underused")

    def test_shares_are_of_busy_time(self):
        result = self.assert_verdict("ALU", CALM, GpuBusy=80, EuActive=64)
        self.assertIn("EuActive is 80% of busy time, over 75%", result["verdict_evidence"])

    def test_a_mixed_load_gets_no_bottleneck_and_no_command(self):
        result = self.assert_verdict("cannot tell", CALM)
        self.assertIn("No one unit stands out", result["verdict_reason"])
        self.assertIsNone(result["verdict_command"])

    def test_memory_takes_stalls_and_a_full_queue_or_heavy_traffic(self):
        self.assert_verdict("memory", WAITING, GTRequestQueue00Full=31)
        self.assert_verdict("memory", WAITING, GtiReadThroughput=20, GtiWriteThroughput=10)
        self.assert_verdict("cannot tell", WAITING, GtiReadThroughput=20, GtiWriteThroughput=8)
        self.assert_verdict("cannot tell", CALM, GTRequestQueue00Full=90, GtiReadThroughput=50)

    def test_the_sets_own_watermark_wins(self):
        self.assert_verdict("sampler", WAITING, SamplerTexels=1, SamplerBottleneck=16)
        self.define(steady.FIELDS, SamplerBottleneck=40)
        self.assert_verdict("cannot tell", WAITING, SamplerTexels=1, SamplerBottleneck=39)
        result = self.assert_verdict("sampler", WAITING, SamplerTexels=1, SamplerBottleneck=41)
        self.assertIn("SamplerBottleneck is 41% of busy time, over 40%", result["verdict_evidence"])

    def test_input_and_output_are_of_the_same_sampler(self):
        uneven = {**WAITING, "SamplerTexels": 1, "Sampler00InputAvailable": 20, "Sampler00OutputReady": 15,
                  "Sampler01InputAvailable": 80}
        self.assert_verdict("cannot tell", uneven, Sampler01OutputReady=71)
        self.assert_verdict("sampler", uneven, Sampler01OutputReady=69)

    def test_the_worst_instance_of_a_stage_counts_and_a_shader_stage_does_not(self):
        result = self.assert_verdict("fixed function", EMPTY, VsThreads=0.01, Vf0Bottleneck=2, Vf1Bottleneck=50)
        self.assertIn("Vf1Bottleneck is 50%", result["verdict_evidence"])
        self.assert_verdict("low occupancy", EMPTY, VsThreads=0.01, VsBottleneck=90)

    def test_it_names_nothing_that_the_set_cannot_tell(self):
        self.define(BASICS)
        self.assert_verdict("low occupancy", EMPTY)
        result = self.assert_verdict("cannot tell", EMPTY, VsThreads=0.01)
        self.assertEqual(result["verdict_lacks"], "VfBottleneck")
        self.assertEqual(result["verdict_command"], "oatrace record -m RenderBasic,RenderPipeProfile -t 1s")
        self.assert_verdict("memory", WAITING, GtiReadThroughput=40)
        result = self.assert_verdict("cannot tell", WAITING, GtiReadThroughput=40, SamplerTexels=1)
        self.assertIn("SamplerBottleneck", result["verdict_lacks"])
        self.define([*BASICS, "GTRequestQueue00Full", "Vf0Bottleneck"])
        result = self.assert_verdict("cannot tell", WAITING, SamplerTexels=1)
        self.assertEqual((result["verdict_lacks"], result["verdict_command"]), ("SamplerBottleneck", None))
        self.define(["EuActive"])
        self.assertIn("GpuBusy", self.assert_verdict("cannot tell", CALM, EuActive=99)["verdict_lacks"])

    def test_idle_eus_prove_low_occupancy_but_busy_ones_do_not_refute_it(self):
        self.define([name for name in BASICS if name != "EuThreadOccupancy"])
        self.assert_verdict("low occupancy", EMPTY)
        self.assertIn("EuThreadOccupancy", self.assert_verdict("cannot tell", CALM)["verdict_lacks"])


SCENARIOS = {"underused": "GPU underused", "low-occupancy": "low occupancy", "memory": "memory", "sampler": "sampler",
             "fixed-function": "fixed function", "alu": "ALU"}


@harness.needs_reference
class Scenarios(steady.Case):
    def setUp(self):
        super().setUp()
        self.use_xml()

    def judge(self, platform, scenario, *arguments):
        name = self.simulate(f"-g {platform} --scenario {scenario}", *arguments, "-t", "100ms",
                             output=f"{platform}-{scenario}.oat")
        return self.json("report", name)

    def follow(self, platform, scenario, metric_set):
        """The verdict under a set, and that of the recording which it asks for, if any."""
        first = self.judge(platform, scenario, "-m", metric_set)
        if not first["verdict_command"]:
            return first, None
        return first, self.judge(platform, scenario, *shlex.split(first["verdict_command"])[2:])

    def assert_named(self, metric_set, platforms, beyond_it):
        cases = [(platform, scenario) for platform in platforms for scenario in SCENARIOS]
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda case: self.follow(*case, metric_set), cases))
        for (platform, scenario), (first, second) in zip(cases, results):
            with self.subTest(platform=platform, scenario=scenario):
                is_beyond = scenario in beyond_it or (platform, scenario) in beyond_it
                self.assertEqual(first["verdict"], "cannot tell" if is_beyond else SCENARIOS[scenario])
                self.assertEqual((second or first)["verdict"], SCENARIOS[scenario])

    def test_render_basic_names_each_scenario_or_the_command_that_does(self):
        self.assert_named("RenderBasic", ["sklgt2", "tglgt2", "mtlgt2", "bmg"], ["fixed-function", ("bmg", "sampler")])

    def test_an_unknown_gpu_is_called_so(self):
        self.assertRegex(self.judge("tglgt2", "underused --machine pci-id=0x9aff")["verdict_reason"],
                         "GPU is not known.*--platform NAME.$")

    def test_compute_basic_does_too(self):
        self.assert_named("ComputeBasic", ["sklgt2", "tglgt2", "bmg"], ["fixed-function", "sampler"])

    def test_every_platform_can_record_what_it_is_told_to(self):
        platforms = sorted({path.stem[3:] for path in harness.METRICS.glob("*/oa-*.xml")})

        with ThreadPoolExecutor(4) as pool:
            results = dict(zip(platforms, pool.map(lambda name: self.follow(name, "sampler", "Basic"), platforms)))
        for platform, (first, second) in results.items():
            with self.subTest(platform):
                self.assertIn("oatrace-fetch-metrics", first["verdict_reason"])
                self.assertIsNone(second["verdict_command"])
                # Their sets count a sampler that the simulated parts do not have.
                is_fused_off = platform in ("acmgt1", "acmgt3")
                self.assertEqual(second["verdict_lacks"], "SamplerBottleneck" if is_fused_off else None)


if __name__ == "__main__":
    harness.main()
