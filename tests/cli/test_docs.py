"""Runs the commands that the manual shows, with a simulated GPU wherever they need one."""
import re
import shutil

import harness

PAGES = [harness.SOURCE / "README.md", harness.SOURCE / "CONTRIBUTING.md", *sorted(harness.SOURCE.glob("docs/*.md"))]

# These install, build or download, which other tests and CI itself do.
NOT_RUN = re.compile(r"^(scripts/|\.ci/|benchmarks/|cmake|sudo|micromamba|cc |oatrace-fetch-metrics)")

OATRACE = r"""#!/bin/bash
[ -z "$OATRACE_SIMULATED" ] || exec "$REAL" "$@"
gpu=(-g sklgt2)
case "$*" in
*MediaSet*) gpu=(-g mtlgt2) ;;
*eu-stall*) gpu=(-g bmg) ;;
*"-d 03:00.0"*|*"-d 04:00.0"*) gpu=(-g tglgt2 --machine second-gpu) && set -- "${@/03:00.0/04:00.0}" ;;
esac
case $1 in
record)
    [[ " $* " =~ " -t "|" -- " ]] || set -- "$@" -t "$([[ $* =~ trigger ]] && echo 1s || echo 1h)"
    exec "$REAL" simulate "${gpu[@]}" --speed 100 -- "$REAL" "$@" ;;
devices|metrics) exec "$REAL" simulate "${gpu[@]}" -- "$REAL" "$@" ;;
control) for _ in {1..100}; do "$REAL" "$@" && exit; sleep 0.1; done; exit 1 ;;
check|diff) "$REAL" "$@"; [ $? -le 1 ] ;;
*) exec "$REAL" "$@" ;;
esac
"""

APP = r"""#!/bin/sh
printf 'Dumping shader asm for CS (src_hash 0x1):\n0x00002000: nop\n' >&2
oatrace mark begin frame; sleep 0.1; oatrace mark end frame
"""


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


class Manual(harness.Case):
    def install(self, name, text):
        (self.dir / name).write_text(text)
        (self.dir / name).chmod(0o755)

    def prepare(self):
        """The programs and files that the examples take for granted."""
        self.use_xml()
        for folder in ("bin", "build", "inputs"):
            (self.dir / folder).mkdir()
        self.install("bin/oatrace", OATRACE)
        self.install("bin/ssh", '#!/bin/sh\nshift\nexec "$@"\n')
        for name in ("game", "bench", "transcode", "load-level"):
            self.install(name, "#!/bin/sh\nsleep 0.1\n")
        self.install("app", APP)
        (self.dir / "records.bin").write_bytes(bytes(range(64)))
        (self.dir / "build/oatrace").symlink_to(self.dir / "bin/oatrace")
        (self.dir / "build/oatrace-query-example").symlink_to(harness.BUILD / "oatrace-query-example")
        (self.dir / "format").symlink_to(harness.SOURCE / "format")
        (self.dir / "ranges.csv").write_text(blocks_of(harness.SOURCE / "docs/analysis.md", "csv")[0])
        (self.dir / "system.pftrace").touch()
        self.env.update(PATH=f"{self.dir / 'bin'}:{self.env['PATH']}", REAL=str(harness.OATRACE),
                        OATRACE_RUNTIME_DIR=str(self.dir))
        marks = 'for n in 1 2 3; do "$REAL" mark begin frame; sleep 1; "$REAL" mark end frame; done'
        self.oatrace("simulate", "-g", "bmg", "--speed", 20, "--", harness.OATRACE, "record", "--eu-stall", "-o",
                     "inputs/run.oat", "--", "sh", "-c", marks)

    @harness.needs_reference
    @harness.needs_program("protoc")
    def test_every_example_runs(self):
        self.prepare()
        examples = [(page.name, block) for page in PAGES for block in blocks_of(page, "sh")]
        self.assertGreater(len(examples), 15)
        for page, block in examples:
            script = "\n".join(line for line in block.splitlines() if not NOT_RUN.match(line))
            for name in set(re.findall(r"[\w*-]+\.oat\b", script)):
                for copy in {name.replace("*", number) for number in "12"}:
                    shutil.copy(self.dir / "inputs/run.oat", self.dir / copy)
            with self.subTest(page=page, script=script):
                self.run_program("bash", "-e", "-c", script + "\nwait", text=False)

    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
                path = page.parent / target if target else page
                self.assertTrue(path.exists(), f"{page.name}: {target}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                    self.assertIn(anchor, [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings],
                                  page.name)


if __name__ == "__main__":
    harness.main()
