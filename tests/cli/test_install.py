"""`cmake --install` and the Debian package, as their users meet them."""
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import built
import harness
from harness import BUILD, SOURCE
from igt_files import busy_capture

OUTSIDE = SOURCE / "tests/outside"
LIBDIR = harness.setting("CMAKE_INSTALL_LIBDIR")


def commands():
    return re.findall(r"^  (\w+) ", built.output_of(harness.OATRACE, "--help"), re.M)


def options_of(*command):
    return re.findall(r"^ +(?:-\w, )?(--[\w-]+)", built.output_of(*command, "--help"), re.M)


@built.plain_build_only
class Installed(harness.Case):
    """Installs into one folder, and then moves that to `prefix`."""

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="oatrace-install-")
        cls.addClassCleanup(folder.cleanup)
        built.output_of("cmake", "--install", BUILD, "--prefix", Path(folder.name, "first"))
        cls.prefix = Path(folder.name, "first").rename(Path(folder.name, "moved"))


class Program(Installed):
    @harness.needs_recorder
    def test_it_finds_its_simulator_from_any_prefix_and_through_a_link(self):
        shutil.copytree(self.prefix, self.dir / "my tools", symlinks=True)
        (self.dir / "link").symlink_to("my tools/bin/oatrace")
        self.env["OATRACE_RUNTIME_DIR"] = str(self.dir)
        self.run_program("./link", "simulate", "-g", "bmg", "--", "./link", "record", "-t", "50ms", "-o", "x.oat")
        self.assertIn("simulated", self.run_program("./link", "report", "x.oat").stdout)

    @harness.needs_program("protoc")
    def test_the_schema_is_whole(self):
        self.run_program("protoc", "-I", self.prefix / "share/oatrace", "oatrace.proto", "-o", "schema")

    def test_the_headers_and_the_manual_are_all_there(self):
        for folder, files in ("include/oatrace", built.HEADERS), ("share/doc/oatrace/docs", SOURCE.glob("docs/*")):
            self.assertEqual({path.name for path in (self.prefix / folder).iterdir()}, {path.name for path in files})


@harness.needs_program("c++")
class Linking(Installed):
    def setUp(self):
        super().setUp()
        self.capture = busy_capture(reports=100)
        self.capture.write(self.dir / "in.record")

    def assert_works(self, program, is_shared):
        self.assertEqual("liboatrace.so.0" in built.output_of("readelf", "-d", self.dir / program), is_shared)
        result = self.run_program(self.dir / program, "in.record", env={"LD_LIBRARY_PATH": str(self.prefix / LIBDIR)})
        self.assertEqual(int(result.stdout), len(self.capture.intervals) + 1)

    def test_through_pkg_config_which_needs_no_other_package(self):
        self.env.update(PKG_CONFIG_LIBDIR=str(self.prefix / LIBDIR / "pkgconfig"), PKG_CONFIG_PATH="")
        for compiler, source in (built.CC, "reports.c"), ("c++", "reports.cpp"):
            for asked, linked in ([], []), (["--static"], ["-static"]):
                with self.subTest(source=source, linked=linked):
                    flags = self.run_program("pkg-config", *asked, "--cflags", "--libs", "oatrace").stdout
                    self.run_program(compiler, *linked, OUTSIDE / source, *shlex.split(flags), "-o", "reports")
                    self.assert_works("reports", not linked)

    def test_through_find_package(self):
        self.run_program("cmake", "-S", OUTSIDE, "-B", ".", f"-Doatrace_ROOT={self.prefix}")
        self.run_program("cmake", "--build", ".")
        for program in "c-shared", "c-static", "cpp-shared", "cpp-static":
            self.assert_works(program, program.endswith("shared"))


@harness.needs_program("groff")
class ManPages(Installed):
    def page(self, name):
        result = self.run_program("groff", "-man", "-ww", "-Tutf8", "-P-cbou", self.prefix / f"share/man/man1/{name}.1")
        self.assertEqual(result.stderr, "")
        return result.stdout

    def test_each_says_all_that_the_help_says_in_the_same_characters(self):
        programs = {f"oatrace-{name}": [harness.OATRACE, name] for name in commands()}
        programs["oatrace-fetch-metrics"] = [self.prefix / "bin/oatrace-fetch-metrics"]
        for name, command in programs.items():
            with self.subTest(name):
                page = "".join(self.page(name).split())
                for line in built.output_of(*command, "--help").replace("Usage:", "").splitlines():
                    if not re.fullmatch(r"\w+:", line):
                        self.assertIn("".join(line.split()), page)

    def test_the_main_one_leads_to_all_the_others(self):
        pages = {path.stem for path in (self.prefix / "share/man/man1").iterdir()}
        self.assertEqual({"oatrace", *re.findall(r"(oatrace-[\w-]+)\(1\)", self.page("oatrace"))}, pages)


