"""Firefox for tests that look at pages, driven through its own Marionette protocol."""

import contextlib
import itertools
import json
import os
import re
import shutil
import socket
import subprocess

import pytest

# No name resolves, and nothing starts that would want one.
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.manage-offline-status": False,
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.startup.page": 0,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.ipc.processPrelaunch.enabled": False,
}


class Firefox:
    """One tab. Looking for an element waits for it, also across a navigation."""

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._numbers = itertools.count()
        self._read()
        self.call("NewSession", timeouts={"implicit": 60_000})

    def call(self, command, **parameters):
        text = json.dumps([0, next(self._numbers), f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(text), text))
        self._stream.flush()
        _, _, error, result = self._read()
        assert not error, f"{command} {parameters}: {error['error']}: {error['message']}"
        return result.get("value", result) if isinstance(result, dict) else result

    def _read(self):
        length = b""
        while (digit := self._stream.read(1)) not in (b":", b""):
            length += digit
        return json.loads(self._stream.read(int(length)))

    def _find(self, using, value):
        return next(iter(self.call("FindElement", using=using, value=value).values()))

    def open(self, url):
        self.call("Navigate", url="about:blank")
        self.call("Navigate", url=url)

    def click(self, selector):
        self.call("ElementClick", id=self._find("css selector", selector))

    def type(self, selector, text):
        self.call("ElementSendKeys", id=self._find("css selector", selector), text=text)

    def point_at(self, selector):
        """A click on whatever lies over the element, such as the area of an image map."""
        origin = self.call("FindElement", using="css selector", value=selector)
        # A pointer hits only what has been painted, which comes some time after the load.
        painted = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        self.call("ExecuteAsyncScript", script=painted, args=[])
        moves = [{"type": "pointerMove", "origin": origin, "x": 0, "y": 0}]
        moves += ({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up"))
        self.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": moves}])

    def see(self, text):
        self._find("xpath", f"//body//*[not(self::script)][text()[contains(., '{text}')]]")

    def frame(self, name):
        self.enter(f"[name={name}]")

    def enter(self, selector):
        """Goes into a frame of the top page."""
        self.call("SwitchToFrame", id=None)
        self.call("SwitchToFrame", element=self._find("css selector", selector))

    def reload(self):
        self.call("Refresh")

    def back(self):
        self.call("Back")


@contextlib.contextmanager
def launched_firefox(profile):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox on PATH")
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    environment = os.environ | {"HOME": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, text=True, **streams) as process:
        try:
            announced = (re.search(r"Listening on port (\d+)", line) for line in process.stdout)
            port = int(next(filter(None, announced))[1])
            with socket.create_connection(("127.0.0.1", port), timeout=180) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
