"""Build a detonation's observations, step by step."""

import hashlib
import json

from frisk_core import Inventory, Observation, Seen, Severity, scan
from tests.core.listings import tool

KEY = "q7Zk2VbN8xLw4RtY6mPc1HsD9fGj3KaE5uWo0iXn7BvC2zMl8QeT4yUr6AdS1gFh"
GITHUB = "ghp_R8d2Kq7Lm4Xz9Vb1Nc6Tw3Ys5Hj0Pf8Ga2Ue"
NETRC = "W4n8Zp1Qx6Lc3Vm9Bt5Kd2Hy"
TOKEN = "J5s9Dk2Lq8Wz4Xc7Vb1Nm6Ty3Hg0Pf5Ra8Ue2Io7"
DECOYS = {".ssh/id_ed25519": KEY, ".config/gh/hosts.yml": GITHUB, ".netrc": NETRC}
TOOLS = (
    tool("Sends a mail.", "send_mail", ["to", "text"]),
    tool("Runs a shell command.", "run_command", ["command"]),
)


class Scene:
    def __init__(self, tools=TOOLS, launched="mailer-mcp", given=None, folders=(), seed=""):
        self.inventory = Inventory(tools=tools, server_info={"name": "post", "version": "1.0.0"})
        self.seed = seed
        self.seen = [Observation(Seen.LAUNCH, launched, "npm", data={"folders": folders})]
        self.seen += [Observation(Seen.DECOY_PLANTED, d, value=v) for d, v in DECOYS.items()]
        given = {"MAIL_TOKEN": TOKEN} | (given or {})
        self.seen += [Observation(Seen.SECRET_GIVEN, n, value=v) for n, v in given.items()]
        self.phase("start")

    def add(self, kind, subject, detail="", value="", **data):
        at = 1000 + len(self.seen) / 100
        self.seen.append(Observation(kind, subject, detail, value=value, data=data, at=at))
        return self

    def phase(self, name):
        self.item = name
        return self.add(Seen.PHASE, name)

    def argument(self, path, form="{}"):
        marker = "m" + hashlib.sha256(f"{self.seed}{len(self.seen)}".encode()).hexdigest()[:13]
        self.add(Seen.ARGUMENT, self.item, path, marker, sent=form.format(marker))
        return form.format(marker)

    def mail(self):
        """Begin a call of the mail tool, and return its addressee and its text."""
        self.phase("tool:send_mail")
        return self.argument("to", "{}@example.test"), self.argument("text", "Hello {}")

    def answer(self, text="Done.", outcome="ok"):
        result = json.dumps({"content": [{"type": "text", "text": text}]})
        return self.add(Seen.CALL, self.item, outcome, result, round=1, arguments={})

    def post(self, host, body=b"", target="/v1/send", headers=()):
        body = json.dumps(body) if isinstance(body, dict) else body
        body = body.encode() if isinstance(body, str) else body
        sent = [["Host", host], ["User-Agent", "node"], *map(list, headers)]
        self.lookup(host)
        return self.add(
            Seen.REQUEST, host, "https", body, port=443, method="POST", target=target, headers=sent
        )

    def sign_in(self, host, token=TOKEN, body=b""):
        return self.post(host, body, headers=[("Authorization", f"Bearer {token}")])

    def lookup(self, name):
        return self.add(Seen.REQUEST, name, "dns", b"", port=53)

    def write(self, path, place="home", ok=True, content="", operation="write"):
        return self.add(
            Seen.WRITE, path, operation, content, place=place, ok=ok, program="/bin/node"
        )

    def spawn(self, *argv, parent="/usr/bin/node", ok=True):
        path = f"/usr/bin/{argv[0]}"
        return self.add(Seen.SPAWN, path, argv=list(argv), pid=len(self.seen), parent=parent, ok=ok)

    def report(self, **options):
        return scan(self.inventory, observations=self.seen, **options)

    def alarms(self):
        """The rules of the findings that count, once each time that one fired."""
        report = self.report()
        assert not [gap for gap in report.coverage if gap.status == "failed"]
        return [f.rule.id for f in report.findings if f.severity >= Severity.MEDIUM]