@harness.needs_program("bash")
class Completion(Installed):
    def offered(self, *words):
        """What bash offers for the last word, with the options for readline, such as "-o default" for file names."""
        script = """compopt() { echo "$*"; }; source "$1"; shift; COMP_WORDS=(oatrace "$@") COMP_CWORD=$#
                    typed=${COMP_WORDS[-1]}; _oatrace oatrace "${typed#=}"; printf '%s\\n' "${COMPREPLY[@]}" """
        result = self.run_program("bash", "-uc", script, "bash",
                                  self.prefix / "share/bash-completion/completions/oatrace", *words)
        self.assertEqual(result.stderr, "")
        return [line for line in result.stdout.splitlines() if line]

    def test_every_command_and_every_option_is_offered(self):
        self.assertEqual(self.offered(""), [*commands(), "help", "--help", "--version"])
        self.assertEqual(self.offered("help", "ver"), ["verify"])
        for name in commands():
            self.assertEqual(self.offered(name, "--"), options_of(harness.OATRACE, name))

    def test_values_and_files_are_offered_where_they_belong(self):
        files = ["-o default"]
        for line, expected in {"report ": files, "report a.oat --by s": ["span", "sample"], "report --top ": [],
                               "report -b int": ["-o nospace", "interval="], "report --ascii ": files,
                               "report --format =": ["text", "csv", "json"], "report --format = j": ["json"],
                               "report --format = csv ": files, "report -d 0000 : 03 : 00.0 ": files,
                               "report -- --": files, "convert --format p": ["perfetto", "pprof"],
                               "convert a.oat -o ": files, "metrics --platform tgl": ["tglgt1", "tglgt2"],
                               "stalls --by r": ["reason"], "check --by sp": ["span"], "diff a --vs ": files,
                               "diff --by ": ["total", "marker"], "nonsense ": [], "nonsense -": []}.items():
            self.assertEqual(self.offered(*line.split(" ")), expected, line)

    @harness.needs_recorder
    def test_verbs_and_programs_are_offered(self):
        self.assertEqual(self.offered("mark", "-r", "lab", ""), ["begin", "end", "point"])
        self.assertEqual(self.offered("control", "dump", ""), ["-o default"])
        self.assertEqual(self.offered("simulate", "--driver", ""), ["i915", "xe"])
        self.assertIn("bash", self.offered("simulate", "-g", "bmg", "--", "bas"))
        self.assertNotIn("--period", self.offered("record", "game", "--per"))


@built.plain_build_only
@harness.needs_program("dpkg-shlibdeps")
@harness.needs_program("file")
class Debian(harness.Case):
    def test_the_package_is_complete_and_says_nothing_of_where_it_was_built(self):
        # With make as the generator, cpack would first rebuild what other tests are running.
        made = self.run_program("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.dir,
                                "-D", "CPACK_CMAKE_GENERATOR=Ninja", "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none")
        self.assertNotIn("Warning", made.stderr)
        package, = self.dir.glob("oatrace_*.deb")
        self.run_program("dpkg-deb", "-R", package, "root")
        root = self.dir / "root"
        depends = re.findall(r"(?:^|, )([^ ,\n]+)", built.output_of("dpkg-deb", "-f", package, "Depends"))
        self.assertLessEqual({"libc6", "libzstd1", "libprotobuf-c1", "libexpat1"}, set(depends))
        self.assertEqual("libdrm2" in depends, harness.RECORDER)
        for name in ("bin/oatrace-fetch-metrics", f"{LIBDIR}/liboatrace.so", f"{LIBDIR}/liboatrace.a",
                     "share/man/man1/oatrace.1.gz", "share/bash-completion/completions/oatrace"):
            self.assertTrue((root / "usr" / name).exists(), name)
        self.assertIn("oatrace 0.", self.run_program(root / "usr/bin/oatrace", "--version").stdout)
        notice = (root / "usr/share/doc/oatrace/copyright").read_text()
        self.assertIn((SOURCE / "LICENSE").read_text(), notice)
        self.assertEqual("dygraphs" in notice, b"Dygraph" in (root / "usr/bin/oatrace").read_bytes())
        for path in root.rglob("*"):
            for place in SOURCE, BUILD, self.dir:
                self.assertFalse(path.is_file() and f"{place}/".encode() in path.read_bytes(), f"{path} names {place}")


if __name__ == "__main__":
    harness.main()
