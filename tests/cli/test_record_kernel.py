"""The recorder copes with what the kernels answer where that is not what one would expect."""
import harness
from recording import RecorderCase, own_set


class Quirks(RecorderCase):
    def test_xe2_has_its_true_eus_on_a_kernel_that_counts_each_twice(self):
        for gpu, eus in ("lnl", 8 * 8), ("bmg", 20 * 8), ("pvc", 56 * 8), ("tglgt2", 6 * 16):
            self.record(f"-g {gpu} --driver xe --machine kernel=6.11 --speed 20", "-t 20ms")
            self.assertEqual(int(self.streams()[0]["eus"]), eus, gpu)

    def test_a_gpu_that_was_wedged_beforehand_is_called_so(self):
        for gpu in "tglgt2", "bmg":
            result = self.script(f"-g {gpu} --speed 20 --fault wedge@1s",
                                 "oatrace record -t 10ms -o x.oat 2>first || true; sleep 1; oatrace record -t 10ms",
                                 status=2)
            self.assertRegex(result.stderr, "^oatrace: .*is wedged.*\n$")

    def test_a_large_buffer_is_asked_only_of_a_gpu_that_can_fill_it(self):
        for gpu, is_asked in ("tglgt2", False), ("acmgt1", True):
            self.record(f"-g {gpu} --driver xe", "-p 4us -t 1ms")
            self.assertEqual("property 12=" in self.calls(), is_asked, gpu)

    def test_a_config_is_recognised_although_i915_has_cleared_bits_of_it(self):
        guid = "11111111-2222-3333-4444-555555555555"
        mux = '<register_config type="NOA"><register type="NOA" address="0x20cc" value="0x10001"/></register_config>'
        self.define_sets(own_set("One", guid, "0x4", "First").replace("</set>", mux + "</set>"))
        self.script("-g tglgt2 --speed 20", "oatrace record -m One -o x.oat -- sh -c 'kill -KILL $PPID' || true; "
                    "oatrace record -m One -t 10ms")
        self.assertEqual((self.calls().count("ADD_CONFIG"), self.truths()[-1]["config"]), (1, guid))


if __name__ == "__main__":
    harness.main()
