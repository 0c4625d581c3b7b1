"""What a capture needs from the kernel, and what the recorded command gets from the recorder."""
import os
import pwd
import shutil
import unittest

import harness
from recording import RecorderCase


class Capabilities(RecorderCase):
    def test_cap_perfmon_is_enough_even_above_the_rate_cap(self):
        for gpu in "tglgt2", "bmg":
            self.record(f"-g {gpu} --machine perfmon", "-p 7us -t 10ms")
            self.assert_whole_and_true()

    def test_anyone_may_record_once_the_paranoid_switch_is_off(self):
        for gpu in "tglgt2", "bmg":
            self.record(f"-g {gpu} --machine unprivileged --machine paranoid=0", "-t 10ms")
            self.assert_whole_and_true()


class Inheritance(RecorderCase):
    def test_the_command_inherits_no_descriptor_of_the_recorders(self):
        for gpu in "tglgt2", "bmg":
            listing = "env -u LD_PRELOAD ls /proc/self/fd"
            result = self.script(f"-g {gpu}", f"{listing} >before; oatrace record -- {listing}")
            self.assertEqual(result.stdout, (self.dir / "before").read_text())

    def test_the_command_gets_default_signal_handling_but_nohup_holds(self):
        show = "oatrace record -- grep -E 'Sig(Ign|Blk)' /proc/self/status"
        for ignored, mask in ("INT QUIT PIPE", 0), ("INT HUP", 1):
            result = self.script("-g tglgt2", f"exec env --default-signal sh -c \"trap '' {ignored}; {show}\"")
            self.assertEqual([int(line.split()[1], 16) & 0x7fffffff for line in result.stdout.splitlines()], [0, mask])


@unittest.skipUnless(os.geteuid() == 0, "only root can act as if under sudo")
class Sudo(RecorderCase):
    def setUp(self):
        super().setUp()
        self.user = pwd.getpwnam("nobody")
        self.env.update(SUDO_UID=str(self.user.pw_uid), SUDO_GID=str(self.user.pw_gid), PATH=f"{self.dir}:{os.defpath}")
        self.dir.chmod(0o1777)
        shutil.copy(harness.OATRACE, self.dir)

    def as_user(self, uid, *arguments, **options):
        environment = {"ASAN_OPTIONS": "detect_leaks=0", **options.pop("env", {})}
        return self.run_program(self.dir / "oatrace", *arguments, user=uid, group=uid, extra_groups=[], env=environment,
                                **options)

    def test_the_command_runs_as_the_invoking_user_who_owns_the_file(self):
        result = self.script("-g tglgt2", "oatrace record -- env -u LD_PRELOAD sh -c "
                             "'grep -E \"^(Uid|Gid|Groups|CapEff):\" /proc/self/status; echo $USER $HOME'")
        uid, gid = str(self.user.pw_uid), str(self.user.pw_gid)
        groups = sorted(os.getgrouplist("nobody", self.user.pw_gid))
        self.assertEqual(result.stdout.split(), ["Uid:", *[uid] * 4, "Gid:", *[gid] * 4, "Groups:", *map(str, groups),
                                                 "CapEff:", "0" * 16, "nobody", self.user.pw_dir])
        owner = (self.dir / "oatrace.oat").stat()
        self.assertEqual((owner.st_uid, owner.st_gid), (self.user.pw_uid, self.user.pw_gid))

    def test_the_invoking_user_reaches_the_recorder_and_another_does_not(self):
        (self.dir / "roots").mkdir(0o755)
        with self.running("-g tglgt2", "--ring 1M") as process:
            folder, = (self.dir / f"oatrace-{self.user.pw_uid}").iterdir()
            stranger = self.as_user(54321, "control", "stop", env={"OATRACE_RECORDER": str(folder)}, status=2)
            self.assertIn("Permission denied", stranger.stderr)
            self.as_user(self.user.pw_uid, "mark", "point", "mine")
            self.as_user(self.user.pw_uid, "control", "dump", "roots/x.oat", status=2)
            self.as_user(self.user.pw_uid, "control", "dump", "dump.oat")
            self.as_user(self.user.pw_uid, "control", "stop")
            self.ends(process)
        for file in "dump.oat", "oatrace.oat":
            self.assertEqual((self.dir / file).stat().st_uid, self.user.pw_uid)
            self.assertEqual(self.fact("Markers", file), 1)


if __name__ == "__main__":
    harness.main()
