"""oatrace-fetch-metrics, against folders and a loopback server."""
import functools
import hashlib
import http.server
import re
import signal
import subprocess
import threading

import harness

SCRIPT = harness.SOURCE / "scripts/oatrace-fetch-metrics"
UPSTREAM = {"i915": "lib/i915/perf-configs", "xe": "lib/xe/oa-configs"}
FILES = {"i915/oa-adl.xml": b"<metrics/>\n", "xe/oa-adl.xml": b"<metrics></metrics>\n", "xe/oa-bmg.xml": b"bmg"}


class Server(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if not self.server.cuts_short:
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Length", "1000")
        self.end_headers()
        self.wfile.write(b"<metr")
        self.server.has_begun.set()
        self.server.may_end.wait(60)

    def log_message(self, *arguments):
        pass


class Case(harness.Case):
    def setUp(self):
        super().setUp()
        self.env["no_proxy"] = "127.0.0.1"
        self.dest = self.dir / "data/oatrace/metrics"

    def fetched(self, folder=None):
        folder = folder or self.dest
        self.assertEqual(list(folder.glob(".*")), [])
        return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class MadeUpFiles(Case):
    """Runs a copy of the script that pins the checksums of FILES."""

    def setUp(self):
        super().setUp()
        sums = "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in FILES.items())
        self.script = self.dir / "fetch"
        self.script.write_text(re.sub(r"(?m)(^[0-9a-f]{64}  .*\n)+", sums, SCRIPT.read_text()))
        for name, data in FILES.items():
            self.upstream(name).parent.mkdir(parents=True, exist_ok=True)
            self.upstream(name).write_bytes(data)

    def upstream(self, name):
        driver, file = name.split("/")
        return self.dir / "an igt" / UPSTREAM[driver] / file

    def serve(self, cuts_short=False):
        server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Server, directory=self.dir / "an igt"))
        server.requests, server.cuts_short = [], cuts_short
        server.has_begun, server.may_end = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for cleanup in server.server_close, server.shutdown, server.may_end.set:
            self.addCleanup(cleanup)
        return server, f"http://127.0.0.1:{server.server_port}"

    def fetch(self, *arguments, **options):
        return self.run_program("sh", self.script, *arguments, **options)

    def test_a_checkout_is_copied_to_another_folder_for_the_platforms_named(self):
        self.fetch("--from", "an igt", "--dest=-else where", "BMG")
        self.assertEqual(self.fetched(self.dir / "-else where"), {"xe/oa-bmg.xml": b"bmg"})

    @harness.needs_program("curl")
    def test_only_files_that_are_missing_or_wrong_are_downloaded(self):
        server, url = self.serve()
        self.fetch("--url", url + "/")
        self.assertEqual(self.fetched(), FILES)
        (self.dest / "xe/oa-bmg.xml").write_bytes(b"damaged")
        server.requests.clear()
        self.fetch("--url", url)
        self.assertEqual(server.requests, ["/lib/xe/oa-configs/oa-bmg.xml"])
        self.assertEqual(self.fetched(), FILES)

    @harness.needs_program("curl")
    def test_a_wrong_or_missing_file_is_named_and_the_rest_still_arrive(self):
        self.upstream("i915/oa-adl.xml").write_bytes(b"tampered")
        self.upstream("xe/oa-adl.xml").unlink()
        for source in ("--url", self.serve()[1]), ("--from", "an igt"):
            self.assertRegex(self.fetch(*source, status=2).stderr,
                             r"(?s)perf-configs/oa-adl.xml has the wrong SHA-256.*cannot get .*oa-configs/oa-adl.xml")
            self.assertEqual(self.fetched(), {"xe/oa-bmg.xml": b"bmg"})

    @harness.needs_program("curl")
    def test_a_broken_download_leaves_the_old_file(self):
        server, url = self.serve(cuts_short=True)
        server.may_end.set()
        (self.dest / "xe").mkdir(parents=True)
        (self.dest / "xe/oa-bmg.xml").write_bytes(b"old")
        self.assertIn("cannot download", self.fetch("--url", url, "bmg", status=2).stderr)
        self.assertEqual(self.fetched(), {"xe/oa-bmg.xml": b"old"})

    @harness.needs_program("curl")
    def test_an_interrupted_download_leaves_nothing(self):
        server, url = self.serve(cuts_short=True)
        with subprocess.Popen(["sh", self.script, "--url", url], env=self.env, stderr=subprocess.DEVNULL) as process:
            self.assertTrue(server.has_begun.wait(60))
            process.send_signal(signal.SIGTERM)
            server.may_end.set()
        self.assertEqual((process.returncode, self.fetched()), (2, {}))

    def test_bad_arguments_are_refused_before_anything_is_written(self):
        for arguments, cause in [(["skl"], "no platform 'skl'"), (["--bogus"], "not an option"),
                                 (["--dest"], "needs a value"), (["--from", "nowhere"], "not a folder"),
                                 (["--url", "http://127.0.0.1:1"], "not both")]:
            self.assertIn(cause, self.fetch("--from", "an igt", *arguments, status=2).stderr)
        self.assertFalse(self.dest.exists())
        self.assertIn("adl bmg", self.fetch("--help").stdout)


class IntelsFiles(Case):
    @harness.needs_reference
    def test_the_pinned_checksums_are_those_of_intels_files_which_oatrace_then_finds(self):
        for driver, folder in UPSTREAM.items():
            (self.dir / "igt" / folder).parent.mkdir(parents=True)
            (self.dir / "igt" / folder).symlink_to(harness.METRICS / driver)
        self.run_program(SCRIPT, "--from", "igt")
        self.assertEqual(len(self.fetched()), 36)
        self.assertIn("RenderBasic", self.oatrace("metrics", "--platform", "bmg").stdout)


if __name__ == "__main__":
    harness.main()
