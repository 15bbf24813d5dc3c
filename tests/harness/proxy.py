"""An HTTP proxy on loopback that logs requests, adds latency and injects faults."""

import contextlib
import http.client
import socket
import struct
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from harness.machine import ACCESS_KEY, REGION, SECRET_KEY

# These answer in place of the server, with a status and one of S3's error codes.
REFUSALS = {
    "503": (503, "SlowDown"),
    "409": (409, "ConditionalRequestConflict"),
    "403": (403, "AccessDenied"),
    "full": (507, "XMinioStorageFull"),
    "expired": (400, "ExpiredToken"),
}

OTHER_FAULTS = {
    "reset": "resets the connection before the server sees the request",
    "stall": "says nothing until the rules are cleared; the server never sees the request",
    "late": "says nothing, and passes the request on when the rules are cleared",
    "cut": "passes it on, and sends half of the reply",
    "trickle": "passes it on, sends a few bytes of the reply in four seconds, and hangs up",
    "lost": "passes it on, and closes the connection without a reply",
    "lost-503": "passes it on, and answers 503",
    "unconditional": "passes it on without If-None-Match and If-Match",
}


@dataclass
class Request:
    method: str
    target: str  # as sent
    headers: http.client.HTTPMessage = field(repr=False)
    body: bytes = field(repr=False)  # dropped once answered, if large
    fault: object = None
    status: int | None = None  # the server's, once it has answered
    came: float = field(default_factory=time.monotonic, repr=False)
    answered: float | None = field(default=None, repr=False)

    @property
    def seconds(self):
        """How long the server took, or has taken so far."""
        return (self.answered or time.monotonic()) - self.came

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def kind(self):
        """The method, but "LIST" for an S3 listing."""
        return "LIST" if "list-type" in self.query else self.method


@dataclass
class Rule:
    fault: object
    when: object
    nth: int
    times: float
    seen: int = 0
    fired: int = 0

    def takes(self, request):
        if not self.when(request):
            return False
        self.seen += 1
        taken = self.seen >= self.nth and self.fired < self.times
        self.fired += taken
        return taken


def s3_error(status, code, more=""):
    return (
        status,
        {},
        f"<Error><Code>{code}</Code><Message>injected</Message>{more}</Error>".encode(),
    )


