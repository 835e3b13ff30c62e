"""An HTTP server on loopback that records the alerts posted to it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "secret-webhook-id"


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        self.server.requests.append((self.path, self.headers))
        self.server.alerts.append(alert)
        if status is None:
            self.server.stopped.wait()
        else:
            self.send_response(status)
            self.send_header("Location", self.path)
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def run_receiver(*statuses):
    """Respond with each of `statuses`, where None never responds, and then with 200."""
    with ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.statuses, server.requests, server.alerts = list(statuses), [], []
        server.stopped = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/api/webhook/{SECRET}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.stopped.set()
            server.shutdown()
