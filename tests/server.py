"""A web server on loopback, for a folder."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server:
    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.requests = folder, []
        self.ranges = True  # whether it heeds a Range header, as the real hosts do
        self.faults = []  # for the next requests: an HTTP status, or the share of the body to send
        self.starts = []  # the first byte of each body
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.requests.append(self.path)
                with suppress(ConnectionError):
                    server.answer(self)

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.http.server_port}"

    def answer(self, request):
        file, fault = self.folder / request.path[1:], self.faults.pop(0) if self.faults else 1
        if fault > 1 or not file.is_file():
            request.send_error(fault if fault > 1 else 404)
            return
        content, asked = file.read_bytes(), self.ranges and request.headers["Range"]
        self.starts.append(start := int(asked.removeprefix("bytes=").rstrip("-")) if asked else 0)
        request.send_response(206 if asked else 200)
        if asked:
            request.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        request.send_header("Content-Length", len(body := content[start:]))
        request.end_headers()
        request.wfile.write(body[: int(fault * len(body))])

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.http.shutdown()
        self.http.server_close()
