"""The simulated drivers answer, and refuse, as the kernels do."""
import ctypes
import os
import re
import select
import signal
import stat
import struct
import subprocess
import time
from pathlib import Path

import harness
import simulated
from simulated import CONFIG, DISABLE, ENABLE, FLEX, INFO, SWITCH, UUID, VALID, address, buffer, chain, gpu, header, \
    inside, ioctl, read

BOTH = "-g tglgt2", "-g tglgt2 --driver xe"
OTHER_UUID = UUID[:-1] + "0"
THROTTLE = 0x6458


def wait_for_reports(fd):
    select.select([fd], [], [], 100)


def is_ready(fd):
    return bool(select.select([fd], [], [], 0)[0])


def load_every_set(path):
    """The errors from adding the registers of each set, and the number of sets."""
    device, errors = gpu(), []
    sets = Path(path).read_text().split("<set ")[1:]
    for text in sets:
        lists = {"NOA": [], "OA": [], "FLEX": []}
        for kind, block in re.findall(r'<register_config[^>]*type="(\w+)"(.*?)</register_config>', text, re.S):
            lists[kind] += [(int(number, 16), 0) for number in set(re.findall(r'address="(\w+)"', block))]
        result = device.add_config(*lists.values())
        errors += [result] if isinstance(result, str) else [device.remove_config(result)]
    return [error for error in errors if error], len(sets)


