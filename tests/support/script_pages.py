"""Builds pages whose scripts report what they saw, and finds their exported copies."""

import base64
import json
import struct
import zlib

from support.browsing import chromium_path
from support.commands import warcsieve
from support.origin import Reply

# check(name, function) keeps each function's result, or its error, for `results_of`.
PRELUDE = """
const checks = {};
const check = (name, run) => checks[name] = (async () => run())().catch(e => 'failed: ' + e);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const add = node => document.body.appendChild(node);
const on = (target, type) => new Promise((resolve, reject) => {
  target.addEventListener(type, resolve);
  target.addEventListener('error', () => reject('error event'));
});
const until = async test => {
  while (!test()) await new Promise(resolve => requestAnimationFrame(resolve));
};
// A crawl waits only so long for a silent worker or frame. New timers keep it waiting.
const awaited = async promise => {
  let done = false;
  promise.finally(() => done = true);
  for (let ms = 20; !done; ms++) await new Promise(resolve => setTimeout(resolve, ms));
  return promise;
};
const width = async image => (await until(() => image.naturalWidth), image.naturalWidth);
const json = (...request) => fetch(...request).then(reply => reply.json());
const xhr = (method, url, body, properties) => {
  const request = new XMLHttpRequest();
  request.open(method, url);
  Object.assign(request, properties).send(body);
  return on(request, 'load').then(() => request);
};
"""


def png(width):
    def chunk(kind, data):
        checksum = struct.pack(">I", zlib.crc32(kind + data))
        return struct.pack(">I", len(data)) + kind + data + checksum

    header = struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(width + 1)))
    return Reply(b"\x89PNG\r\n\x1a\n" + chunks + chunk(b"IEND", b""), "image/png")


def wav():
    header = base64.b64decode("UklGRmQfAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YUAfAAA=")
    return Reply(header + bytes([128]) * 8000, "audio/wav")


def js(code):
    return Reply(code, "text/javascript")


def css(code):
    return Reply(code, "text/css")


def data(value, **options):
    return Reply(json.dumps(value), "application/json", **options)


def html(body, head=""):
    return f'<!doctype html><head><meta charset="utf-8">{head}</head><body>{body}</body>'


def checking(checks, body="", head=""):
    """A page that runs each of `checks`, which maps a name to (JavaScript function body, ...)."""
    calls = "\n".join(f"check('{name}', async () => {{{row[0]}}});" for name, row in checks.items())
    return html(f"{body}<script>{calls}</script>", f"<script>{PRELUDE}</script>{head}")


def result_of(page, name):
    patience = "new Promise(resolve => setTimeout(resolve, 60000, 'no result'))"
    return page.evaluate(f"name => Promise.race([checks[name], {patience}])", name)


def exported(folder, origin, path):
    return (folder / origin.authority.replace(":", "_") / path).as_uri()


def mirrored(origin, folder):
    """Mirrors with a browser and moves the copy. The result gives the file: URL of a path."""
    chromium_path()
    options = ("--browser", "--delay", 0, "--settle", 120, "--no-check")
    warcsieve("mirror", origin.url(), "-o", folder / "site", *options, cwd=folder)
    moved = (folder / "site").rename(folder / "moved é site")
    return lambda path: exported(moved, origin, path)
