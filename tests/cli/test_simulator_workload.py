"""The simulated reports are plausible, repeatable, and add up to the true totals, whatever goes wrong."""
import json
import os
import select
import signal
import statistics
import struct
import subprocess
import threading
import time
from pathlib import Path

import harness
import simulated
from simulated import TIMER, counters, gpu, header, inside, read

WITH_TOTALS = " --totals totals.json --speed 20"
MUX = [(0x9888, i) for i in range(8)]


def capture(layout, seconds, changes=None, lists=None, valid_bit=simulated.VALID):
    """The totals that the reports imply, the number of reports, and the losses."""
    device = gpu()
    device.config = device.add_config(*lists) if lists else None
    device.size = 128 if layout == "media" else getattr(device, "size", None)
    items = device.collect(device.stream({int(key): value for key, value in (changes or {}).items()}), seconds)
    losses = [item for item in items if isinstance(item, str)]
    return simulated.sum_by_context(items, layout, valid_bit), len(items) - len(losses), losses


def capture_and_die():
    print(capture("a32", 0.1)[1], flush=True)
    os.kill(os.getpid(), signal.SIGKILL)


def first_reports(count):
    """How far A7 has come in each of the first reports."""
    device = gpu()
    values = [counters(report, "a32")["A7"][0] for report in device.collect(device.stream(), 0.2)[:count]]
    return [(value - values[0]) % (1 << 40) for value in values]


def probe(when="now"):
    return json.loads(Path(f"/proc/oatrace-simulator/{when}").read_text())


def rate_over_a_minute():
    gpu().stream()
    start, end = (probe(time.monotonic_ns() + ns)["units"][0]["counters"] for ns in (0, 60 * 10**9))
    return (end["A7"] - start["A7"]) / (end["GPU_CLOCK"] - start["GPU_CLOCK"]) / 96


