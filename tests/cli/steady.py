"""IGT files whose counters have just the values that a test asks for, under a metric set of the tests' own."""
import harness
from igt_files import HZ, Capture

STEP = HZ // 100  # ticks between reports: 10 ms
GUIDS = {"RenderBasic": "00000000-0000-0000-0000-000000000001", "Other": "00000000-0000-0000-0000-000000000002"}
SHARES = {"GpuBusy": "A0", "EuActive": "A7", "EuStall": "A8", "EuThreadOccupancy": "A9", "SamplerBottleneck": "B0",
          "Vf0Bottleneck": "B1", "Vf1Bottleneck": "B2", "VsBottleneck": "B3", "GTRequestQueue00Full": "B4",
          "Sampler00InputAvailable": "C0", "Sampler01InputAvailable": "C1", "Sampler00OutputReady": "C2",
          "Sampler01OutputReady": "C3"}
COUNTS = {"VsThreads": ("A1", "threads"), "SamplerTexels": ("A28", "texels"), "GtiReadThroughput": ("A30", "bytes"),
          "GtiWriteThroughput": ("A31", "bytes"), "PsEuStallPerThread": ("A29", "cycles")}
FIELDS = {**SHARES, **{name: field for name, (field, _) in COUNTS.items()}}


def counter(name, units, equation, extra=""):
    kind = "float" if units == "percent" else "uint64"
    return (f'<counter name="{name}" symbol_name="{name}" description="" data_type="{kind}" units="{units}" '
            f'semantic_type="event" equation="{equation}" {extra}/>')


def metric_set(symbol, names, watermarks):
    counters = [counter("GpuTime", "ns", "GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV"),
                counter("GpuCoreClocks", "cycles", "GPU_CLOCK 0 READ"),
                counter("AvgGpuCoreFrequency", "hz", "$GpuCoreClocks 1000000000 UMUL $GpuTime UDIV")]
    for name in names:
        read = f"{FIELDS[name][0]} {FIELDS[name][1:]} READ"
        mark = f'high_watermark="{watermarks[name]}"' if name in watermarks else ""
        counters.append(counter(name, "percent", read + " 100 UMUL $GpuCoreClocks FDIV", mark) if name in SHARES else
                        counter(name, COUNTS[name][1], read))
    return (f'<set name="{symbol}" symbol_name="{symbol}" chipset="TGLGT2" hw_config_guid="{GUIDS[symbol]}">'
            f'{"".join(counters)}</set>')


class Steady(Capture):
    """In `load`, a share is in percent and a count is for each clock. The clock runs at 50 times the timestamp."""
    load, clocks_per_tick = {}, 50

    def __init__(self, set_name="RenderBasic", **header):
        super().__init__(set_name=set_name, guid=GUIDS[set_name], **header)

    def run(self, ticks):
        clocks = ticks * self.clocks_per_tick
        deltas = {**dict.fromkeys(self.values, 0), "GPU_TIME": ticks, "GPU_CLOCK": clocks}
        deltas.update({FIELDS[name]: round(value * clocks / (100 if name in SHARES else 1))
                       for name, value in self.load.items()})
        self.values = {name: value + deltas[name] for name, value in self.values.items()}
        self.now += ticks
        return deltas

    def hold(self, seconds, context=0x80, **load):
        self.report(0, context)
        self.load = load
        self.reports(round(seconds * 100), STEP)
        return self


class Case(harness.Case):
    def setUp(self):
        super().setUp()
        self.define(FIELDS)

    def define(self, names, **watermarks):
        sets = metric_set("RenderBasic", names, watermarks) + metric_set("Other", ["GpuBusy"], {})
        (self.dir / "xml").mkdir(exist_ok=True)
        (self.dir / "xml/oa-tglgt2.xml").write_text(f"<metrics>{sets}</metrics>")
        self.env["OATRACE_METRICS"] = str(self.dir / "xml")

    def save(self, capture, name="run.record"):
        (self.dir / name).parent.mkdir(exist_ok=True)
        capture.write(self.dir / name)
        return name

    def steady(self, name="run.record", seconds=1, **load):
        return self.save(Steady().hold(seconds, **load), name)

    def with_gap(self, **load):
        """Two seconds, a gap of one, and two more."""
        capture = Steady().hold(2, **load)
        capture.lose_buffer(HZ)
        return self.save(capture.hold(2, **load), "gap.record")

    def cut_short(self, name):
        (self.dir / name).write_bytes((self.dir / name).read_bytes()[:-100])
        return name

    def simulate(self, machine, *arguments, output="run.oat"):
        self.oatrace("simulate", "--speed", 20, *machine.split(), "--", harness.OATRACE, "record", "-o", output,
                     *arguments, env={"OATRACE_RUNTIME_DIR": str(self.dir)})
        return output
