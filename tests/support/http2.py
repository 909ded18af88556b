"""An HTTP/2 origin and client on plain sockets, so that tests control every window."""

import contextlib
import socket
import ssl
import threading
from dataclasses import dataclass, field

import h2.config
import h2.connection
import h2.events

from support.origin import bound_to_new_port
from support.proxy import PATIENCE

RESET, STALL = object(), object()


class Http2Origin:
    """A route maps a path to (headers, chunks, trailers), the last two optional.

    The chunk RESET resets the stream, and STALL leaves it open. `sent` counts each path's bytes,
    `ended` names those that are done with, and `uploads` holds each request's body.
    """

    def __init__(self, routes, authority):
        self.routes, self.sent, self.ended, self.uploads = routes, {}, set(), {}
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._tls.set_alpn_protocols(["h2"])
        authority.issue_cert("127.0.0.1").configure_cert(self._tls)
        self._listener = bound_to_new_port()
        self._listener.listen()
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, path):
        return f"https://127.0.0.1:{self.port}{path}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        state = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        paths, bodies = {}, {}
        with contextlib.suppress(OSError), self._tls.wrap_socket(client, server_side=True) as tls:
            state.initiate_connection()
            while True:
                busy = [self._send_some(state, key, paths[key], bodies) for key in list(bodies)]
                tls.settimeout(None)
                tls.sendall(state.data_to_send())
                tls.settimeout(0 if any(busy) else None)
                try:
                    if not (data := tls.recv(65536)):
                        break
                except ssl.SSLWantReadError:
                    continue
                for event in state.receive_data(data):
                    self._handle(state, event, paths, bodies)
        self.ended.update(paths.values())

    def _handle(self, state, event, paths, bodies):
        if isinstance(event, h2.events.RequestReceived):
            paths[event.stream_id] = path = dict(event.headers)[b":path"].decode()
            self.uploads[path] = bytearray()
        elif isinstance(event, h2.events.DataReceived):
            self.uploads[paths[event.stream_id]] += event.data
            state.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif isinstance(event, h2.events.StreamEnded):
            path = paths[event.stream_id]
            headers, chunks, trailers = [*self.routes[path], None, None][:3]
            state.send_headers(event.stream_id, [(":status", "103"), ("link", "</hint>")])
            state.send_headers(event.stream_id, [(":status", "200"), *headers.items()])
            bodies[event.stream_id], self.sent[path] = (iter(chunks or ()), trailers), 0
        elif isinstance(event, h2.events.StreamReset):
            bodies.pop(event.stream_id, None)
            self.ended.add(paths[event.stream_id])

    def _send_some(self, state, stream_id, path, bodies):
        """Chunks must fit a frame. Gives whether anything could be sent."""
        if state.local_flow_control_window(stream_id) < 16384:
            return False
        chunks, trailers = bodies[stream_id]
        chunk = next(chunks, None)
        if isinstance(chunk, bytes):
            state.send_data(stream_id, chunk)
            self.sent[path] += len(chunk)
            return True
        if chunk is STALL:
            del bodies[stream_id]
            return True
        if chunk is RESET:
            state.reset_stream(stream_id, 2)
        elif trailers:
            state.send_headers(stream_id, list(trailers.items()), end_stream=True)
        else:
            state.end_stream(stream_id)
        del bodies[stream_id]
        self.ended.add(path)
        return True


@dataclass
class Stream:
    id: int
    headers: dict = field(default_factory=dict)
    trailers: dict = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    end: str | None = None
    stalled: bool = False

    @property
    def status(self):
        return int(self.headers[":status"])


class Http2Client:
    """One tunnel through the proxy. A stalled stream is read, but its window is never reopened."""

    def __init__(self, proxy, port):
        self._authority = f"127.0.0.1:{port}"
        tunnel = socket.create_connection(("127.0.0.1", proxy.port), PATIENCE)
        tunnel.sendall(f"CONNECT {self._authority} HTTP/1.1\r\n\r\n".encode())
        assert b" 200 " in tunnel.recv(1024)
        trust = ssl.create_default_context(cafile=proxy.ca_file)
        trust.set_alpn_protocols(["h2", "http/1.1"])
        self._tls = trust.wrap_socket(tunnel, server_hostname="127.0.0.1")
        self.protocol = self._tls.selected_alpn_protocol()
        self._state = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="utf8"))
        self._state.initiate_connection()
        self._state.increment_flow_control_window(2**30)
        self._streams = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tls.close()

    def start(self, path, method="GET", upload=b"", stalled=False):
        stream = Stream(self._state.get_next_available_stream_id(), stalled=stalled)
        self._streams[stream.id] = stream
        target = [(":scheme", "https"), (":authority", self._authority), (":path", path)]
        self._state.send_headers(stream.id, [(":method", method), *target], end_stream=not upload)
        for start in range(0, len(upload), 16384):
            self.read_until(lambda: self._state.local_flow_control_window(stream.id) >= 16384)
            last = start + 16384 >= len(upload)
            self._state.send_data(stream.id, upload[start : start + 16384], end_stream=last)
        self._tls.sendall(self._state.data_to_send())
        return stream

    def fetch(self, path, **options):
        return self.finish(self.start(path, **options))

    def finish(self, stream):
        if stream.stalled:
            stream.stalled = False
            self._state.increment_flow_control_window(2**30, stream.id)
        self.read_until(lambda: stream.end)
        return stream

    def cancel(self, stream):
        self._state.reset_stream(stream.id, 8)
        self._tls.sendall(self._state.data_to_send())

    def read_until(self, condition):
        while not condition():
            self._tls.sendall(self._state.data_to_send())
            data = self._tls.recv(65536)
            assert data, "the proxy closed the connection"
            for event in self._state.receive_data(data):
                if stream := self._streams.get(getattr(event, "stream_id", None)):
                    self._handle(stream, event)

    def _handle(self, stream, event):
        if isinstance(event, h2.events.ResponseReceived):
            stream.headers = dict(event.headers)
        elif isinstance(event, h2.events.TrailersReceived):
            stream.trailers = dict(event.headers)
        elif isinstance(event, h2.events.DataReceived):
            stream.body += event.data
            if not stream.stalled:
                self._state.acknowledge_received_data(event.flow_controlled_length, stream.id)
        elif isinstance(event, h2.events.StreamEnded):
            stream.end = "whole"
        elif isinstance(event, h2.events.StreamReset):
            stream.end = stream.end or "reset"
