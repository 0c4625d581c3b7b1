"""docs/limits.md, "Recording": the recorder keeps to its limits, and goes on recording."""
import os
import socket

import harness
from recording import RecorderCase, own_set

DUMP_REQUEST = b"\xfe\xf8\x03\x00" + bytes(16)


class Limits(RecorderCase):
    def connect(self):
        control, = (self.dir / f"oatrace-{os.geteuid()}").glob("*/control")
        client = socket.socket(socket.AF_UNIX)
        self.addCleanup(client.close)
        client.settimeout(120)
        client.connect(str(control))
        return client

    def test_a_name_has_up_to_32_bytes(self):
        self.record("-g tglgt2", f"--name {'n' * 32} -- oatrace mark --recorder {'n' * 32} point here")
        self.assertEqual(self.fact("Markers"), 1)
        self.assertIn("1 to 32", self.record("-g tglgt2", f"--name {'n' * 33} -t 1ms", status=2))

    def test_the_seventeenth_client_takes_the_place_of_the_first(self):
        with self.running("-g tglgt2", "--ring 1M") as process:
            clients = [self.connect() for _ in range(17)]
            self.assertEqual(clients[0].recv(1), b"")
            clients[1].sendall(DUMP_REQUEST)
            self.assertEqual(clients[1].recv(4, socket.MSG_WAITALL), bytes(4))  # a piece of the recording
            self.oatrace("control", "stop")
            self.ends(process)

    def test_a_fifth_dump_is_refused_until_one_is_done(self):
        def dump(**options):
            return self.oatrace("control", "dump", "dump.oat", **options)

        with self.running("-g tglgt2", "--ring 4M -p 14us") as process:
            # A dump stays under way only if it is more than its socket holds.
            with socket.socket(socket.AF_UNIX) as probe:
                held = 3 * probe.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF)
            if held > 3 << 20:
                self.skipTest("sockets hold too much here")
            self.wait_until(lambda: dump() and (self.dir / "dump.oat").stat().st_size > held)
            clients = []
            while len(clients) < 4:
                client = self.connect()
                client.sendall(DUMP_REQUEST)
                clients += [client] * (client.recv(4, socket.MSG_WAITALL) == bytes(4))
            self.assertIn("4 dumps are under way", dump(status=2).stderr)
            for client in clients:
                client.close()
            self.wait_until(lambda: dump(status=None).returncode == 0)
            self.oatrace("control", "stop")
            self.ends(process)

    def test_what_a_reader_would_refuse_is_not_recorded(self):
        names = [f"C{n:0254}" for n in range(65)]
        counters = "".join(f'<counter symbol_name="{name}" equation="A 7 READ"/>' for name in names)
        guid = "11111111-2222-3333-4444-555555555555"
        self.define_sets(own_set("Mine", guid, 1, "Own").replace("<register_config", counters + "<register_config"))
        self.assertIn("16384 bytes", self.record("-g tglgt2", f"-t 1ms -c {','.join(names)}", status=2))
        self.assertEqual(list(self.dir.glob("*.oat*")), [])

    def test_more_passes_than_a_recording_has_streams(self):
        self.define_sets(*(own_set(f"S{n}", f"11111111-2222-3333-4444-{n:012}", n, f"Own{n}") for n in range(1025)))
        counters = ",".join(f"Own{n}" for n in range(1025))
        self.assertIn("1024 streams", self.record("-g tglgt2", f"-t 1ms -c {counters}", status=2))


if __name__ == "__main__":
    harness.main()
