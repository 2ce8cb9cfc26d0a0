"""A test's session on a running server, without either plugin."""

import json
import os
import urllib.request
from unittest import mock

PASSED = {"ok": True, "failures": []}


class Session:
    """One session of the server at `url`, through the routes under `/_parity/sessions`."""

    def __init__(self, url):
        self.route = f"{url}/_parity/sessions"
        opened = self.send("POST", body={})
        self.route += f"/{opened['id']}"
        self.env = opened["env"]

    def send(self, method, path="", body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.route + path, data, method=method)
        with urllib.request.urlopen(request) as response:
            return json.load(response)

    def reply(self, **reply):
        self.send("POST", "/replies", reply)

    def requests(self):
        return self.send("GET", "/requests")["requests"]

    def statuses(self):
        return [request["status"] for request in self.requests()]

    def end(self):
        return self.send("DELETE")

    def environment(self):
        """A context in which the session's variables are all that this process has."""
        return mock.patch.dict(os.environ, self.env, clear=True)
