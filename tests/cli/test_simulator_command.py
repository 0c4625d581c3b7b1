"""`oatrace simulate` as a command: its child, its messages, replays, and IGT's recorder."""
import hashlib
import os
import re
import select
import signal
import struct
import subprocess
import time
from pathlib import Path

import harness
import simulated
from simulated import DISABLE, ENABLE, gpu, ioctl, read

HZ = 19200000


def record(kind, payload=b""):
    return struct.pack("IHH", kind, 0, 8 + len(payload)) + payload


def igt_file(xe, events):
    """A recording of a Tiger Lake with 64 EUs. An event is a report's time in seconds, a loss, or a correlation."""
    first = 4 if xe else 65536
    data = record(first, struct.pack("Q", 1))
    data += record(first + 1, struct.pack("Q7I300x", HZ, 0x9a78, 3, 10**8, 11 * 10**8, 0, 0, 4 if xe else 10))
    data += record(first + 2, struct.pack("<8H2B6H2x", 0, 1, 6, 16, 1, 1, 2, 2, 1, 0x1e, 0, *[0xffff] * 4, 0))
    for event in events:
        if isinstance(event, str):
            data += record({"report-lost": 2, "buffer-lost": 3}[event])
        elif isinstance(event, tuple):
            data += record(first + 3, struct.pack("QQ", round((7000 + event[0]) * 1e9), round(event[0] * HZ) % 2**36))
        else:
            noise = hashlib.shake_128(str(event).encode()).digest(248)
            data += record(1, struct.pack("II", simulated.TIMER, round(event * HZ) % 2**32) + noise)
    return data


def read_replay():
    """Each item, with the CPU and GPU times in seconds just after it was read; and the device."""
    device, items, interrupts = gpu(), [], []
    signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
    fd = device.stream({5: 3})
    while not interrupts:
        ioctl(fd, DISABLE)
        ioctl(fd, ENABLE)
        select.select([fd], [], [], 100)
        data = read(fd, 264)
        items += [(item if isinstance(item, str) else item.hex(), round(time.monotonic() - 7000, 4),
                   round(device.timestamp() / HZ, 4)) for item in device.split(fd, data) if item != "EAGAIN"]
    cores = device.query(5)[8] if isinstance(device, simulated.Xe) else device.parameter(47)
    with open("/sys/class/drm/card0/device/device") as file:
        return items, cores, file.read()