def sign_again(request):
    """Replaces the signature of an S3 request whose headers were changed."""
    auth = pytest.importorskip("botocore.auth")
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    url = f"http://{request.headers['Host']}{request.target}"
    fresh = AWSRequest(request.method, url, data=request.body)
    auth.S3SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), "s3", REGION).add_auth(fresh)
    for name, value in fresh.headers.items():
        del request.headers[name]
        request.headers[name] = value


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    upstream = None

    def log_message(self, *_):
        pass

    def setup(self):
        super().setup()
        self.piece = memoryview(bytearray(1 << 19))

    def finish(self):
        if self.upstream:
            self.upstream.close()
        super().finish()

    def serve(self):
        proxy = self.server.proxy
        size = int(self.headers.get("Content-Length", 0))
        request = Request(self.command, self.path, self.headers, self.rfile.read(size))
        if len(request.body) < size:
            return self.reset()
        released = proxy.admit(request)
        time.sleep(proxy.latency)
        self.act(request, released)
        if request.body and self.upstream and (request.status or 0) >= 400:
            self.upstream.close()  # MinIO hangs up without a word after refusing a body
        if size > 1 << 20:
            request.body = b""

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def act(self, request, released):
        fault = request.fault
        if callable(fault):
            answer = fault(request)
            return self.answer(*answer) if answer else self.relay(self.forward(request))
        if fault in REFUSALS:
            return self.answer(*s3_error(*REFUSALS[fault]))
        if fault == "unconditional":
            del request.headers["If-None-Match"], request.headers["If-Match"]
            sign_again(request)
        if fault in (None, "unconditional", "cut"):
            return self.relay(self.forward(request), cut=fault == "cut")
        if fault == "trickle":
            return self.trickle(self.forward(request))
        if fault in ("stall", "late"):
            released.wait()
            if self.upstream:
                self.upstream.close()  # the server may have, meanwhile
        if fault in ("lost", "lost-503", "late"):
            self.forward(request).read()
        if fault == "lost-503":
            return self.answer(*s3_error(503, "ServiceUnavailable"))
        self.reset()

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()
        self.close_connection = True

    def forward(self, request):
        self.upstream = self.upstream or http.client.HTTPConnection(self.server.proxy.upstream)
        del request.headers["Expect"]
        self.upstream.request(request.method, request.target, request.body, request.headers)
        reply = self.upstream.getresponse()
        request.status, request.answered = reply.status, time.monotonic()
        return reply

    def send_head(self, status, headers, size):
        self.send_response_only(status)
        for name, value in headers.items():
            if name.lower() not in ("connection", "content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", size)
        self.end_headers()

    def answer(self, status, headers, body):
        self.send_head(status, headers, len(body))
        if self.command != "HEAD":
            self.wfile.write(body)

    def relay(self, reply, cut=False):
        size = reply.headers["Content-Length"]
        if size and not cut:
            self.send_head(reply.status, reply.headers, size)
            return self.stream(reply)
        body = reply.read()
        if not cut:
            return self.answer(reply.status, reply.headers, body)
        if body:
            self.send_head(reply.status, reply.headers, len(body))
        self.wfile.write(body[: len(body) // 2] if body else b"HTTP/1.1 20")
        self.close_connection = True

    def trickle(self, reply):
        body = reply.read()
        self.send_head(reply.status, reply.headers, len(body))
        for byte in body[:40]:
            self.wfile.write(bytes([byte]))
            time.sleep(0.1)
        self.close_connection = True

    def stream(self, reply):
        proxy, began, sent = self.server.proxy, time.monotonic(), 0
        while size := reply.readinto(self.piece):
            if proxy.window:
                time.sleep(max(0, began + sent // proxy.window * proxy.latency - time.monotonic()))
            self.wfile.write(self.piece[:size])
            sent += size


class Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.awake, self.longest_pause = time.monotonic(), 0

    def service_actions(self):
        """Runs at every poll, unless this process is held up, as by its garbage collector."""
        now = time.monotonic()
        self.awake, self.longest_pause = now, max(self.longest_pause, now - self.awake)

    def handle_error(self, request, address):
        if not isinstance(sys.exc_info()[1], OSError | http.client.HTTPException):
            super().handle_error(request, address)


class Proxy:
    """
    `with Proxy(server.endpoint, latency=0.03) as proxy` serves `proxy.endpoint`. With no upstream
    it is a mock that only rules answer. `tls` is an ssl.SSLContext.

    Each request waits for the latency once. With `window`, a reply also moves only that many bytes
    a round trip, as over TCP on a long line; Linux sends at most 4 MiB.
    """

    def __init__(self, upstream=None, latency=0.0, window=None, tls=None):
        self.upstream = urlsplit(upstream).netloc if upstream else "127.0.0.1:9"
        self.latency = latency
        self.window = window
        self.log = []
        self.rules = []
        self.lock = threading.Lock()
        self.released = threading.Event()
        self.listener = Listener(("127.0.0.1", 0), Handler)
        self.listener.proxy = self
        if tls:
            self.listener.socket = tls.wrap_socket(
                self.listener.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self.listener.server_port
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def inject(self, fault, when=lambda request: True, nth=1, times=1):
        """
        From the nth request that `when` accepts, gives `times` of them (math.inf: all) the fault.
        That is a name from REFUSALS or OTHER_FAULTS, or a function from a Request to a status,
        headers and a body (or to None, to pass it on). The rule's `fired` counts them.
        """
        assert callable(fault) or fault in REFUSALS or fault in OTHER_FAULTS, fault
        rule = Rule(fault, when, nth, times)
        with self.lock:
            self.rules.append(rule)
        return rule

    def clear(self):
        """Drops the rules, and lets go of the requests that they hold."""
        with self.lock:
            self.rules = []
            self.released.set()
            self.released = threading.Event()

    @contextlib.contextmanager
    def recording(self):
        """Gives a list that, after the block, holds the requests that came during it."""
        start, requests = len(self.log), []
        yield requests
        requests.extend(self.log[start:])

    def watch_silence(self):
        """
        Gives a function that tells how long, at most, a client has since had to wait without an
        injected fault: for the server, and for the proxy, which logs nothing while it is held up.
        """
        start, self.listener.longest_pause = len(self.log), 0

        def longest():
            self.listener.service_actions()
            waits = [request.seconds for request in self.log[start:] if not request.fault]
            return max(waits, default=0) + self.listener.longest_pause

        return longest

    def admit(self, request):
        with self.lock:
            self.log.append(request)
            request.fault = next((rule.fault for rule in self.rules if rule.takes(request)), None)
            return self.released

    def __enter__(self):
        threading.Thread(target=self.listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.clear()
        self.listener.shutdown()
        self.listener.server_close()
