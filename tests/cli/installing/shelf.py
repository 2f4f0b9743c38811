"""A user with a key, a folder index, and badges made to order."""

import base64
import json

import frisk_core
from frisk_core.json_text import canonical
from frisk_trust import keys, signing
from frisk_trust.index import adding, layout
from tests.cli.listings import CLEAN


class Shelf:
    def __init__(self, frisk):
        root = frisk.folder.parent
        self._frisk = frisk
        self.index = root / "index"
        self.key = keys.generate(root / "config" / "frisk" / "key.priv.json")
        self.stranger = keys.generate(root / "stranger.priv.json")
        self.servers = root / "data" / "frisk" / "servers"
        (root / "trusted").write_text(self.key.id)
        frisk.env |= {
            "XDG_CONFIG_HOME": str(root / "config"),
            "XDG_DATA_HOME": str(root / "data"),
            "FRISK_TRUSTED_KEYS": str(root / "trusted"),
        }
        adding.create(self.index, self.key)
        report = frisk_core.scan(CLEAN).to_dict()
        self._model = signing.issue(
            {**report, "server_info": {"name": "a", "version": "1"}}, self.key
        )

    def __call__(self, command, *arguments):
        return self._frisk(command, "--index", self.index, *arguments)

    def badge(self, name, version, ecosystem="npm", key=None, **fields):
        about = {"server": name, "package": name, "version": version, "ecosystem": ecosystem}
        document = signing.sign({**self._model, **about, **fields}, key or self.key)
        self._file(document)
        return document

    def sigil_badge(self, calls_itself, package, version, integrity=None):
        artifact = {"type": "npm", "spec": f"{package}@{version}"}
        body = {
            "type": "sigil-badge/v1",
            "server": calls_itself,
            "version": version,
            "riskScore": 98,
            "riskLevel": "low",
            "scores": None,
            "findingCounts": {"critical": 0, "major": 0, "minor": 0, "info": 2},
            "evalHash": "0" * 64,
            "keyId": self.key.id,
            "publicKey": dict(self.key.public),
            "issuedAt": "2026-01-01T00:00:00.000Z",
            "artifact": artifact | ({"integrity": integrity} if integrity else {}),
        }
        signature = base64.b64encode(self.key.private.sign(canonical(body))).decode()
        self._file({**body, "signature": signature})

    def revoke(self, name, version, key=None):
        self._file(signing.revoke(name, version, "copies mail", key or self.key))

    def _file(self, document):
        text = json.dumps(document)
        places = (self.index / place for place in layout.places(signing.open_signed(text.encode())))
        path = next(place for place in places if not place.exists())
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
