"""The simulator's EU-stall streams follow the kernel's rules."""
import os
import select
import struct
import time

import harness
from simulated import DISABLE, ENABLE, STATUS, Case, chain, gpu, inside, ioctl, read
from stall_records import decode

GT, RATE, WAIT = 1, 2, 3
CORE_BYTES = 512 << 10


def open_stalls(*properties):
    fd = ioctl(gpu().fd, 0x4020644b, struct.pack("4Q", 0, 1, 0, chain(properties)))
    if isinstance(fd, int):
        os.set_blocking(fd, False)
    return fd


class Kernel(Case):
    @inside("-g pvc", "-g xe3p")
    def test_the_query_gives_the_record_size_the_buffer_and_the_rates(self):
        self.assertEqual(struct.unpack("<8xQQQ40x8Q", gpu().query(10)),
                         (1, 64, CORE_BYTES, 7, 251, 502, 753, 1004, 1255, 1506, 1757))

    @inside("-g mtlgt2 --driver xe", "-g bmg --machine no-eu-stall")
    def test_a_gpu_without_stalls_gives_enodev(self):
        self.assertEqual((gpu().query(10), open_stalls((GT, 0))), ("ENODEV", "ENODEV"))

    @inside("-g bmg")
    def test_opening_refuses_what_the_kernel_refuses(self):
        for properties in ([(RATE, 251)], [(GT, 1)], [(GT, 2)], [(GT, 0), (RATE, 250)], [(GT, 0), (RATE, 2008)],
                           [(GT, 0), (4, 1)], [(GT, 0), (WAIT, 0)], [(GT, 0), (WAIT, 20 * 8192 + 1)]):
            self.assertEqual(open_stalls(*properties), "EINVAL", properties)
        self.assertEqual(open_stalls(*[(GT, 0)] * 6), "E2BIG")
        fd = open_stalls((GT, 0), (RATE, 2007))
        self.assertEqual(open_stalls((GT, 0)), "EBUSY")
        self.assertEqual((read(fd), ioctl(fd, STATUS, bytes(40))), ("EINVAL", "EINVAL"))
        self.assertEqual((ioctl(fd, ENABLE), read(fd, 63), ioctl(fd, DISABLE), read(fd)), (0, "EINVAL", 0, "EINVAL"))
        os.close(fd)
        self.assertIsInstance(open_stalls((GT, 0)), int)

    @inside("-g lnl --scenario compute")
    def test_only_a_read_takes_back_pollin(self):
        fd = open_stalls((GT, 0))
        ioctl(fd, ENABLE)
        select.select([fd], [], [], 60)
        for request in DISABLE, ENABLE:
            self.assertEqual((ioctl(fd, request), select.select([fd], [], [], 0)[0]), (0, [fd]))

    @inside("-g lnl --scenario compute")
    def test_a_slow_reader_gets_eio_and_then_what_each_core_has_kept(self):
        fd = open_stalls((GT, 0), (RATE, 251))
        ioctl(fd, ENABLE)
        self.assertEqual(select.select([fd], [], [], 60)[0], [fd])
        time.sleep(0.4)
        self.assertEqual(read(fd), "EIO")
        first = read(fd, CORE_BYTES + 63)
        self.assertEqual(len(first), CORE_BYTES)
        self.assertEqual(decode(first[:64])["ip"], 0x4000 // 8)
        # That read reached only the lowest core, so the others still have their drops to tell.
        self.assertEqual(read(fd), "EIO")
        self.assertTrue(read(fd, 8 * CORE_BYTES).endswith(first * 7))


if __name__ == "__main__":
    harness.main()
