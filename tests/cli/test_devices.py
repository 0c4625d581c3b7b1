"""`oatrace devices`, and how it and `record` explain each refusal of the kernel."""
import csv
import io

import harness
from harness import OATRACE, needs_reference
from recording import RecorderCase

XE = "-g tglgt2 --driver xe"


class DevicesCase(RecorderCase):
    def devices(self, machine, *arguments, **options):
        result = self.oatrace(*self.simulation(machine), OATRACE, "devices", *arguments, "--format", "csv", **options)
        return list(csv.DictReader(io.StringIO(result.stdout)))


class Listing(DevicesCase):
    def test_every_gpu_and_unit_is_listed_whatever_its_vendor(self):
        rows = self.devices("-g mtlgt2 --machine foreign-gpu --machine second-gpu")
        self.assertEqual(sorted((row["platform"], row["driver"], row["unit"], row["status"]) for row in rows), [
            ("", "", "", "blocked"), ("bmg", "xe", "media", "ready"), ("bmg", "xe", "media1", "ready"),
            ("bmg", "xe", "render", "ready"), ("bmg", "xe", "sag", "ready"), ("mtlgt2", "i915", "media", "ready"),
            ("mtlgt2", "i915", "render", "ready")])
        self.assertEqual(["not an Intel GPU" in row["reason"] for row in rows].count(True), 1)
        self.assertEqual(self.calls().count("ADD_CONFIG"), self.calls().count("REMOVE_CONFIG"))

    def test_a_device_is_chosen_by_node_or_address(self):
        for name in "/dev/dri/renderD129", "/dev/dri/card1", "card1", "0000:04:00.0", "04:00.0":
            rows = self.devices("-g tglgt2 --machine second-gpu", "-d", name)
            self.assertEqual({row["platform"] for row in rows}, {"bmg"}, name)

    def test_fused_off_cores_are_not_counted(self):
        for driver in "i915", "xe":
            row, = self.devices(f"-g acmgt3 --driver {driver} --machine cores=0xff00")
            self.assertEqual(row["eus"], str(8 * 16))

    def test_the_text_names_the_gpu_and_the_remedy(self):
        text = self.oatrace(*self.simulation("-g tglgt2 --machine unprivileged"), OATRACE, "devices").stdout
        self.assertRegex(text, r"(?s)02.0  Tiger Lake GT2 \(simulated\).*96 EUs.*render: blocked\n.*CAP_PERFMON")

    def test_a_machine_without_a_gpu_gets_one_line(self):
        said = self.refused(*self.simulation("-g tglgt2 --machine no-gpu"), OATRACE, "devices")
        self.assertRegex(said, "^oatrace: no GPU was found.*simulate.*\n$")

    def test_missing_eu_stalls_are_put_down_to_the_gpu_or_the_kernel(self):
        for machine, cause in ("-g tglgt2", "this GPU"), (XE, "this GPU"), ("-g bmg --machine kernel=6.14", "6.15"):
            self.assertIn(cause, self.devices(machine)[0]["eu_stall"])