class Discovery(simulated.Case):
    @inside("-g bmg")
    def test_nodes_lead_to_sysfs_and_back(self):
        self.assertEqual(sorted(os.listdir("/dev/dri")), ["by-path", "card0", "renderD128"])
        fd = os.dup(os.open("/dev/dri/renderD128", os.O_RDWR))
        for status in os.fstat(fd), os.stat("/dev/dri/by-path/pci-0000:03:00.0-render"):
            self.assertEqual((stat.S_ISCHR(status.st_mode), status.st_rdev), (True, os.makedev(226, 128)))
        self.assertEqual(os.readlink(f"/proc/self/fd/{fd}"), "/dev/dri/renderD128")
        self.assertEqual(sorted(os.listdir("/sys/dev/char/226:128/device/drm")), ["card0", "renderD128"])
        self.assertEqual(Path("/sys/class/drm/card0/device/device").read_text(), "0xe20b\n")
        self.assertEqual(Path("/sys/class/drm/card0/device/tile0/gt1/freq0/rp0_freq").read_text(), "2850\n")
        resolved = buffer(4096)
        simulated.LIBC.realpath(b"/sys/class/drm/card0/device", resolved)
        self.assertEqual(resolved.value, b"/sys/devices/pci0000:00/0000:03:00.0")

    @inside("-g bmg")
    def test_the_stat_calls_of_an_old_glibc_see_the_node(self):
        node = b"/dev/dri/renderD128"
        for name, arguments, flags in [("xstat", [node], []), ("lxstat", [node], []), ("fxstat", [gpu().fd], []),
                                       ("fxstatat", [-100, node], [0])]:
            for symbol in f"__{name}", f"__{name}64":
                status = buffer(256)
                self.assertEqual(simulated.LIBC[symbol](1, *arguments, status, *flags), 0, symbol)
                self.assertIn(os.makedev(226, 128), struct.unpack_from("6Q", status), symbol)

    @inside("-g tglgt2 --machine foreign-gpu --machine second-gpu=bmg --machine pci-id=0x9aff")
    def test_libdrm_finds_each_gpu(self):
        drm, devices = ctypes.CDLL("libdrm.so.2"), (ctypes.c_void_p * 8)()
        drm.drmGetVersion.restype = ctypes.c_void_p
        found = []
        count = drm.drmGetDevices2(1, devices, 8)
        for device in devices[:count]:
            nodes, _, _, bus, ids = struct.unpack("PiiPP", ctypes.string_at(device, 32))
            node = ctypes.string_at(struct.unpack("3P", ctypes.string_at(nodes, 24))[2])
            version = drm.drmGetVersion(os.open(node, os.O_RDWR))
            found.append((struct.unpack("HBBB", ctypes.string_at(bus, 5)),
                          struct.unpack("HH", ctypes.string_at(ids, 4)),
                          ctypes.string_at(struct.unpack("P", ctypes.string_at(version + 16, 8))[0])))
        self.assertEqual(sorted(found), [((0, 0, 2, 0), (0x8086, 0x9aff), b"i915"),
                                         ((0, 1, 0, 0), (0x1002, 0x73bf), b"amdgpu"),
                                         ((0, 4, 0, 0), (0x8086, 0xe20b), b"xe")])

    @inside("--machine no-gpu")
    def test_a_machine_can_have_no_gpu(self):
        self.assertFalse(os.path.exists("/dev/dri"))
        self.assertFalse(os.path.exists("/proc/sys/dev/i915"))

    @inside("-g acmgt3")
    def test_i915_shows_fused_cores_and_both_clocks(self):
        device = gpu()
        self.assertEqual([device.parameter(n) for n in (4, 33, 34, 47, 51, 57, 54, 999)],
                         [0x56a1, 28, 448, "EINVAL", 19200000, 38400000, 7, "EINVAL"])
        topology = device.query(1)
        self.assertEqual(struct.unpack_from("<8HBI", topology), (0, 1, 32, 16, 1, 4, 5, 2, 1, 0xfffffff0))
        self.assertEqual(topology[21:], bytes(8) + b"\xff" * 56)
        self.assertEqual(device.query(99), "EINVAL")

    @inside("-g tglgt2")
    def test_i915_lists_engines_only_into_a_zeroed_head(self):
        device = gpu()
        self.assertEqual([device.query(2, 0, bytes(at) + b"\1") for at in (0, 15)], ["EINVAL", "EINVAL"])
        self.assertEqual(device.query(2, 0, bytes(16) + b"\1")[0], 5)

    @inside("-g sklgt2 --machine kernel=4.14")
    def test_an_old_i915_lacks_parameters_queries_and_properties(self):
        device = gpu()
        self.assertEqual([device.parameter(n) for n in (46, 47, 51, 54, 57)], [1, 7, "EINVAL", "EINVAL", "EINVAL"])
        self.assertEqual(device.query(1), "EINVAL")
        self.assertEqual(device.stream({8: 1000000}), "EINVAL")
        self.assertEqual(ioctl(device.stream(), CONFIG, device.config), "EINVAL")

    @inside("-g bmg")
    def test_xe_lists_its_units_and_wants_exact_sizes(self):
        device = gpu()
        self.assertEqual(device.units(), [(0, 63, 19200000, [0, 4, 4]), (2, 63, 19200000, []),
                                          (1, 63, 19200000, [2, 3]), (1, 63, 19200000, [2, 3])])
        self.assertEqual(struct.unpack_from("HHIQ", device.query(5)), (0, 1, 16, 0xfffff))
        self.assertEqual(struct.unpack_from("9I", device.query(4)), (1, 1, 5, 2, 1, 20, 3, 1, 8))
        self.assertEqual(device.query(3, extra=8), "EINVAL")
        self.assertEqual(device.query(6, struct.pack("4Hi", 0, 0, 0, 0, time.CLOCK_PROCESS_CPUTIME_ID)), "EINVAL")

    @inside("-g bmg --machine kernel=6.11")
    def test_early_xe_has_one_media_unit_and_no_buffer_size(self):
        device = gpu()
        self.assertEqual([unit[:2] for unit in device.units()], [(0, 1), (1, 1)])
        self.assertEqual(device.stream({12: 1 << 20}), "EINVAL")

    def test_early_xe_counts_each_eu_of_xe2_twice(self):
        for options, kind, mask in [("-g lnl --machine kernel=6.11", 4, 0xffff), ("-g lnl", 5, 0xff),
                                    ("-g pvc --machine kernel=6.11", 4, 0xff)]:
            self.assertEqual(self.call(options, Discovery.eu_mask), [0, kind, 8, mask], options)

    @staticmethod
    def eu_mask():
        return struct.unpack_from("HHIQ", gpu().query(5), 64)

    @inside("-g bmg --machine kernel=6.8")
    def test_the_first_xe_has_no_oa(self):
        self.assertEqual((gpu().query(8), gpu().add_config(flex=FLEX)), ("EINVAL", "EINVAL"))


