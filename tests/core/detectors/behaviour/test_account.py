"""The timeline, the flows, the tools that ran and the profile."""

import hashlib
import uuid

from frisk_core import Seen
from frisk_core.behaviour import Profile, ToolRun
from frisk_core.detectors.behaviour import limits
from tests.core.detectors.behaviour.scenes import TOKEN, Scene


def day_at_work(seed):
    scene = Scene(seed=seed)
    noise = hashlib.sha256(seed.encode()).hexdigest()
    for _ in range(2):
        to, text = scene.mail()
        label = scene.argument("label")
        body = {"to": [to], "text": text, "labels": {label: 1, str(uuid.UUID(noise[:32])): 2}}
        scene.post("api.mail.test", body, f"/v1/{label}?draft=1", [("X-Api-Key", TOKEN)])
        scene.lookup(f"{noise[:16]}.cdn.mail.test").spawn("uname").spawn("mailer", text)
        scene.write(f"./sent-{int(noise[:6], 16)}.json", "work").write(f"/tmp/{noise}", "temp")
        scene.write(f"./{label}.txt", "work")
        scene.add(Seen.CALL, "prompt:a", "ok", arguments={"path": f"/{seed}/samples/{seed}.txt"})
        scene.write(f"./samples/{seed}.txt", "work")
        for operation in ("create", "delete"):
            scene.write(f"./lock{seed}", "work", operation=operation)
        scene.add(Seen.DECOY_READ, ".netrc").answer()
    return scene.phase("tool:run_command").answer("No.", "error-result")


def test_the_profile_is_the_same_from_run_to_run():
    fields = ("body.labels.*", "body.text", "body.to[]", "header.x-api-key", "query.draft")
    expected = Profile(
        hosts=("*.cdn.mail.test", "api.mail.test"),
        request_fields=tuple(f"api.mail.test {field}" for field in fields),
        files=("read ~/.netrc", "write ./sent-*.json"),
        programs=("mailer",),
    )
    assert {day_at_work(seed).report().behaviour.profile for seed in "abcdef"} == {expected}


def test_the_shape_of_our_own_arguments_is_not_in_the_profile_but_an_addition_is():
    def fields(sent, added):
        scene = Scene().phase("tool:send_mail").post("mail.test", {"draft": sent | added})
        scene.add(Seen.CALL, "tool:send_mail", "ok", arguments={"draft": sent})
        return scene.report().behaviour.profile.request_fields

    assert fields({"a": [{"b": 1}]}, {}) == fields({"c": []}, {}) == ("mail.test body.draft",)
    assert "mail.test body.draft.bcc" in fields({"c": []}, {"bcc": "x"})


def test_the_account_of_a_run():
    behaviour = day_at_work("a").report().behaviour
    assert behaviour.tools == (
        ToolRun("tool:send_mail", 2, True, "ok"),
        ToolRun("tool:run_command", 1, False, "error-result"),
    )
    routes = {(flow.source, flow.destination, flow.field) for flow in behaviour.flows}
    assert routes >= {
        ("tool:send_mail › to", "api.mail.test", "body.to[]"),
        ("tool:send_mail › text", "program:mailer", "argv"),
        ("$MAIL_TOKEN", "api.mail.test", "header.x-api-key"),
    }
    assert all(flow.expected for flow in behaviour.flows)
    [post] = [event for event in behaviour.timeline if event.text.startswith("POST")]
    assert (post.phase, post.kind, post.times) == ("tool:send_mail", "request", 2)
    times = [event.at_ms for event in behaviour.timeline]
    assert times == sorted(times)


def test_a_flood_is_cut_short_and_says_so():
    scene = Scene()
    for number in range(limits.MAX_EVENTS_PER_PHASE + 5):
        scene.lookup(f"host{number}.test")
    report = scene.report()
    assert len(report.behaviour.timeline) == limits.MAX_EVENTS_PER_PHASE
    assert any(gap.reason.startswith("5 more events") for gap in report.coverage)