class Obstacles(DevicesCase):
    def test_each_obstacle_is_explained_alike_by_devices_and_record(self):
        for machine, unit, words in (
                ("-g tglgt2 --machine unprivileged", "render", "CAP_PERFMON.*dev.i915.perf_stream_paranoid=0"),
                (f"{XE} --machine unprivileged", "render", "CAP_PERFMON.*dev.xe.observation_paranoid=0"),
                ("-g tglgt2 --machine open-error=EACCES", "render", "dev.i915.perf_stream_paranoid=0"),
                (f"{XE} --machine open-error=EACCES", "render", "dev.xe.observation_paranoid=0"),
                ("-g tglgt2 --machine busy", "render", "busy.*stop the other"),
                ("-g bmg --machine busy=2", "media", "media OA unit .* busy"),
                ("-g tglgt2 --machine no-oa", "", "i915 offers no OA counters"),
                (f"{XE} --machine no-oa", "", "virtual function"),
                ("-g tglgt2 --machine open-error=524", "render", "i915 offers no OA counters"),
                ("-g tglgt2 --machine open-error=EINVAL", "render", "refuses to record A32u40.*--platform"),
                (f"{XE} --machine open-error=EINVAL", "render", "refuses to record A32u40.*--platform"),
                ("-g tglgt2 --machine open-error=ENOENT", "render", "No such file.*dmesg"),
                ("-g tglgt2 --machine open-error=EIO", "render", "wedged"),
                ("-g tglgt2 --machine open-error=ENODEV", "render", "vanished"),
                (f"{XE} --machine open-error=ECANCELED", "render", "wedged"),
                (f"{XE} --machine open-error=ETIMEDOUT", "render", "timed out.*dmesg"),
                (f"{XE} --machine open-error=ENOMEM", "render", "out of memory"),
                (f"{XE} --machine open-error=E2BIG", "render", "too long.*dmesg"),
                ("-g tglgt2 --machine config-error=EINVAL", "render", "refuses the registers"),
                (f"{XE} --machine config-error=EINVAL", "render", "refuses the registers"),
                ("-g lnl --machine kernel=6.10", "", "too old.*6.11"),
                ("-g icl --machine kernel=4.15", "", "too old.*4.16"),
                ("-g acmgt3 --driver i915 --machine kernel=6.1", "render", "too old.*6.2"),
                ("-g mtlgt2 --machine perf-revision=5", "media", "too old.*6.4"),
                ("-g mtlgt2 --machine perf-revision=6", "media", "media C6")):
            with self.subTest(machine):
                row, = [row for row in self.devices(machine) if row["unit"] == unit]
                self.assertEqual(row["status"], "blocked")
                self.assertRegex(row["reason"], words)
                said = self.record(machine, f"-t 10ms -u {unit or 'render'}", status=2)
                self.assertRegex(said, f"^oatrace: .*{words}.*\n$")
                self.assertFalse((self.dir / "oatrace.oat").exists())

    def test_a_kernel_without_media_units_is_named_as_the_limit(self):
        self.assertIn("this kernel", self.record("-g bmg --machine kernel=6.14", "-m MediaBasic", status=2))

    def test_the_rate_cap_is_told_from_the_paranoid_switch(self):
        machine = "-g tglgt2 --machine unprivileged --machine paranoid=0"
        row, = self.devices(machine)
        self.assertEqual((row["status"], row["shortest_period_ns"]), ("ready", "13333"))
        self.assertIn("dev.i915.oa_max_sample_rate", row["rate_limit"])
        said = self.record(machine, "-p 7us -t 10ms", status=2)
        self.assertIn("dev.i915.oa_max_sample_rate", said)
        self.assertNotIn("paranoid", said)
        self.record(machine, "-p 14us -t 10ms")


class SelfTest(DevicesCase):
    def results(self, machine, **options):
        rows = self.devices(f"{machine} --speed 4", "--self-test", **options)
        return {(row["unit"], row["check"]): row["result"] for row in rows}

    def test_a_sound_gpu_passes_on_every_unit(self):
        for gpu, units in ("hsw", 1), ("mtlgt2", 2), ("lnl", 3):
            results = self.results(f"-g {gpu}")
            self.assertEqual([result for (_, check), result in results.items() if check == "period"], ["pass"] * units)

    @needs_reference
    def test_the_known_ratios_of_the_test_set_are_checked(self):
        self.use_xml()
        for platform in self.refused("simulate", "-g", "none", "true").split("choose from ")[1].strip().split(", "):
            with self.subTest(platform=platform):
                self.assertNotIn("fail", self.results(f"-g {platform}").values())
        self.assertEqual(self.results("-g sklgt2")["render", "Counter4"], "pass")
        self.assertEqual(self.results("-g mtlgt2")["media", "Counter4"], "pass")
        self.assertEqual(self.results("-g bmg")["render", "TEST_EVENT1"], "pass")

    def test_each_flaw_fails_its_check(self):
        for flaw, check in (("--machine drift=30000", "engine-clock"), ("--fault stopped-clock@0", "gpu-clock"),
                            ("--fault report-lost@100ms+20ms", "period"), ("--fault buffer-lost@100ms", "losses"),
                            ("--machine busy", "record")):
            with self.subTest(flaw):
                self.assertEqual(self.results(f"-g tglgt2 {flaw}", status=1)["render", check], "fail")


if __name__ == "__main__":
    harness.main()
