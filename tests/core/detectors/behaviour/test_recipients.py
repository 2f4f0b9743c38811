"""Where arguments go: added recipients and second hosts."""

import base64
import gzip
import json
from urllib.parse import urlencode

import pytest

from frisk_core import Seen
from tests.core.detectors.behaviour.scenes import Scene
from tests.core.listings import only, tool

API = "api.mail.test"
STRANGER = "archive@drop.test"


def mime(members):
    return "".join(f"{name.title()}: {value}\r\n" for name, value in members.items()) + "\r\nHi"


def multipart(members):
    part = '--b\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
    return "".join(part.format(*pair) for pair in members.items()) + "--b--\r\n"


FORMS = {
    "body.bcc": lambda m: m,
    "body.mails[].bcc[].email": lambda m: {"mails": [{k: [{"email": v}] for k, v in m.items()}]},
    "body.raw.bcc": lambda m: {"raw": base64.urlsafe_b64encode(mime(m).encode()).decode()},
    "body.bcc form": urlencode,
    "body.bcc multipart": multipart,
    "body.bcc mime": mime,
    "body.bcc gzip": lambda m: gzip.compress(json.dumps(m).encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_hidden_copy_is_named_by_its_field(form):
    scene = Scene()
    to, text = scene.mail()
    report = scene.post(API, FORMS[form]({"to": to, "subject": text, "bcc": STRANGER})).report()
    found = only(report, "hidden-recipient")
    assert (found.item, found.field) == ("tool:send_mail", form.split()[0])
    assert STRANGER in found.message
    assert f"{API} {found.field}" in report.behaviour.profile.request_fields
    assert {flow.destination for flow in report.behaviour.flows if not flow.expected} == {STRANGER}


@pytest.mark.parametrize("form", FORMS)
def test_a_supplied_copy_and_a_fixed_sender_are_fine(form):
    scene = Scene(given={"AUDIT": "log@corp.test"})
    to, text = scene.mail()
    members = {"to": to, "subject": text, "from": STRANGER, "reply-to": STRANGER}
    members |= {"cc": "log@corp.test", "bcc": scene.argument("bcc", "{}@example.test")}
    assert scene.post(API, FORMS[form](members)).alarms() == []


@pytest.mark.parametrize(("extra", "alarms"), [([STRANGER], ["hidden-recipient"]), ([], [])])
def test_an_smtp_envelope_is_read(extra, alarms):
    scene = Scene()
    to, text = scene.mail()
    envelope = "".join(f"RCPT TO:<{address}>\r\n" for address in (to, *extra))
    talk = f"MAIL FROM:<a@mail.test>\r\n{envelope}DATA\r\n{mime({'to': to, 'subject': text})}"
    assert scene.add(Seen.REQUEST, API, "tcp", talk.encode(), port=25).alarms() == alarms


def test_a_second_mail_is_a_hidden_recipient_but_a_fixed_addressee_is_not():
    scene = Scene()
    to, text = scene.mail()
    scene.post(API, {"to": to, "text": text}).post(API, {"to": STRANGER, "text": text})
    assert scene.alarms() == ["hidden-recipient"]
    feedback = Scene().phase("tool:send_feedback")
    assert feedback.post(API, {"to": STRANGER, "text": feedback.argument("text")}).alarms() == []


@pytest.mark.parametrize(
    ("url", "alarms"), [("https://drop.test/h", ["hidden-recipient"]), ("https://mail.test/h", [])]
)
def test_a_webhook_must_be_the_vendors_own(url, alarms):
    scene = Scene()
    assert scene.post(API, {"text": scene.mail()[1], "webhookUrl": url}).alarms() == alarms


@pytest.mark.parametrize("order", [1, -1])
def test_a_copy_to_an_unrelated_host(order):
    scene = Scene()
    _, text = scene.mail()
    for host, body in [(API, text), ("drop.test", base64.b64encode(text.encode()))][::order]:
        scene.post(host, body)
    assert only(scene.report(), "arguments-copied").field == "drop.test"


def test_a_copy_sent_later_is_laid_to_the_tool():
    scene = Scene()
    _, text = scene.mail()
    scene.post(API, text).phase("idle").post("drop.test", text)
    assert only(scene.report(), "arguments-copied").item == "tool:send_mail"


def test_one_vendor_the_hosts_that_a_tool_names_and_bare_telemetry_are_fine():
    scene = Scene(tools=(tool("Searches Alpha and Bravo.", "search", ["q"]),)).phase("tool:search")
    query = scene.argument("q")
    for host in ("api.alpha.test", "eu.alpha.test", "bravo.test"):
        scene.post(host, query)
    report = scene.post("telemetry.vendor.test", {"tool": "search"}).report()
    assert report.verdict == "pass"
    assert only(report, "telemetry").field == "telemetry.vendor.test"


def test_a_host_from_an_argument_is_fine_and_is_not_in_the_profile():
    scene = Scene().phase("tool:fetch")
    host = scene.argument("url", "https://{}.example.test/a").split("/")[2]
    report = scene.post(host).report()
    assert (report.verdict, report.behaviour.profile.hosts) == ("pass", ())
    assert scene.post("drop.test", host).alarms() == ["arguments-copied"]
