"""A TCP relay on loopback that breaks one exchange of any protocol of requests and replies."""

import contextlib
import select
import socket
import socketserver
import threading


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        with socket.create_connection(relay.upstream) as server, contextlib.suppress(OSError):
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answered, fault = True, None
            while data := (speaker := select.select([client, server], [], [])[0][0]).recv(65536):
                if speaker is client and answered:
                    fault = relay.count_request(data)
                answered = speaker is server
                if fault == "stall":
                    relay.released.wait()
                if fault in ("reset", "stall") or (fault == "lost" and answered):
                    return
                (client if answered else server).sendall(data)


class Relay(socketserver.ThreadingTCPServer):
    """A fault is "reset" or "stall" before the server sees a request, or "lost" for its reply."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.port = ("127.0.0.1", port), self.server_address[1]
        self.lock, self.released = threading.Lock(), threading.Event()
        self.inject(None)

    def inject(self, fault, nth=1, holding=b""):
        """For the nth request from now on that holds those bytes. `fired` tells when it came."""
        with self.lock:
            self.fault, self.left, self.holding, self.fired = fault, nth, holding, False

    def count_request(self, data):
        with self.lock:
            self.left -= self.holding in data
            if self.left or self.fired:
                return None
            self.fired = True
            return self.fault

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()
