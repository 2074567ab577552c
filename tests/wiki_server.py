"""A small MediaWiki API on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

MAXLAG = {"error": {"code": "maxlag", "info": "Waiting for db1: 7 seconds lagged", "lag": 7}}


class Wiki(HTTPServer):
    """Serves `pages` and `redirects`, after any replies that `queue` has put first."""

    def __init__(self, pages):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api = f"http://127.0.0.1:{self.server_port}/w/api.php"
        self.pages = pages
        self.redirects = {}
        self.namespaces = ["File", "Category"]
        self.texts_per_reply = 50
        self.requests = []  # (fields, headers)
        self.queued = []

    def queue(self, body, status=200, headers=None):
        """A status of None hangs up without a reply."""
        self.queued.append((body, status, headers or {}))

    def answer(self, fields):
        query = {"normalized": [], "redirects": [], "pages": []}
        titles = []
        for given in fields["titles"].split("|"):
            title = (given[0].upper() + given[1:]).replace("_", " ")
            if title != given:
                query["normalized"].append({"from": given, "to": title})
            if "redirects" in fields and title in self.redirects:
                query["redirects"].append({"from": title, "to": self.redirects[title]})
                title = self.redirects[title]
            titles.append(title)
        start = int(fields.get("rvcontinue", 0))
        end = start + self.texts_per_reply
        for i, title in enumerate(sorted(set(titles))):
            query["pages"].append({"title": title} | self._page(title, start <= i < end))
        if "continue" not in fields:
            names = enumerate(["", *self.namespaces])
            query["namespaces"] = {str(i): {"id": i, "name": name} for i, name in names}
        if end < len(query["pages"]):
            return {"continue": {"rvcontinue": str(end), "continue": "||siteinfo"}, "query": query}
        return {"batchcomplete": True, "query": query}

    def _page(self, title, with_text):
        if "<" in title:
            return {"invalid": True, "invalidreason": 'The title contains "<".'}
        if title not in self.pages:
            return {"missing": True}
        revision = {
            "revid": 100 + list(self.pages).index(title),
            "timestamp": "2024-02-09T12:00:00Z",
            "slots": {"main": {"contentmodel": "wikitext", "content": self.pages[title]}},
        }
        return {"revisions": [revision]} if with_text else {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        wiki = self.server
        fields = dict(parse_qsl(urlsplit(self.path).query))
        wiki.requests.append((fields, self.headers))
        body, status, headers = (
            wiki.queued.pop(0) if wiki.queued else (wiki.answer(fields), 200, {})
        )
        if status is None:
            return
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(data))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


@contextmanager
def serving(pages):
    with Wiki(pages) as wiki:
        thread = threading.Thread(target=wiki.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield wiki
        finally:
            wiki.shutdown()
            thread.join()
