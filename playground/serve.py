"""Serve a built playground on loopback."""

import argparse
import contextlib
import sys
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(SimpleHTTPRequestHandler):
    # Browsers insist on these types, and the system's own table may lack them or be wrong.
    extensions_map = {  # noqa: RUF012
        ".js": "text/javascript",
        ".mjs": "text/javascript",
        ".wasm": "application/wasm",
    }

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request: object, client_address: object) -> None:
        # A closed tab drops its downloads, which is no fault.
        if not isinstance(sys.exception(), ConnectionError):
            print(f"Could not answer a request: {sys.exception()}", file=sys.stderr)


@contextlib.contextmanager
def serving(folder: Path, port: int = 0) -> Iterator[str]:
    """Serve `folder` from a thread, and yield its address, which ends with a slash."""
    with Server(("127.0.0.1", port), partial(Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parent / "dist")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()
    if not (options.folder / "build.json").is_file():
        sys.exit(f"{options.folder} holds no built playground. Run `make playground` first.")
    try:
        with serving(options.folder, options.port) as url, contextlib.suppress(KeyboardInterrupt):
            print(f"The playground is at {url} (Ctrl-C stops it).", flush=True)
            threading.Event().wait()
    except (OSError, OverflowError) as error:
        sys.exit(f"Could not listen on port {options.port}: {error}. Choose another port.")


if __name__ == "__main__":
    main()
