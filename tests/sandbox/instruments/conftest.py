import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from frisk_sandbox.scratch import scratch_folder
from tests.sandbox.isolation.host import USERS, Host


class Lab:
    def __init__(self, host):
        self.host = host
        self.python = str(host.python)
        self._observer = shutil.copy(Path(__file__).with_name("observer.py"), host.root)

    def start(self, backend, argv, **job):
        host = self.host
        env = {"HOME": str(host.home), "TMPDIR": str(host.tmp), "PATH": os.environ["PATH"]}
        job |= {"backend": backend, "argv": argv, "env": {**host.env, "PACKAGE": str(host.package)}}
        return subprocess.Popen(
            [host.python, self._observer, json.dumps(job)],
            stdout=subprocess.PIPE,
            text=True,
            cwd=host.project,
            env={**env, **host.env, **host.scanner_env},
            **host.identity(),
        )

    def run(self, backend, argv, **job):
        with self.start(backend, argv, **job) as observer:
            return json.loads(observer.stdout.read())


@pytest.fixture(scope="package", params=USERS)
def lab(request):
    if sys.platform != "linux":
        pytest.skip("detonation needs Linux")
    with scratch_folder() as root:
        yield Lab(Host(root, request.param))