class Command(simulated.Case):
    def setUp(self):
        super().setUp()
        self.scratch = self.dir / "scratch"
        self.scratch.mkdir()
        self.env["TMPDIR"] = str(self.scratch)
        self.addCleanup(lambda: self.assertEqual(os.listdir(self.scratch), []))

    def test_the_exit_status_is_the_commands(self):
        result = self.oatrace("simulate", "-g", "BMG", "sh", "-c", "cat /sys/class/drm/card0/device/vendor; exit 7",
                              status=7)
        self.assertEqual(result.stdout, "0x8086\n")

    def test_signals_reach_the_command(self):
        script = "trap 'exit 5' INT; trap 'exit 6' TERM; echo ready; while :; do sleep 0.01; done"
        for number, status in (signal.SIGINT, 5), (signal.SIGTERM, 6):
            with subprocess.Popen([harness.OATRACE, "simulate", "-g", "bmg", "sh", "-c", script], env=self.env,
                                  stdout=subprocess.PIPE,
                                  preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as child:
                child.stdout.readline()
                child.send_signal(number)
                self.assertEqual(child.wait(100), status)

    def test_bad_options_name_the_remedy(self):
        for options, remedy in [("", "-g tglgt2"), ("-g tgl", "tglgt2"), ("-g bmg --driver i915", "--driver xe"),
                                ("-g bmg --scenario x", "game, compute"), ("-g bmg --speed 0", "from 0.001"),
                                ("-g bmg --fault x@1s", "report-lost"), ("-g bmg --fault wedge@1", "unit"),
                                ("-g bmg --fault wedge@1s+1s", "no duration"), ("-g hsw --fault backwards", "only xe"),
                                ("-g bmg --machine kernel=6.1", "6.8"), ("-g bmg --machine drift", "parts per"),
                                ("-g rkl --machine cores=0xff", "6 cores"), ("-g bmg --replay x", "leave out -g"),
                                ("-g bmg --totals no/such", "cannot write no/such"), ("--replay x", "No such file")]:
            self.assertIn(remedy, self.refused("simulate", *options.split(), "--", "echo", "ran"))
        self.assertIn("cannot run no-such", self.refused("simulate", "-g", "bmg", "no-such"))

    def test_the_log_lists_the_ioctls(self):
        self.call("-g bmg --log log", Command.open_twice)
        lines = [line.split(maxsplit=1)[1] for line in (self.dir / "log").read_text().splitlines()]
        self.assertEqual([line for line in lines if "CONFIG" in line or "EBUSY" in line or "CLOSE" in line],
                         ["ADD_CONFIG 1", "STREAM_OPEN EBUSY", "CLOSE unit=0"])

    @staticmethod
    def open_twice():
        device = gpu()
        os.close([device.stream(), device.stream()][0])


class Replay(simulated.Case):
    def test_records_come_back_in_order_and_the_clocks_follow_them(self):
        # The first gap outlasts two wraps and ends before the next correlation; the second passes 2^36 ticks.
        events = [(222,), 223, 223.5, 224, (224.1,), "report-lost", 224.5, "buffer-lost", 824, 824.25, (824.3,),
                  (3600,), "buffer-lost", "report-lost", 3600.5, (3601,)]
        for xe in False, True:
            (self.dir / "file").write_bytes(igt_file(xe, events))
            items, cores, device = self.call("--replay file", read_replay)
            self.assertEqual((cores, device), (0x1e, "0x9a78\n"))
            self.assertEqual([item for item, _, _ in items],
                             [item if isinstance(item, str) else item.hex()
                              for item in simulated.igt_items(self.dir / "file")])
            self.assertEqual([times for item, *times in items if "lost" not in item],
                             [[event, round(event % (2**36 / HZ), 4)] for event in events
                              if isinstance(event, (int, float))])

    def test_a_bad_file_is_named(self):
        whole = igt_file(False, [(1,), 2, (3,)])
        for data, cause in [(b"", "not a file of"), (b"hello, world" * 9, "not an oatrace or IGT"),
                            (whole + bytes(64), f"byte {len(whole)} has the wrong size"),
                            (whole + record(1, bytes(128)), "wrong size, 136"), (whole[:16], "no device record"),
                            (igt_file(False, [2]), "no clock correlation")]:
            (self.dir / "file").write_bytes(data)
            self.assertRegex(self.refused("simulate", "--replay", "file", "true"), f"cannot replay file: .*{cause}")

    def test_a_cut_file_from_a_pipe_gives_what_is_whole(self):
        data = igt_file(True, [(1,), 2, 2.5])[:-1].decode("latin-1")
        self.assertEqual(len(self.call("--replay -", read_replay, input=data, encoding="latin-1")[0]), 1)


@harness.needs_program("i915-perf-recorder")
class Igt(simulated.Case):
    def test_its_recorder_gets_the_true_totals(self):
        self.call("-g tglgt2 --speed 5 --totals totals.json --log log", Igt.record_for_a_second)
        totals, items = self.totals(), simulated.igt_items(self.dir / "file")
        self.assertEqual((simulated.sum_by_context(items, "a32"), len(items)), (totals["contexts"], totals["reports"]))
        output = self.run_program("i915-perf-reader", "-c", "GpuBusy,EuActive", "file").stdout
        game = re.findall(r"hw_id=0x80\b.*?GpuBusy: ([\d.]+).*?EuActive: ([\d.]+)", output, re.S)
        self.assertGreater(len(game), 10)
        for busy, active in game[:-1]:
            self.assertEqual(float(busy), 100)
            self.assertAlmostEqual(float(active), 52, delta=5)

    @staticmethod
    def record_for_a_second():
        with subprocess.Popen("i915-perf-recorder -m RenderBasic -o file".split(), stdout=subprocess.DEVNULL) as child:
            while child.poll() is None and "REG_READ" not in Path("log").read_text().partition("STREAM_OPEN")[2]:
                time.sleep(0.1)
            child.send_signal(signal.SIGINT)


if __name__ == "__main__":
    harness.main()
