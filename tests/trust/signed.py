"""Reports to sign, and a second implementation of sigil's signatures, in Node."""

import json
import subprocess
from importlib.resources import files

import jsonschema

import frisk_core
from tests.cli.listings import CLEAN

SIGIL_BADGE = {
    "type": "sigil-badge/v1",
    "server": "Word Tools",
    "version": "1.0.0",
    "riskScore": 95,
    "riskLevel": "low",
    "scores": None,
    "findingCounts": {"critical": 0, "major": 0, "minor": 1, "info": 1},
    "evalHash": "ab" * 32,
    "issuedAt": "2026-01-02T03:04:05.678Z",
    "artifact": {"type": "npm", "spec": "@notes/word-tools@1.0.0", "integrity": "sha512-AAAA"},
}
SIGIL_REVOCATION = {
    "type": "sigil-revocation/v1",
    "server": "Word Tools",
    "version": "1.0.0",
    "status": "revoked",
    "reason": "The key was lost.",
    "revokedAt": "2026-02-03T04:05:06.789Z",
}
_NODE = """
const crypto = require("crypto");
const flat = (v) => Array.isArray(v) ? `[${v.map(flat)}]`
  : v && typeof v == "object"
    ? `{${Object.keys(v).sort().map((k) => JSON.stringify(k) + ":" + flat(v[k]))}}`
    : JSON.stringify(v);
const pair = crypto.generateKeyPairSync("ed25519");
const publicKey = pair.publicKey.export({format: "jwk"});
const privateKey = pair.privateKey.export({format: "jwk"});
const keyId = crypto.createHash("sha256").update(flat(publicKey)).digest("hex").slice(0, 16);
const signed = JSON.parse(require("fs").readFileSync(0, "utf8")).map((body) => {
  const whole = {...body, keyId, publicKey};
  const signature = crypto.sign(null, Buffer.from(flat(whole)), pair.privateKey);
  return JSON.stringify({...whole, signature: signature.toString("base64")}, null, 2);
});
console.log(JSON.stringify({signed, private: {keyId, privateKey}, public: {keyId, publicKey}}));
"""


def signed_by_sigil(*bodies):
    """Return the `signed` texts, and the `private` and `public` key files."""
    run = subprocess.run(
        ["node", "-e", _NODE], input=json.dumps(bodies).encode(), capture_output=True, check=True
    )
    return json.loads(run.stdout)


def report_of(listing=CLEAN, **options):
    return frisk_core.scan(listing, **options).to_dict()


def validate(document, name):
    schema = json.loads((files("frisk_core") / f"schemas/{name}.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate(document, schema)