class Totals(simulated.Case):
    def matches(self, options, *arguments):
        sums, reports, losses = self.call(options + WITH_TOTALS, capture, *arguments)
        totals = self.totals()
        self.assertEqual((sums, reports), (totals["contexts"], totals["reports"]))
        return totals, losses

    def test_the_reports_of_every_layout_add_up_to_the_totals(self):
        contexts = {"0x80", "0x100", "none"}
        for options, arguments, keys in [
                ("-g hsw", ("a45", 0.2, {4: 5}, [MUX]), {"none"}),
                ("-g bdw", ("a32", 0.2, None, None, 1 << 25), contexts),
                ("-g tglgt2 --machine timestamp=0xffc00000", ("a32", 5, {5: 18}, [MUX]), contexts),
                ("-g adl --driver xe", ("a32", 0.2), contexts),
                ("-g mtlgt2", ("a24", 0.2, None, [MUX]), contexts | {"unknown"}),
                ("-g mtlgt2", ("media", 0.2, {4: 14, 9: 2, 10: 0}), {"unknown"}),
                ("-g bmg", ("pec", 0.2), contexts | {"unknown"}),
                ("-g bmg", ("media", 0.2, {1: 1, 4: 0x204}), {"unknown"})]:
            with self.subTest(options):
                totals, losses = self.matches(options, *arguments)
                self.assertEqual((set(totals["contexts"]), losses), (keys, []))

    def test_eus_are_busy_within_their_means_and_still_at_idle(self):
        for options, layout, names, per_thread in [("-g mtlgt3", "a24", ("A0", "A7", "A8", "A9"), 8),
                                                   ("-g bmg", "pec", ("PEC32", "PEC0", "PEC1", "PEC2"), 8),
                                                   ("-g ptl", "pec", ("PEC32", "PEC0", "PEC1", "PEC2"), 1)]:
            totals, _ = self.matches(options, layout, 0.3)
            game, eus = totals["contexts"]["0x80"], totals["eus"]
            busy, active, stalled, threads = (game[name] / game["GPU_CLOCK"] for name in names)
            self.assertEqual(busy, 1)
            self.assertAlmostEqual(active / eus, 0.52, delta=0.04)
            self.assertAlmostEqual(stalled / eus, 0.30, delta=0.04)
            self.assertAlmostEqual(threads * per_thread / eus / totals["threads_per_eu"], 0.68, delta=0.06)
            self.assertEqual([totals["contexts"]["none"][name] for name in names], [0] * 4)

    def test_the_test_sets_divide_the_clock(self):
        compares = [(0xd940 + 8 * i, value) for i, value in
                    enumerate([4, 3, 7, 0x100002, 0x100002, 0x100082, 0x1000c2, 0x100001])]
        game = self.matches("-g tglgt2", "a32", 0.1, None, [[], compares])[0]["contexts"]["0x80"]
        for i, ratio in enumerate([0, 1, 1, 1 / 2, 1 / 3, 1 / 3, 1 / 6, 2 / 3]):
            self.assertAlmostEqual(game[f"B{i}"] / game["GPU_CLOCK"], ratio, places=6)
        game = self.matches("-g bmg", "pec", 0.1)[0]["contexts"]["0x80"]
        self.assertEqual(game["PEC3"], 20 * game["GPU_CLOCK"])

    def test_a_seed_repeats_its_workload(self):
        first, again, other = (self.call(f"-g tglgt2 --speed 20 --seed {seed}", first_reports, 100)
                               for seed in (5, 5, 6))
        self.assertEqual((len(first), first), (100, again))
        self.assertNotEqual(first, other)

    def test_seeds_vary_a_rate_by_about_one_percent(self):
        rates = [self.call(f"-g tglgt2 --scenario compute --seed {seed}", rate_over_a_minute) for seed in range(12)]
        self.assertAlmostEqual(statistics.mean(rates), 0.66, delta=0.01)
        self.assertAlmostEqual(statistics.stdev(rates) / 0.66, 0.01, delta=0.005)

    def test_a_lost_buffer_is_left_out_and_skips_the_clocks_ahead(self):
        for options, layout in ("-g tglgt2", "a32"), ("-g bmg", "pec"):
            totals, losses = self.matches(options + " --fault buffer-lost@100ms+10min", layout, 600.3)
            span = (totals["last_report_ns"] - totals["first_report_ns"]) / 1e9
            covered = sum(row["GPU_TIME"] for row in totals["contexts"].values()) / totals["timestamp_hz"]
            self.assertEqual((losses, totals["gaps"]), (["buffer-lost"], 1))
            self.assertAlmostEqual(span - covered, 600, delta=0.001)

    def test_lost_reports_are_announced_and_bridged(self):
        totals, losses = self.matches("-g bmg --fault report-lost@10ms --fault counter-overflow@20ms", "pec", 0.2)
        self.assertEqual((losses, totals["gaps"]), (["report-lost", "counter-overflow"], 0))

    def test_totals_survive_a_killed_command(self):
        reports = self.call("-g tglgt2" + WITH_TOTALS, capture_and_die, status=128 + signal.SIGKILL)
        self.assertEqual([stream["reports"] for stream in self.totals()["streams"]], [reports])

    @inside("-g bmg --speed 20")
    def test_the_probe_tells_the_counters_at_any_time(self):
        device = gpu()
        report = device.collect(device.stream(), 0.1)[50]
        now = probe()
        ticks_ago = now["units"][0]["counters"]["GPU_TIME"] - header(report)[1]
        then = probe(now["monotonic_ns"] - round(ticks_ago / 0.0192))["units"][0]["counters"]
        for name, (value, _) in counters(report, "pec").items():
            self.assertAlmostEqual(then[name], value, delta=160 * 150, msg=name)  # every EU for one tick

    @inside("-g tglgt2 --speed 20")
    def test_threads_share_a_stream_without_losing_or_repeating(self):
        device, reports = gpu(), []
        fd = device.stream()
        threads = [threading.Thread(target=lambda: reports.extend(device.collect(fd, 0.5))) for _ in range(4)]
        for step in "start", "join":
            for thread in threads:
                getattr(thread, step)()
        times = sorted(header(report)[1] for report in reports if header(report)[0] & TIMER)
        self.assertEqual(times, list(range(times[0], times[-1] + 1, 8192)))


