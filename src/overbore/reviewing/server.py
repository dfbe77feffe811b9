"""`review`: a server that only this machine can reach, and only a page that knows its secret address can use."""

import getpass
import secrets
import threading
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Self

import flask
from flask.typing import ResponseReturnValue
from pydantic import TypeAdapter, ValidationError
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from overbore.errors import OverboreError, UsageError
from overbore.report import page
from overbore.report.digest import digest
from overbore.results.folder import Result, open_result
from overbore.reviewing.requests import Request

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 65_536
HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Stated here because Windows takes a suffix's type from the registry, where .js is often plain text.
SERVED = {".jpg": "image/jpeg", ".png": "image/png", ".js": "text/javascript"}


@dataclass(frozen=True)
class Review:
    """A review that is being served. Close it, or use it in a `with` block."""

    url: str  # holds the secret
    server: BaseWSGIServer
    thread: threading.Thread

    def wait(self) -> None:
        """Block until it is closed or interrupted."""
        while self.thread.is_alive():
            self.thread.join(0.5)  # on Windows, Ctrl+C cannot interrupt a join without a timeout

    def close(self) -> None:
        """Stop serving. Every decision is already stored."""
        self.server.shutdown()
        self.thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def review(folder: str | Path, *, reviewer: str | None = None, port: int = 0) -> Review:
    """Serve a result folder for review on the loopback address, by default on a free port, in the background."""
    desk = Desk(open_result(Path(folder).resolve()))
    desk.refresh()
    token = secrets.token_urlsafe(24)
    app = _application(desk, token, reviewer or getpass.getuser())
    try:
        server = make_server(LOOPBACK, port, app, threaded=True, request_handler=_Quiet)
    except SystemExit as error:  # which is how werkzeug reports a port that it cannot have
        raise UsageError(f"port {port}", "it is not free", "Choose another, or leave it out.") from error
    thread = threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True)
    thread.start()
    return Review(f"http://{LOOPBACK}:{server.port}/{token}/", server, thread)


class Desk:
    """The folder under review, which a job may rewrite meanwhile."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self.lock = threading.Lock()

    @property
    def result(self) -> Result:
        """The folder as it is now. Its sources are read again only if a job has changed them."""
        if (now := open_result(self._result.path)).run != self._result.run:
            self._result = now
        return self._result

    def refresh(self) -> dict[str, Any]:
        """Bring `report.html` up to date, and return what it shows."""
        result = self.result
        data = page.contents(digest(result))
        page.publish(result, data)
        return data


def _application(desk: Desk, token: str, reviewer: str) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    script = (resources.files("overbore.reviewing") / "review.js").read_text(encoding="utf-8")
    requests: TypeAdapter[Request] = TypeAdapter(Request)
    root = desk.result.path

    @app.before_request
    def guard() -> None:
        """The secret is in the path and not in a cookie, since cookies go to every port of a host."""
        request = flask.request
        hosts = [f"{name}:{request.environ['SERVER_PORT']}" for name in (LOOPBACK, "localhost")]
        known = secrets.compare_digest(request.path.split("/")[1].encode(), token.encode())
        if not known or request.headers.get("Host") not in hosts:
            flask.abort(403)
        if request.headers.get("Origin") not in (None, f"http://{request.headers['Host']}"):
            flask.abort(403)

    @app.after_request
    def seal(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    @app.get("/<secret>/")
    def show(secret: str) -> str:
        with desk.lock:
            return page.render(page.contents(digest(desk.result)) | {"reviewer": reviewer}, script)

    @app.get("/<secret>/<any(report, sources):part>/<path:name>")
    def evidence(secret: str, part: str, name: str) -> ResponseReturnValue:
        file = (root / part / name).resolve()
        if file.suffix not in SERVED or not file.is_relative_to(root / part) or not file.is_file():
            flask.abort(404)
        return flask.send_file(file, SERVED[file.suffix])

    @app.post("/<secret>/decisions")
    def decide(secret: str) -> ResponseReturnValue:
        asked = requests.validate_python(flask.request.get_json())
        with desk.lock:
            return {"key": asked.apply(desk.result), "data": desk.refresh()}

    @app.errorhandler(ValidationError)
    def invalid(error: ValidationError) -> ResponseReturnValue:
        return {"error": "; ".join(f"{['', *one['loc']][-1]}: {one['msg']}" for one in error.errors())}, 400

    @app.errorhandler(OverboreError)
    @app.errorhandler(OSError)
    def refused(error: Exception) -> ResponseReturnValue:
        return {"error": str(error)}, 409

    return app


class _Quiet(WSGIRequestHandler):
    def log_request(self, *details: object) -> None:
        """Addresses hold the secret, so they are not logged."""
