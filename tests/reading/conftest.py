import csv
import gzip
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import compress
from types import SimpleNamespace

import pytest

from kerasplaus.reading.corpora import esnli
from kerasplaus.reading.corpora.downloads import RemoteFile


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, gzipped if its name says so."""

    def write(content, name="pairs.csv"):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write


SAVED_FORMS = [
    *("JSON", "JSON lines", "dictionaries", "CSV with JSON", "CSV as Python prints", "TSV", "spreadsheet's CSV"),
    *("xlsx", "Parquet", "DataFrame of arrays", "CSV as NumPy prints"),
]


@pytest.fixture(params=SAVED_FORMS)
def save(request, tmp_path):
    """Rows, as dictionaries, in each of the forms that people keep them in."""
    form, path = request.param, tmp_path / "data"

    def save(rows):
        header = list(dict.fromkeys(key for row in rows for key in row))
        show = repr if form == "CSV as Python prints" else json.dumps
        cells = ([row.get(key) for key in header] for row in rows)
        table = [header, *([show(c) if isinstance(c, list | dict) else c for c in row] for row in cells)]
        if form == "dictionaries":
            return rows
        if form.startswith("JSON"):
            path.write_text(json.dumps(rows, indent=2) if form == "JSON" else "\n".join(map(json.dumps, rows)))
        elif form == "xlsx":
            workbook = pytest.importorskip("openpyxl").Workbook()
            for row in table:
                workbook.active.append(row)
            workbook.save(path)
        elif form in SAVED_FORMS[-3:]:
            arrow = pytest.importorskip("pyarrow").table({key: [row.get(key) for row in rows] for key in header})
            pytest.importorskip("pyarrow.parquet").write_table(arrow, path)
            if form == "DataFrame of arrays":
                return pytest.importorskip("pandas").read_parquet(path)
            if form == "CSV as NumPy prints":
                pytest.importorskip("pandas").read_parquet(path).to_csv(path)
        else:
            delimiter = {"TSV": "\t", "spreadsheet's CSV": ";"}.get(form, ",")
            with path.open("w", encoding="utf-8-sig" if delimiter == ";" else "utf-8", newline="") as file:
                csv.writer(file, delimiter=delimiter).writerows(table)
        return path

    return save


@pytest.fixture
def marked():
    """For each annotator, the words that are highlighted in a single text."""
    return lambda text: [" ".join(compress(text.text_tokens, flags)) for flags in text.text_highlights]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.lstrip("/")
        if name.startswith("moved/"):
            self.send_response(302)
            self.send_header("Location", name.removeprefix("moved"))
            self.end_headers()
            return
        server.requests.append(name)
        if server.fault == "busy" and len(server.requests) == 1:
            self.send_error(503)
            return
        if name not in server.files:
            self.send_error(404)
            return
        body = server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        cut_now = server.fault == "cut once" and len(server.requests) == 1
        if server.fault == "corrupt":
            middle = len(body) // 2
            body = body[:middle] + bytes([body[middle] ^ 1]) + body[middle + 1 :]
        self.wfile.write(body[: len(body) // 2] if server.fault in ("cut", "stall") or cut_now else body)
        if server.fault == "stall":
            server.finished.wait()

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """Serves what was published, on loopback. `fault` may be corrupt, cut, cut once, stall or busy."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests, self.fault, self.finished = {}, [], None, threading.Event()

    def publish(self, name, body):
        self.files[name] = body
        return RemoteFile(f"http://127.0.0.1:{self.server_port}/{name}", len(body), hashlib.sha256(body).hexdigest())


@pytest.fixture
def cache_path(tmp_path, monkeypatch):
    monkeypatch.setenv("KERASPLAUS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(cache_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))  # between its tries
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def esnli_server(server, monkeypatch):
    """Small files in the shape of the official ones, in their place."""
    train = "pairID,gold_label,Sentence1,Sentence2,WorkerId,Sentence1_marked_1,Sentence2_marked_1\n"
    held_out = "pairID,gold_label,Sentence1,Sentence2" + "".join(
        f",Explanation_{k},Sentence1_marked_{k},Sentence2_marked_{k},Sentence1_Highlighted_{k}" for k in (1, 2, 3)
    )
    three = ",why,A *dog* runs.,It moves.,1,why,A dog *runs.*,It *moves.*,2,why,A dog runs.,*It* moves.,{}\n"
    bodies = {
        "train": [
            train + "t1,neutral,A cat sits.,It is old.,w,A cat sits.,It is *old.*\nt2,neutral,A cat sits.,,w,,\n",
            train
            + "t3,contradiction,A cat sits.,It runs.,w,A cat *sits.,It *runs.*\n"
            + "t4,contradiction,A cat sits.,It flies.,w,A cat *sits.*,It *flies.*\n",
        ],
        "dev": [held_out + "\nd1,entailment,A dog runs.,It moves." + three],
        "test": [held_out + "\nx1,entailment,A dog runs.,It moves." + three],
    }
    for split, texts in bodies.items():
        remotes = [server.publish(real.name, t.encode()) for real, t in zip(esnli.SPLITS[split], texts, strict=True)]
        monkeypatch.setitem(esnli.SPLITS, split, remotes)
    return server