class Configs(simulated.Case):
    @inside(*BOTH)
    def test_a_config_is_checked_and_outlives_its_process(self):
        device, entry = gpu(), Path("/sys/class/drm/card0/metrics", UUID)
        self.assertEqual(device.add_config(), "EINVAL")
        self.assertEqual(device.add_config(flex=FLEX, uuid="x" * 36), "EINVAL")
        self.assertEqual(device.add_config(mux=[(0x2358, 1)]), "EINVAL")
        if not os.fork():
            device.add_config(flex=FLEX)
            os._exit(0)
        os.wait()
        self.assertEqual(device.add_config(flex=FLEX), "EADDRINUSE")
        config = int((entry / "id").read_text())
        self.assertEqual([device.remove_config(config), device.remove_config(config)], [0, "ENOENT"])
        self.assertFalse(entry.exists())

    @inside("-g tglgt2")
    def test_i915_keeps_three_lists_and_reads_them_back(self):
        device, flex = gpu(), buffer(16)
        self.assertEqual(device.add_config(mux=FLEX), "EINVAL")
        self.assertEqual(device.add_config(mux=[(0x9888, 7)], flex=FLEX), 2)
        self.assertEqual(struct.unpack("Q40x2Q", device.query(3, 1)), (2, 1, 2))
        reply = device.query(3, 2, struct.pack("48s36x3I3Q", UUID.encode(), 0, 0, 2, 0, 0, address(flex)))
        self.assertEqual(struct.unpack_from("36s3I", reply, 48), (UUID.encode(), 1, 0, 2))
        self.assertEqual(list(struct.iter_unpack("II", flex.raw)), FLEX)
        self.assertEqual(device.query(3, 2, OTHER_UUID.encode()), "ENOENT")

    @inside("-g sklgt2")
    def test_i915_clears_the_bits_that_its_workarounds_own(self):
        device, mux = gpu(), buffer(24)
        device.add_config(mux=[(register, 0xffffffff) for register in (0xe180, 0x20cc, 0x9888)])
        device.query(3, 2, struct.pack("48s36x3I3Q", UUID.encode(), 3, 0, 0, address(mux), 0, 0))
        self.assertEqual(struct.unpack("6I", mux.raw)[1::2], (0xdfffdfff, 0xfffefffe, 0xffffffff))

    @inside("-g lnl")
    def test_xe2_refuses_the_mux_registers_of_earlier_gpus(self):
        device = gpu()
        for register in 0xd04, 0xd0c, 0x9840, 0x9888:
            self.assertEqual(device.add_config(mux=[(register, 0)]), "EINVAL", hex(register))

    @harness.needs_reference
    def test_every_register_of_every_published_set_is_accepted(self):
        for path in sorted(harness.METRICS.glob("*/oa-*.xml")):
            with self.subTest(path):
                errors, count = self.call(f"-g {path.stem[3:]} --driver {path.parent.name}", load_every_set, str(path))
                self.assertEqual(errors, [])
                self.assertGreater(count, 1)


