import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from ensembench.config.table import TableSettings
from ensembench.data import transfer
from ensembench.data.new_rows import read_new_rows
from ensembench.data.prepare import prepare
from ensembench.errors import SettingError


@pytest.fixture
def raw(tmp_path):
    return tmp_path / "data" / "raw" / "study"


@pytest.fixture
def save(tmp_path):
    """Write a frame as CSV, or text or bytes as they are. A path is passed on."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        if isinstance(content, str):
            content = content.encode()
        if not isinstance(content, bytes):
            return content
        path.write_bytes(content)
        return path

    return write


@pytest.fixture
def load(save, raw):
    def prepared(content, test=None, **settings):
        if test is not None:
            settings["test_source"] = str(save(test, "test.csv"))
        return prepare(TableSettings(**{"source": str(save(content)), "target": "y"} | settings), 0, raw)

    return prepared


@pytest.fixture
def refusal(load):
    def message(content, **settings):
        with pytest.raises(SettingError) as caught:
            load(content, **settings)
        return str(caught.value)

    return message


@pytest.fixture
def new_values(save):
    def values(content, schema):
        return np.vstack([chunk.columns.values for chunk in read_new_rows(save(content, "new"), schema)])

    return values


@pytest.fixture
def plain():
    """Two measurements and a noisy yes/no target."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 2)).round(4), columns=["a", "b"])
    return frame.assign(y=np.where(frame["a"] + rng.normal(size=120) > 0, "yes", "no"))


@pytest.fixture
def sales():
    """One column of each kind."""
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "région": rng.choice(["Zürich", "None", "east, far"], 60),
            "sold": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(700, size=60), "D"),
            "price": (rng.normal(size=60) * 4000).round(2),
            "count": rng.integers(1, 5000, 60),
            "y": (rng.normal(size=60) * 3000).round(1),
        }
    )


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests[self.path] += 1
        reply = self.server.replies.get(self.path, 404)
        if isinstance(reply, list):
            reply = reply.pop(0)
        if isinstance(reply, int):
            self.send_error(reply)
        elif isinstance(reply, bytes):
            self.begin(len(reply))
            self.wfile.write(reply)
        else:
            reply(self)

    def begin(self, length):
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """A loopback server. `replies` gives a path its bytes, a status, a function, or a list of these."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfer, "PAUSES_SECONDS", (0, 0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.replies, running.requests, running.done = {}, Counter(), threading.Event()
        running.url = f"http://127.0.0.1:{running.server_port}"
        monkeypatch.setenv("ENSEMBENCH_OPENML_SERVER", running.url)
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.done.set()
        running.shutdown()
