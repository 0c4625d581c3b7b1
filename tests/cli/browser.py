"""Drives headless Chromium through the DevTools protocol, over a pipe."""
import base64
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import unittest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--remote-debugging-pipe"]
PATIENCE = 120
SHIFT, CONTROL = 8, 2

needs_chromium = unittest.skipUnless(CHROMIUM, "chromium is not installed")


class Browser:
    """One tab. `problems` and `requests` gather what has happened since the last open()."""

    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(prefix="oatrace-chromium-", ignore_cleanup_errors=True)
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()

        def place_pipes():
            """Chromium reads descriptor 3 and writes 4."""
            for place, copy in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD, 5) for end in (commands, replies)], 3):
                os.dup2(copy, place)

        flags = FLAGS + [f"--user-data-dir={self.profile.name}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen([CHROMIUM, *flags, "about:blank"], preexec_fn=place_pipes, close_fds=False,
                                        start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)
        self.unread, self.count, self.session, self.events = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.commands)
        os.close(self.replies)
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            more = select.select([self.replies], [], [], PATIENCE)[0] and os.read(self.replies, 1 << 20)
            if not more:
                raise RuntimeError("Chromium does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.count += 1
        os.write(self.commands, json.dumps({"id": self.count, "method": method, "params": params,
                                            **self.session}).encode() + b"\0")
        while (message := self.receive()).get("id") != self.count:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def happened(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    @property
    def problems(self):
        return self.happened("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
                             "Page.javascriptDialogOpening")

    @property
    def requests(self):
        return [event["request"]["url"] for event in self.happened("Network.requestWillBeSent")]

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.settle()

    def open(self, path, width=1200, height=1400):
        self.resize(width, height)
        self.events = []
        self.call("Page.navigate", url=path.as_uri())
        while not self.happened("Page.loadEventFired"):
            self.receive()
        self.settle()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def settle(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def each(self, selector, expression="it.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(it => {expression})")

    def boxes(self, selector):
        return self.each(selector, "it.getBoundingClientRect().toJSON()")

    def mouse(self, kind, x, y, **details):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **details)

    def hover(self, x, y):
        self.mouse("Moved", x, y)
        self.settle()

    def drag(self, x, y, to_x, modifiers=0, clicks=1):
        self.mouse("Pressed", x, y, button="left", clickCount=clicks, modifiers=modifiers)
        self.mouse("Moved", to_x, y, button="left", buttons=1, modifiers=modifiers)
        self.mouse("Released", to_x, y, button="left", clickCount=clicks, modifiers=modifiers)
        self.settle()

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        box = self.boxes(selector)[0]
        x = box["x"] + box["width"] / 2
        self.drag(x, box["y"] + box["height"] / 2, x)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