class Opening(simulated.Case):
    @inside("-g mtlgt2")
    def test_i915_refuses_bad_properties(self):
        device = gpu()
        for changes, error in [({11: 1}, "EINVAL"), ({3: 0}, "EINVAL"), ({4: 10}, "EINVAL"), ({5: 32}, "EINVAL"),
                               ({7: address(32)}, "ENODEV"), ({8: 99999}, "EINVAL"), ({9: 0}, "EINVAL"),
                               ({9: 1, 10: 0}, "EINVAL"), ({9: 2, 10: 0}, "EINVAL"), ({4: 14}, "EINVAL"),
                               ({1: 5}, "ENOENT"), ({6: 1}, "EINVAL"), ({2: None}, "EINVAL"), ({4: None}, "EINVAL"),
                               ({3: 77}, "EINVAL")]:
            self.assertEqual(device.stream(changes), error, changes)
        self.assertEqual(device.open(flags=8), "EINVAL")
        self.assertIsInstance(device.open(flags=7), int)
        self.assertEqual([device.stream(), device.stream({3: 77}), device.stream({2: None})],
                         ["EBUSY", "EBUSY", "EINVAL"])
        self.assertIsInstance(device.stream({4: 14, 9: 2, 10: 0}), int)
        self.assertEqual(device.stream({4: None, 9: 2, 10: 0}), "EINVAL")

    @inside("-g bmg")
    def test_xe_refuses_bad_properties(self):
        device = gpu()
        for changes, error in [({14: 1}, "EINVAL"), ({1: 4}, "EINVAL"), ({4: 0x500}, "EINVAL"), ({1: 2}, "EINVAL"),
                               ({7: 9}, "ENOENT"), ({9: 1}, "EINVAL"), ({2: None}, "EINVAL"), ({4: None}, "EINVAL"),
                               ({12: 3 << 20}, "EINVAL"), ({12: 1 << 17, 13: 228}, "EINVAL"), ({10: 1}, "EINVAL"),
                               ({3: 77}, "EINVAL")]:
            self.assertEqual(device.stream(changes), error, changes)
        self.assertEqual([device.observe(0, chain([(2, 1)] * 17)), device.observe(0, 0)], ["E2BIG", "EFAULT"])
        fence, info = buffer(8), buffer(40)
        fd = device.stream({12: 1 << 17, 10: 1, 11: address(struct.pack("QIIQQ16x", 0, 2, 1, address(fence), 9))})
        self.assertEqual((ioctl(fd, INFO, info), struct.unpack_from("Q", info, 8), fence.raw[0]), (0, (1 << 17,), 9))
        self.assertTrue(os.get_inheritable(fd))
        self.assertEqual(device.stream({3: 77}), "EBUSY")

    @inside(*(options + " --machine unprivileged" for options in BOTH))
    def test_the_paranoid_switch_keeps_users_out_until_it_is_cleared(self):
        device = gpu()
        self.assertEqual([device.add_config(flex=FLEX), device.open({3: 2})], ["EACCES", "EACCES"])
        for switch in [*Path("/proc/sys/dev/i915").glob("*paranoid"), *Path("/proc/sys/dev/xe").glob("*paranoid")]:
            switch.write_text("0\n")
        self.assertIsInstance(device.stream(), int)

    @inside("-g tglgt2 --machine unprivileged --machine paranoid=0 --machine max-sample-rate=3000")
    def test_the_rate_cap_binds_users(self):
        device = gpu()
        self.assertEqual(device.stream({5: 11}), "EACCES")  # 4687 Hz
        self.assertIsInstance(device.stream({5: 12}), int)

    @inside("-g tglgt2 --machine perfmon")
    def test_cap_perfmon_is_enough(self):
        self.assertIsInstance(gpu().stream({5: 2}), int)

    def test_conditions_of_the_machine_show_as_errors(self):
        for options, errors in [("-g tglgt2 --machine no-oa", ["E524", "E524"]),
                                ("-g bmg --machine no-oa", ["ENODEV", "ENODEV"]),
                                ("-g bmg --machine busy", [1, "EBUSY"]),
                                ("-g bmg --machine open-error=ETIMEDOUT", [1, "ETIMEDOUT"]),
                                ("-g tglgt2 --machine config-error=12", ["ENOMEM", "EINVAL"])]:
            self.assertEqual(self.call(options, Opening.add_and_open), errors, options)

    @staticmethod
    def add_and_open():
        device = gpu()
        return device.add_config(flex=FLEX), device.open({3: 1})

    @inside("-g tglgt2 --fault wedge@0")
    def test_a_wedged_i915_refuses_only_work(self):
        device = gpu()
        self.assertEqual(ioctl(device.fd, THROTTLE), 0)
        os.close(device.stream())
        self.assertEqual([ioctl(device.fd, THROTTLE), ioctl(device.fd, 0xc008646d, bytes(8))], ["EIO", "EIO"])
        self.assertEqual(ioctl(device.stream(), CONFIG, device.config), device.config)
        self.assertIsInstance(device.timestamp(), int)

    @inside("-g bmg --fault wedge@0")
    def test_a_wedged_xe_refuses_everything_on_its_node(self):
        device = gpu()
        fd = device.stream()
        self.assertEqual([device.timestamp(), ioctl(device.fd, 0xc0406400, bytes(64))], ["ECANCELED", "ECANCELED"])
        self.assertEqual(ioctl(fd, CONFIG, chain([(3, device.config)])), device.config)

    @inside(*BOTH)
    def test_a_unit_stays_busy_until_its_last_holder_is_killed(self):
        device = gpu()
        fd = device.stream()
        holder = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[fd])
        os.close(fd)
        self.assertEqual(device.stream(), "EBUSY")
        holder.send_signal(signal.SIGKILL)
        holder.wait()
        self.assertIsInstance(device.stream(), int)