class Faults(simulated.Case):
    @inside("-g bmg --speed 20 --fault backwards@50ms")
    def test_stale_reports_follow_newer_ones_after_an_overflow(self):
        device = gpu()
        items = device.collect(device.stream(), 0.3)
        times = [header(report)[1] for report in items[items.index("buffer-lost") + 1:]]
        self.assertEqual([i for i in range(1, len(times)) if times[i] < times[i - 1]], [4])

    @inside("-g tglgt2 --speed 20 --fault unplug@50ms", "-g bmg --speed 20 --fault unplug@50ms")
    def test_an_unplugged_gpu_tells_so_through_its_node_and_not_its_stream(self):
        device, poll = gpu(), select.poll()
        fd = device.stream()
        self.assertEqual({type(item) for item in device.collect(fd, 0.3)}, {bytes})
        poll.register(fd, select.POLLIN)
        poll.register(device.fd, select.POLLIN)
        self.assertEqual([poll.poll(0), simulated.read(fd), simulated.ioctl(fd, simulated.DISABLE)], [[], "EAGAIN", 0])
        self.assertEqual(device.timestamp(), "ENODEV")
        self.assertRaises(OSError, gpu)

    @inside("-g tglgt2 --speed 20 --fault wedge@50ms", "-g bmg --speed 20 --fault wedge@50ms")
    def test_a_wedged_gpu_falls_silent(self):
        device = gpu()
        times = [header(report)[1] for report in device.collect(device.stream(), 0.3)]
        self.assertAlmostEqual((times[-1] - times[0]) / 19.2e6, 0.049, delta=0.001)

    @inside("-g bmg --speed 20 --fault suspend@50ms+1h")
    def test_a_suspend_moves_boottime_and_restarts_the_gpu(self):
        def asleep():
            return (time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()) / 3600

        device, before = gpu(), asleep()
        reports = device.collect(device.stream(), 0.3)
        self.assertAlmostEqual(asleep() - before, 1, delta=0.1)
        woke = counters(min(reports, key=lambda report: header(report)[1]), "pec")
        self.assertLessEqual(woke["GPU_TIME"][0], 8192)
        self.assertAlmostEqual(woke["GPU_CLOCK"][0], woke["GPU_TIME"][0] * 2850 / 19.2, delta=3)

    @inside("-g tglgt2 --speed 20 --fault stopped-clock")
    def test_a_stopped_clock_leaves_only_the_timestamp_moving(self):
        (row,) = capture("a32", 0.1)[0].values()
        self.assertEqual([name for name, value in row.items() if value], ["GPU_TIME"])

    @inside("-g mtlgt2 --driver xe --speed 1000 --machine drift=-50")
    def test_the_gpu_clock_can_drift(self):
        def pair():
            return struct.unpack_from("QQ", gpu().query(6, struct.pack("4Hi", 0, 0, 0, 0, time.CLOCK_BOOTTIME)), 16)

        first, _, last = pair(), time.sleep(10), pair()
        self.assertAlmostEqual((last[0] - first[0]) / (last[1] - first[1]) / 0.0192, 1 - 50e-6, places=7)


class Speed(simulated.Case):
    def test_every_wait_follows_the_speed(self):
        output = self.oatrace("simulate", "-g", "bmg", "--speed", "1000", harness.program("sim_waits"), timeout=50)
        waits = dict(line.split() for line in output.stdout.splitlines())
        self.assertEqual((len(waits), [name for name, seconds in waits.items() if float(seconds) < 60]), (9, []))

    @inside("-g bmg --speed 1000")
    def test_processes_share_one_clock(self):
        before = time.time()
        child = float(subprocess.run("sleep 100; date +%s.%N", shell=True, stdout=subprocess.PIPE).stdout)
        self.assertTrue(before + 100 <= child <= time.time() + 0.001)

    @inside("-g tglgt2 --speed 1000")
    def test_time_waits_for_a_reader_that_lost_the_cpu(self):
        device = gpu()
        fd = device.stream({5: 5})  # at this speed, the buffer lasts 0.2 ms
        end = time.process_time() + 0.005
        while time.process_time() < end:
            pass
        self.assertNotIn("buffer-lost", device.split(fd, read(fd)))


def busy_seconds():
    """Each DRM client that /proc shows, as a tool such as top would find them."""
    clients = []
    for process in (Path("/proc", name) for name in os.listdir("/proc") if name.isdigit() and int(name) > 1 << 22):
        for link in (process / "fd").iterdir():
            if os.readlink(link) == "/dev/dri/renderD128":
                info = dict(line.split(":\t") for line in (process / "fdinfo" / link.name).read_text().splitlines())
                seconds = (int(info["drm-cycles-rcs"]) / 19.2e6 if info["drm-driver"] == "xe" else
                           int(info["drm-engine-render"].removesuffix(" ns")) / 1e9)
                clients.append(((process / "comm").read_text().strip(), info["drm-client-id"], seconds))
    return sorted(clients)


class Processes(simulated.Case):
    @inside(*(f"-g {name} --scenario turns --speed 100 --fault stopped-clock@3s" for name in ("tglgt2", "bmg")))
    def test_fdinfo_follows_the_scenario(self):
        before = busy_seconds()
        gpu().stream({5: 20})
        time.sleep(3.1)
        self.assertEqual([(name, client, round(seconds - earlier[2], 4))
                          for (name, client, seconds), earlier in zip(busy_seconds(), before)],
                         [("first", "11", 1.5), ("first", "11", 1.5), ("second", "12", 0.9)])

    def test_totals_give_each_process_its_share(self):
        self.call("-g tglgt2 --scenario turns --fault wedge@2.5s" + WITH_TOTALS, capture, "a32", 2.6, {5: 16})
        totals = self.totals()
        for name, seconds in ("first", 0.9 + 0.3), ("second", 0.6 + 0.15):
            process = totals["processes"][name]
            self.assertAlmostEqual(process["busy_ns"] / 1e9, seconds, delta=0.015)
            self.assertEqual(process["counters"], totals["contexts"][process["context"]])


if __name__ == "__main__":
    harness.main()
