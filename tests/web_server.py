"""An HTTP server on loopback that records what is posted to it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(respond):
    """`respond` turns posted JSON into a status and a body, or None to hang. Yields the URL and the posts."""
    posts, closing = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            posts.append({"path": self.path, "headers": dict(self.headers), "body": body})
            if (reply := respond(body)) is None:
                closing.wait(5)
                return
            self.send_response(reply[0])
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(reply[1].encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", posts
        finally:
            closing.set()
            server.shutdown()
