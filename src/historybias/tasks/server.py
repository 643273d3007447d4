"""The lab's web server. Every address holds a secret: the experimenter's, or that of one list."""

import hmac
import ipaddress
import logging
import secrets
import socket
from pathlib import Path
from urllib.parse import urlsplit

from flask import Flask, Response, abort, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from historybias.common.errors import InputError
from historybias.common.options import whole_number
from historybias.tasks.records import Records, write_durably
from historybias.tasks.study import DESCRIPTION, PLAYER_FILES, Study, in_use, list_file

MAX_REQUEST_BYTES = 65_536
_CONNECTIONS = 450  # A browser keeps up to six open, and Windows can watch 512.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}  # Windows's own may be wrong.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_EXPERIMENTER = "experimenter"


def serve(study: str | Path, *, host: str = "127.0.0.1", port: int = 8750) -> None:
    """Run a study in the lab until Ctrl-C, and print the address of the experimenter's page.

    Parameters
    ----------
    study
        The folder that `task` wrote. Trials are saved in its `data` folder.
    host
        This computer's address on the lab's network, to let other computers take part. Without it, only
        this computer can connect.
    port
        The port to listen on.
    """
    opened = Study.open(study)
    opened.instructions()  # so that a badly saved file is found now
    with in_use(opened.folder), _listen(host, whole_number("port", port, 0, 65_535)) as listener:
        address, port = listener.getsockname()[:2]
        number = ipaddress.ip_address(address)
        links = Links(opened.folder)
        app = lab_app(opened, links, [host, address, "localhost"] if number.is_loopback else None)
        name = socket.gethostname() if number.is_unspecified else host
        print(
            f"Serving {opened.folder}. Stop with Ctrl-C. The experimenter's page, to keep to yourself:\n"
            f"http://{name}:{port}/experimenter/{links.secret(_EXPERIMENTER)}/",
            flush=True,
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A short queue is no fault.
        create_server(
            app,
            sockets=[listener],
            threads=8,
            connection_limit=_CONNECTIONS,
            max_request_body_size=MAX_REQUEST_BYTES,
            max_request_header_size=MAX_REQUEST_BYTES,
        ).run()


class Links:
    """The secrets in a study's addresses. They last as long as its file `private/key`.

    They change with the experiment too, or a page left open could answer one list's trials with another's.
    """

    def __init__(self, folder: Path) -> None:
        if not (path := folder / "private" / "key").exists():
            write_durably(path, secrets.token_hex(32).encode())
            path.chmod(0o600)
        self._key = path.read_bytes() + Study.open(folder).description["id"].encode()

    def secret(self, owner: str) -> str:
        return hmac.new(self._key, owner.encode(), "sha256").hexdigest()[:24]

    def opens(self, owner: str, secret: str) -> bool:
        return hmac.compare_digest(self.secret(owner).encode(), secret.encode())


def lab_app(study: Study, links: Links, hosts: list[str] | None) -> Flask:
    """The pages of a study. A request must be addressed to one of `hosts`, if they are given."""
    app = Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = hosts
    records, lists = Records(study), set(study.lists)

    @app.before_request
    def admit() -> None:
        # Another site may link to a page, as a webmail does. It may not fetch from it or post to it.
        following_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
        foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        if (foreign and not following_link) or (
            request.origin and urlsplit(request.origin).netloc != request.host
        ):
            abort(403, "Requests from other sites are refused.")
        parts = request.view_args or {}
        name, secret = parts.get("name"), parts.get("secret", "")
        if not ((name is None or name in lists) and links.opens(name or _EXPERIMENTER, secret)):
            abort(404, "There is no such page. Use the whole link that you were given.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(InputError)
    def refuse(error: Exception) -> Response:
        words, status = (
            (error.description, error.code) if isinstance(error, HTTPException) else (str(error), 409)
        )
        return Response(words, status, mimetype="text/plain")

    @app.errorhandler(OSError)
    def ask_again(error: OSError) -> Response:
        app.logger.error("%s. Is the disk full, or the file open in another program?", error)
        return Response(
            "The server could not use its files. Its window says why.", 503, mimetype="text/plain"
        )

    @app.get("/run/<name>/<secret>/")
    @app.get("/run/<name>/<secret>/<file>")
    def player(name: str, secret: str, file: str = "index.html") -> Response:
        if file == DESCRIPTION:
            content = study.script(host="server")
        elif file in (*PLAYER_FILES, list_file(name)):
            content = (study.folder / "task" / file).read_bytes()
        else:
            abort(404, "There is no such file.")
        return Response(content, mimetype=_TYPES[Path(file).suffix])

    @app.post("/run/<name>/<secret>/start")
    def start(name: str, secret: str) -> Response:
        return jsonify(records.start(name))

    @app.post("/run/<name>/<secret>/trial")
    def trial(name: str, secret: str) -> Response:
        if not isinstance(row := request.get_json(), dict):
            abort(400, "A trial is a JSON object.")
        records.add(name, row)
        return jsonify(saved=True)

    @app.get("/experimenter/<secret>/")
    def experimenter(secret: str) -> str:
        dealt = records.dealt()
        rows = [
            {
                "name": name,
                "link": url_for("player", name=name, secret=links.secret(name), _external=True),
                "dealt": name in dealt,
                "recruitment_id": dealt.get(name, ""),
                **records.progress(name),
            }
            for name in study.lists
        ]
        return render_template(
            "experimenter.html", task=study.description["task"], rows=rows, given=request.args.get("given")
        )

    @app.post("/experimenter/<secret>/")
    def deal(secret: str) -> ResponseReturnValue:
        name = records.deal(request.form.get("recruitment_id", "").strip())
        return redirect(url_for("experimenter", secret=secret, given=name), 303)

    return app


def _listen(host: str, port: int) -> socket.socket:
    try:
        if not host:
            raise OSError(0, "no address was given")
        return socket.create_server((host, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host!r}, port {port}: {error.strerror}. Give an IPv4 address of this "
            "computer as host, or another port."
        ) from None
