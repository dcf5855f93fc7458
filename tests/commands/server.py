"""A model server in a process of its own, on 127.0.0.1."""

import json
import re
import subprocess
import time
from http.client import HTTPConnection

import pandas as pd


class Server:
    def __init__(self, folder, *words):
        self.folder, self.log = folder, folder / "log"
        with self.log.open("w") as log:
            command = [*words, "--port", "0", "--max-body", "1"]
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        while not (found := re.search(r"http://127\.0\.0\.1:(\d+)", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.1)
        self.port = int(found[1])

    def ask(self, path, body=None, kind="application/json", **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        body = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request("GET" if body is None else "POST", path, body, {"Content-Type": kind} | headers)
        with connection.getresponse() as response:
            text = response.read().decode()
        connection.close()
        return response.status, text if path == "/docs" else json.loads(text)

    def predict(self, body, kind="application/json"):
        status, answer = self.ask("/invocations", body, kind)
        assert status == 200, answer
        return pd.DataFrame(answer["predictions"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
