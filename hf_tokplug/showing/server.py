"""The local page of `tokplug show --serve`. It posts the text as it is typed, and gets the drawing back."""

import json
import re
import sys
from collections.abc import Collection, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from threading import Lock

from jinja2 import Template

from hf_tokplug.core.display import first_line, short_names
from hf_tokplug.core.texts import without_surrogates
from hf_tokplug.showing.columns import Chat, Column, make_column
from hf_tokplug.showing.show import read_style
from hf_tokplug.showing.view import TokenizerView

MAX_CHARACTERS = 100_000
_MAX_BYTES = 7 * MAX_CHARACTERS  # JSON writes a control character in six bytes, and the page adds up to 2,000 keys
_TOO_LONG = f"The text is longer than {MAX_CHARACTERS:,} characters. Show a part of it."

# Another site can point its own name at 127.0.0.1, and its requests then carry that name. The port is not checked,
# because a tunnel from another machine may change it.
_THIS_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'"
_START_OF_TURN = re.compile(r"^(system|user|assistant): ?", re.MULTILINE)


class PageServer(ThreadingTCPServer):
    """Serves the page on 127.0.0.1.

    Args:
        views: The tokenizers by name.
        text: What the page's box holds at first.
        port: The port, or 0 for any free one.
    """

    allow_reuse_address = sys.platform != "win32"  # there it would let two programs share the port
    daemon_threads = True

    def __init__(self, views: Mapping[str, TokenizerView], text: str = "", port: int = 0) -> None:
        self._views = dict(zip(short_names(list(views)), views.values(), strict=True))
        self._lock = Lock()  # a stock tokenizer cannot serve two threads at once
        folder = files(__package__)
        page = Template(folder.joinpath("live.html").read_text("utf-8"), autoescape=True).render(
            text=without_surrogates(text),
            style=read_style(),
            column_count=len(views),
            limit=MAX_CHARACTERS,
            too_long=_TOO_LONG,
        )
        self.files = {
            "/": ("text/html", page),
            "/live.js": ("text/javascript", folder.joinpath("live.js").read_text("utf-8")),
        }
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"

    def draw(self, text: str | Chat, known_keys: Collection[str] = ()) -> list[dict[str, object]]:
        """Draw a column for each tokenizer. One that fails on this text says so, and the others are still drawn.

        Each paragraph comes as a key and its HTML. The HTML is None if the page knows the key, since a keystroke
        changes few paragraphs, and all of them can take megabytes.
        """
        columns: list[dict[str, object]] = []
        with self._lock:
            for name, view in self._views.items():
                try:
                    column = make_column(name, view, text)
                except Exception as error:  # the `tokenizers` library raises plain exceptions
                    column = Column(name, None, f"It fails on this text: {first_line(error)}")
                keyed = [(str(hash(html)), html) for html in column.draw_paragraphs()]
                paragraphs = [(key, None if key in known_keys else html) for key, html in keyed]
                columns.append({"header": column.draw_header(), "paragraphs": paragraphs})
        return columns

    def handle_error(self, request: object, client_address: object) -> None:
        """A tab that is closed before its answer comes is not worth a traceback."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)  # type: ignore[arg-type]


def parse_chat(text: str) -> Chat:
    r"""Read a chat in which each turn starts a line with its role. Text before the first role is the user's.

    >>> parse_chat("Hi\nassistant: Hello")
    [{'role': 'user', 'content': 'Hi'}, {'role': 'assistant', 'content': 'Hello'}]
    """
    before, *rest = _START_OF_TURN.split(text)
    turns = list(zip(rest[::2], rest[1::2], strict=True))
    if before.strip() or not turns:
        turns.insert(0, ("user", before))
    return [{"role": role, "content": content.removesuffix("\n")} for role, content in turns]


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    disable_nagle_algorithm = True
    timeout = 30

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        if _THIS_HOST.fullmatch(self.headers.get("Host", "")):
            return True
        self._answer(HTTPStatus.FORBIDDEN, f"This page answers only at {self.server.url}")
        return False

    def do_GET(self) -> None:
        if file := self.server.files.get(self.path.partition("?")[0]):
            content_type, content = file
            self._answer(HTTPStatus.OK, content, content_type)
        else:
            self._answer(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        # A browser lets another site post JSON only after asking the server, and this one never agrees.
        if self.headers.get_content_type() != "application/json":
            return self._answer(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send application/json.")
        try:
            size = int(self.headers.get("Content-Length", ""))
            if not 0 <= size <= _MAX_BYTES:
                return self._answer(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LONG)
            request = json.loads(self.rfile.read(size))
        except (ValueError, RecursionError):
            request = None
        match request:
            case {"text": str(text)} if len(text) > MAX_CHARACTERS:
                self._answer(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LONG)
            case {"text": str(text), "is_chat": bool(is_chat), "known_keys": list(keys)}:
                columns = self.server.draw(parse_chat(text) if is_chat else text, set(map(str, keys)))
                self._answer(HTTPStatus.OK, json.dumps(columns), "application/json")
            case _:
                self._answer(HTTPStatus.BAD_REQUEST, 'Send {"text": "...", "is_chat": false, "known_keys": []}.')

    def log_message(self, format: str, *arguments: object) -> None:
        """A line for each keystroke would flood the terminal."""

    def _answer(self, status: HTTPStatus, content: str, content_type: str = "text/plain") -> None:
        body = content.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
