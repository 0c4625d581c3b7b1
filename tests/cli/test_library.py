"""What liboatrace promises to those who link it, and the examples of its manual."""
import re

import built
import harness
from built import CC, HEADERS
from harness import BUILD, SOURCE
from igt_files import PERIOD, busy_capture, context_name, ns_of

SHARED, STATIC = BUILD / "liboatrace.so", BUILD / "liboatrace.a"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-I", SOURCE / "include"]


class Symbols(harness.Case):
    def test_both_libraries_export_what_the_headers_declare_and_nothing_else(self):
        declared = built.declared_in(HEADERS)
        self.assertLessEqual({"oatrace_version", "oatrace_file_open", "oatrace_report"}, declared)
        self.assertEqual({name for name in declared if not re.fullmatch("oatrace_[a-z][a-z_]*", name)}, set())
        self.assertEqual(built.symbols("-D", "--defined-only", SHARED), declared)
        self.assertEqual(built.symbols("-g", "--defined-only", STATIC), declared)

    def test_the_shared_library_has_a_soname_and_versioned_symbols(self):
        self.assertIn("soname: [liboatrace.so.0]", built.output_of("readelf", "-d", SHARED))
        self.assertIn(" oatrace_version@@OATRACE_0\n", built.output_of("nm", "-D", SHARED))

    @built.plain_build_only
    def test_the_library_has_no_writable_data(self):
        sections = re.findall(r"^(\.t?(?:data|bss)\S*) +(\d+)", built.output_of("size", "-A", STATIC), re.M)
        self.assertIn(".data.rel.ro", [name[:12] for name, _ in sections])
        self.assertEqual([name for name, size in sections if int(size) and not name.startswith(".data.rel.ro")], [])
        self.assertNotIn("*COM*", built.output_of("objdump", "-t", STATIC))

    @built.plain_build_only
    def test_the_library_neither_prints_nor_exits_nor_uses_the_hidden_state_of_libc(self):
        forbidden = "exit abort printf puts perror stderr strtok rand random localtime gmtime setlocale setenv getopt"
        self.assertEqual(built.symbols("-u", STATIC) & set(forbidden.split()), set())

    def test_the_program_uses_only_the_public_functions(self):
        used = {name for name in built.needed_by(built.objects("cli")) if name.startswith("oat")}
        self.assertIn("oatrace_report", used)
        self.assertEqual(used - built.declared_in(HEADERS), set())

    def test_each_layer_includes_only_those_below_it(self):
        below = {"base": "", "engine": "base", "format": "base engine", "recorder": "base engine format",
                 "analyzer": "base engine format", "cli": "simulator/control.h", "simulator": "base",
                 "include/oatrace": ""}
        for layer, others in below.items():
            for path in (SOURCE / layer).rglob("*.[ch]"):
                for name in re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.M):
                    self.assertTrue(name.startswith((layer, "oatrace/", *others.split())), f"{path} includes {name}")


class Headers(harness.Case):
    def compile_each(self, *compiler):
        for header in HEADERS:
            (self.dir / f"{header.stem}.c").write_text(f"#include <oatrace/{header.name}>\n" * 2)
        self.run_program(*compiler, *STRICT, "-Wundef", "-Wshadow", "-fsyntax-only", *self.dir.glob("*.c"))

    @built.plain_build_only
    def test_each_stands_alone_as_c99_and_c11(self):
        self.compile_each(CC, "-std=c99", "-Wstrict-prototypes")
        self.compile_each(CC, "-std=c11")

    @built.plain_build_only
    @harness.needs_program("c++")
    def test_each_stands_alone_as_cpp(self):
        self.compile_each("c++", "-xc++", "-std=c++11")
        self.compile_each("c++", "-xc++", "-std=c++20")

    def test_the_umbrella_includes_all_the_others(self):
        rule = self.run_program(CC, *STRICT, "-MM", SOURCE / "include/oatrace/oatrace.h").stdout
        self.assertEqual(set(re.findall(r"\w+\.h\b", rule)), {path.name for path in built.ALL_HEADERS})


class Manual(harness.Case):
    """Each test builds one of the examples in docs/library.md."""
    examples = {name: code for code, name in
                re.findall(r"^```c\n(/\* (\w+)\.c: .*?)^```", (SOURCE / "docs/library.md").read_text(), re.M | re.S)}

    def build(self, name):
        (self.dir / f"{name}.c").write_text(self.examples[name])
        sanitize = [f"-fsanitize={harness.SANITIZE}"] if harness.SANITIZE else []
        self.run_program(CC, "-std=c11", *STRICT, *sanitize, f"{name}.c", SHARED, f"-Wl,-rpath,{BUILD}", "-o", name)
        return self.dir / name

    def test_every_example_has_a_test(self):
        self.assertEqual(set(self.examples), {"streams", "clocks", "capture", "frames"})
        self.assertEqual((SOURCE / "docs/library.md").read_text().count("```c\n"), len(self.examples))

    def test_reading(self):
        capture = busy_capture(reports=200)
        capture.lose_buffer(10 * PERIOD)
        capture.reports(3)
        self.oatrace("convert", capture.write(self.dir / "in.record"), "-o", "in.oat")
        streams = self.build("streams")
        self.assertEqual(self.run_program(streams, "in.oat").stdout,
                         f"tglgt2 RenderBasic: {len(capture.intervals) + 2} reports, 1 losses\n")
        self.assertIn("absent.oat", self.run_program(streams, "absent.oat", status=1).stderr)

    def test_reporting(self):
        capture = busy_capture(reports=400)
        owners = {owner for _, _, owner, _ in capture.intervals} - {None}
        lines = self.run_program(self.build("clocks"), capture.write(self.dir / "in.record")).stdout.splitlines()
        self.assertEqual(lines.pop(), f"covered {ns_of(capture.intervals[-1][1])} ns")
        self.assertCountEqual(lines, [f"{context_name(owner)}: {capture.sums(context=owner)['GPU_CLOCK']} clocks"
                                      for owner in owners])

    @harness.needs_recorder
    def test_recording_and_markers(self):
        self.env["OATRACE_RUNTIME_DIR"] = str(self.dir)
        capture, frames = self.build("capture"), self.build("frames")
        self.run_program(frames)
        self.assertRegex(self.oatrace("simulate", "-g", "tglgt2", "--", capture, frames).stdout,
                         r"^[1-9]\d* reports and 20 markers\n$")
        self.assertEqual([row["marker"] for row in self.table("report", "run.oat", "--by", "marker")], ["frame"] * 10)


if __name__ == "__main__":
    harness.main()
