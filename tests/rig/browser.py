"""Debian's Chromium, and what a page of a stranger's can do in it."""

import contextlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

from tests.rig.cache import require_packages

# The browser finds this name on loopback, as after DNS rebinding, and no other name at all.
STRANGER = "stranger.example"
_NAMES = f"MAP {STRANGER} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE 10.89.*"
_POST = "([url, body, mode]) => fetch(url, {method: 'POST', body, mode}).then(reply => reply.text(), () => null)"


@contextlib.contextmanager
def chromium():
    require_packages("chromium", "fonts-dejavu-core")
    with sync_playwright() as playwright:
        flags = [f"--host-resolver-rules={_NAMES}", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


class EmptyPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def log_message(self, *_):
        pass


class Site:
    """The stranger's site. Each method gives the status that its request gets from a port on loopback."""

    def __init__(self, browser, port):
        self.page, self.origin = browser.new_page(), f"http://{STRANGER}:{port}"

    def _post(self, url, body, mode):
        with self.page.expect_response(url) as sent:
            self.page.evaluate(_POST, [url, json.dumps(body), mode])
        return sent.value.status

    def post_as_text(self, port, path, body):
        """No preflight request asks for permission first."""
        self.page.goto(self.origin)
        return self._post(f"http://127.0.0.1:{port}{path}", body, "no-cors")

    def post_by_its_own_name(self, port, path, body):
        """The page has come from that very port, so the browser lets it read the reply too."""
        self.page.goto(f"http://{STRANGER}:{port}/health")
        return self._post(f"http://{STRANGER}:{port}{path}", body, "same-origin")

    def get_by_its_own_name(self, port, path):
        return self.page.goto(f"http://{STRANGER}:{port}{path}").status


@contextlib.contextmanager
def strangers_site():
    with chromium() as browser, ThreadingHTTPServer(("127.0.0.1", 0), EmptyPage) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Site(browser, server.server_port)
        finally:
            server.shutdown()