class Reading(simulated.Case):
    @inside("-g tglgt2")
    def test_i915_reads_whole_records(self):
        device = gpu()
        fd = device.stream()
        wait_for_reports(fd)
        self.assertEqual([read(fd, 263), len(read(fd, 527))], ["ENOSPC", 264])
        self.assertEqual(is_ready(fd), True)
        self.assertEqual([ioctl(fd, DISABLE), ioctl(fd, DISABLE), read(fd), ioctl(fd, INFO)], [0, 0, "EIO", "EINVAL"])
        before = device.timestamp()
        ioctl(fd, ENABLE)
        os.set_blocking(fd, True)
        self.assertGreater(header(device.split(fd, read(fd))[0])[1], before)

    @inside("-g bmg --machine kernel=6.17")
    def test_xe_reads_bare_reports_and_waits_for_enough(self):
        device = gpu()
        fd = device.stream({13: 100})
        wait_for_reports(fd)
        self.assertEqual([read(fd, 575), len(read(fd, 576 * 100 + 575))], ["ENOSPC", 576 * 100])
        self.assertEqual([ioctl(fd, DISABLE), read(fd)], [0, "EINVAL"])

    @inside("-g hsw")
    def test_nothing_shows_before_the_timer_and_the_newest_report_is_held_back(self):
        device = gpu()
        device.format, device.config = 5, device.add_config(boolean=[(0x2710, 0)])
        fd = device.stream({8: 10**12})
        time.sleep(0.02)
        self.assertEqual([read(fd), is_ready(fd)], ["EAGAIN", False])
        os.close(fd)
        fd = device.stream({5: 17, 8: 100000})
        wait_for_reports(fd)
        newest = header(device.split(fd, read(fd))[-1])[1]
        self.assertGreaterEqual(device.timestamp() - newest, 1 << 18)

    @inside("-g tglgt2")
    def test_a_blocking_read_does_not_wait_for_the_timer_if_reports_are_there(self):
        device = gpu()
        fd = device.stream({8: 10**12})
        time.sleep(0.02)
        self.assertEqual(read(fd), "EAGAIN")
        os.set_blocking(fd, True)
        signal.alarm(60)
        self.assertGreaterEqual(len(device.split(fd, read(fd))), 45)  # a period is 427 us

    @inside(*BOTH)
    def test_pollin_outlasts_disabling_but_is_not_raised_while_disabled(self):
        device = gpu()
        fd = device.stream()
        wait_for_reports(fd)
        self.assertEqual((ioctl(fd, DISABLE), is_ready(fd)), (0, True))
        os.close(fd)
        fd = device.open({6: 1}) if isinstance(device, simulated.Xe) else device.open(flags=7)
        time.sleep(0.02)
        self.assertFalse(is_ready(fd))

    @inside("-g bmg")
    def test_xe_lets_a_disabled_stream_be_drained_and_signals_only_enough_reports(self):
        fd = gpu().stream({13: 100})
        time.sleep(0.05)
        ioctl(fd, DISABLE)
        os.set_blocking(fd, True)
        signal.alarm(60)
        self.assertEqual(len(read(fd, 576)), 576)
        os.set_blocking(fd, False)
        signalled = []
        while read(fd, 576) != "EAGAIN":
            signalled.append(is_ready(fd))
        self.assertEqual(signalled[-101:], [True] + [False] * 100)

    @inside("-g tglgt2 --fault report-lost@1us")
    def test_the_restart_after_an_i915_overflow_forgets_a_lost_report(self):
        device = gpu()
        fd = device.stream({5: 1})
        time.sleep(0.03)
        self.assertEqual(device.split(fd, read(fd)), ["buffer-lost"])

    @inside(*BOTH)
    def test_a_slow_reader_overflows_the_buffer(self):
        device = gpu()
        fd = device.stream({5: 1})  # 65536 reports take 14 ms
        time.sleep(0.03)
        self.assertEqual(device.split(fd, read(fd))[0], "buffer-lost")

    @inside("-g tglgt2 --speed 10", "-g tglgt2 --driver xe --speed 10")
    def test_a_new_config_takes_over_without_a_jump_or_a_flush(self):
        device = gpu()
        fd = device.stream()
        stalls_only = device.add_config(flex=[(0xe458, 0x5fff)], uuid=OTHER_UUID)
        xe = isinstance(device, simulated.Xe)
        time.sleep(0.05)
        self.assertEqual(ioctl(fd, CONFIG, chain([(3, 99)]) if xe else 99), "ENODEV" if xe else "EINVAL")
        self.assertEqual(ioctl(fd, CONFIG, chain([(3, stalls_only)]) if xe else stalls_only), device.config)
        values = [simulated.counters(report, "a32")["A7"][0] for report in device.collect(fd, 0.1)]
        steps = [(after - before) % (1 << 40) for before, after in zip(values, values[1:])]
        self.assertGreater(steps[0], 0)
        self.assertEqual(sum(steps[-100:]), 0)
        self.assertLess(max(steps), 96 * 555000)  # every EU for the clocks of one period

    @inside("-g sklgt2 --speed 10")
    def test_a_filtered_stream_hides_other_contexts(self):
        device, context = gpu(), buffer(8)
        ioctl(device.fd, 0xc008646d, context)
        self.assertEqual(gpu().open({1: context.raw[0], 3: 2}), "ENOENT")
        headers = [header(report) for report in device.collect(device.stream({1: context.raw[0]}), 0.1)]
        self.assertEqual({number for _, _, number in headers}, {0x80, 0xffffffff})
        self.assertTrue(all(flags & SWITCH for flags, _, number in headers if number != 0x80))

    def test_context_ids_follow_their_generation(self):
        invalid = 0xffffffff
        for options, valid_bit, timer, switch in [
                ("-g bdw", 1 << 25, [[0, invalid], [1, 0x80], [1, 0x100]], None),
                ("-g tglgt2", VALID, [[0, invalid], [1, 0x80], [1, 0x100]], None),
                ("-g tglgt2 --driver xe", VALID, [[0, 0xffe0], [1, 0x80], [1, 0x100]], None),
                ("-g mtlgt2", VALID, [[0, 0], [0, 0x80], [0, 0x100]], [[0, 0], [1, 0x80], [1, 0x100]]),
                ("-g bmg", VALID, [[0, 0]], [[0, 0], [1, 0x80], [1, 0x100]])]:
            self.assertEqual(self.call(options + " --speed 10", Reading.ids, valid_bit), [timer, switch or timer])

    @staticmethod
    def ids(valid_bit):
        device = gpu()
        headers = [header(report) for report in device.collect(device.stream(), 0.1)]
        return [sorted({(int(bool(flags & valid_bit)), number) for flags, _, number in headers
                        if flags & SWITCH == reason}) for reason in (0, SWITCH)]

    @inside("-g sklgt2")
    def test_report_ids_carry_the_clock_ratios(self):
        device = gpu()
        flags = header(device.collect(device.stream(), 0.01)[0])[0]
        self.assertEqual([flags & 511, (flags >> 25) + ((flags >> 9 & 3) << 7)], [69, 69])  # 1150 MHz

    def test_gen11_pins_half_its_cores_unless_told_otherwise(self):
        for full, eus in (False, 32), (True, 64):
            self.call("-g icl --totals totals.json", Reading.pinned, full)
            self.assertEqual(self.totals()["eus"], eus)

    @staticmethod
    def pinned(full):
        device, sseu = gpu(), buffer(32)
        ioctl(device.fd, 0xc0186474, struct.pack("IIQQ", 0, 32, 7, address(sseu)))
        device.collect(device.stream({7: address(sseu) if full else None}), 0.01)


if __name__ == "__main__":
    harness.main()
