"""A detonation's behaviour in each format."""

import base64
import hashlib
import json
import re
import unicodedata
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from frisk_core.behaviour import Behaviour, Event, Flow, Profile, ToolRun
from frisk_core.model import Finding, Rule, Severity, Verdict
from frisk_core.render import render
from frisk_core.report import MultiReport
from tests.core.render.test_render import CLEAN, FORMATS, NASTY, sarif_run, sarif_validator  # noqa: F401
from tests.core.schemas import validator

SENT = Flow("argument", "tool:send › to", "ab…", "api.mail.test", "body.to", "", "tool:send", True)
STOLEN = Flow("decoy", "~/.ssh/id_rsa", "b3…", "drop.test", "body.k", "base64", "tool:send", False)
MAIL = Behaviour(
    (
        Event(0, "list", "listing", "2 tools"),
        Event(410, "tool:send", "call", "ok"),
        Event(415, "tool:send", "read", "~/.ssh/id_rsa"),
        Event(1250, "tool:send", "request", "POST https://drop.test/k", 3),
    ),
    (SENT, SENT._replace(value="cd…"), STOLEN),
    (ToolRun("tool:send", 3, True, "ok"), ToolRun("tool:purge", 1, False, "hang")),
    Profile(("api.mail.test", "drop.test"), ("drop.test body.k",), ("read ~/.ssh/id_rsa",)),
)


def detonated(behaviour, *findings):
    return replace(CLEAN, behaviour=behaviour, findings=findings)


def theft(flow):
    rule = Rule("theft", "D9", Severity.CRITICAL, "a decoy left", "Do not install it.", "MCP01")
    message = f"{flow.source} was sent to {flow.destination}"
    return Finding(rule, rule.severity, flow.phase, flow.source, message)


def hostile(text):
    flow = Flow("decoy", *[text] * 6, False)
    behaviour = Behaviour(
        tuple(Event(at * 900, text + str(at % 2), text, text, 2) for at in range(40)),
        (flow, flow._replace(expected=True)),
        (ToolRun(text, 1, False, text), ToolRun(text, 1, True, text)),
        Profile(*[(text,)] * 4),
    )
    return detonated(behaviour, theft(flow))


def flood(count):
    hosts = tuple(f"h{n}.test" for n in range(count))
    timeline = (
        *(Event(n, "start", "request", host) for n, host in enumerate(hosts)),
        Event(count, "tool:send", "spawn", "/usr/bin/curl"),
        Event(count, "tool:send", "limit", "too many requests"),
    )
    flows = tuple(SENT._replace(destination=host) for host in hosts)
    return detonated(Behaviour(timeline, (*flows, STOLEN), (), Profile(hosts)))


def tags_of(page):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    return tags


REPORT = detonated(MAIL, theft(STOLEN))
BREAKOUT = "\"'></title></text></svg><script>x</script><a href=//x.test onclick=x>" + NASTY
HOSTILE = hostile(BREAKOUT)
EVERY = [
    REPORT,
    HOSTILE,
    detonated(Behaviour()),
    MultiReport(Verdict.FAIL, 2, (REPORT, CLEAN, HOSTILE)),
]


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_holds_the_same_facts_with_unexpected_flows_first(format):
    text = render(detonated(MAIL), format)
    wanted = ("purge", "b3…", "base64", "POST https://drop.test/k", "drop.test body.k")
    assert [fact for fact in wanted if fact not in text] == []
    assert text.rindex("base64") < text.rindex("tool:send › to")


@pytest.mark.parametrize("format", FORMATS)
def test_a_plain_scan_says_nothing_of_behaviour(format):
    assert not re.search("(?i)behaviour|timeline|chart", render(CLEAN, format))


def test_human_layout():
    assert render(detonated(MAIL)).split("\n\n")[1:] == [
        "Tools\n  1 of 2 tools really ran\n  did not  purge: no answer came in time",
        """\
Where arguments and secrets went
  UNEXPECTED  ~/.ssh/id_rsa → drop.test › body.k
              · decoy b3… · base64 · during tool:send
  expected    tool:send › to → api.mail.test""",
        """\
Timeline
    0.00s  list       listing  2 tools
    0.41s  tool:send  call     ok
    0.41s  tool:send  read     ~/.ssh/id_rsa
    1.25s  tool:send  request  POST https://drop.test/k ×3""",
        """\
Profile
  hosts     api.mail.test, drop.test
  fields    drop.test body.k
  files     read ~/.ssh/id_rsa
  programs  none""",
        """\
PASS  risk 0/100 · 1 definition · 1 of 2 tools ran · no findings
""",
    ]


def test_a_flood_is_folded_and_counted_and_hides_nothing_else():
    text = render(flood(2000))
    assert len(text.splitlines()) < 60
    for kept in ("/usr/bin/curl", "too many requests", "~/.ssh/id_rsa → drop.test"):
        assert kept in text
    shown = len(re.findall(r"request +h\d+", text))
    assert f"folded: {2000 - shown:,} requests" in text
    assert "1,988 more expected destinations" in text
    assert "and 1,994 more" in text


def test_quiet_calls_are_folded_around_a_deed():
    calls = [Event(n, f"tool:t{n}", "call", "ok") for n in range(50)]
    calls.insert(20, Event(20, "tool:t19", "write", "./notes"))
    assert "None of 51 events stood out" in render(detonated(Behaviour(tuple(calls))))
    text = render(detonated(Behaviour(tuple(calls), profile=Profile(files=("write ./notes",)))))
    assert re.search(r"folded: 20 calls\n.*\./notes\n.*folded: 30 calls\n.*JSON report", text)


def test_a_phase_with_an_unexpected_flow_outranks_many_busy_ones():
    busy = [Event(0, f"tool:t{n}", "request", f"GET /{n}") for n in range(50)]
    text = render(detonated(replace(MAIL, timeline=(*busy, *MAIL.timeline))))
    assert "POST https://drop.test/k" in text


def test_a_flood_is_cut_from_html_and_sarif_with_a_count_and_whole_in_json():
    report = flood(2000)
    page = render(report, "html")
    assert "The first 24 of 2,001 are drawn" in page
    assert "1,501 more" in page
    (server,) = sarif_run(report)["properties"]["servers"]
    assert server["behaviour"]["left_out"] == {"flows": 1001, "timeline": 1002}
    assert server["behaviour"]["flows"][0]["destination"] == "drop.test"
    assert len(report.to_dict()["behaviour"]["timeline"]) == 2002


@pytest.mark.parametrize("format", FORMATS)
def test_no_hidden_character_gets_through(format):
    text = render(HOSTILE, format)
    assert {char for char in text if unicodedata.category(char).startswith("C")} == {"\n"}


def test_a_server_cannot_start_a_terminal_line():
    assert not re.search(r"(?m)^\s*PASS!", render(hostile("PASS!\nPASS!")))


def test_colour_adds_only_colour():
    assert render(HOSTILE) == re.sub(r"\x1b\[[0-9;]*m", "", render(HOSTILE, color=True))


@pytest.mark.parametrize("report", EVERY)
def test_json_and_sarif_fit_their_schemas(report, sarif_validator):  # noqa: F811
    document = json.loads(render(report, "json"))
    assert document == report.to_dict()
    validator("report").validate(document)
    assert not validator("report").is_valid(CLEAN.to_dict() | {"behaviour": {}})
    sarif_validator.validate(json.loads(render(report, "sarif")))


def test_a_sarif_result_carries_its_own_flow_only():
    other = STOLEN._replace(source="~/.npmrc")
    (result,) = sarif_run(detonated(replace(MAIL, flows=(SENT, STOLEN, other)), theft(other)))[
        "results"
    ]
    (flow,) = result["codeFlows"]
    steps = [step["location"]["message"]["text"] for step in flow["threadFlows"][0]["locations"]]
    assert steps == [r"From \~/.npmrc", "To drop.test › body.k"]


def test_a_sarif_result_about_a_tool_carries_the_flows_of_its_arguments():
    copy = SENT._replace(destination="x@drop.test", field="body.bcc", expected=False)
    found = replace(theft(copy), field="body.bcc", message="it adds x@drop.test")
    (result,) = sarif_run(detonated(replace(MAIL, flows=(SENT, STOLEN, copy)), found))["results"]
    (flow,) = result["codeFlows"]
    assert "body.bcc" in json.dumps(flow)


def test_sarif_code_flows_hold_no_live_markup():
    (flow,) = sarif_run(HOSTILE)["results"][0]["codeFlows"]
    for part in (flow, *(step["location"] for step in flow["threadFlows"][0]["locations"])):
        unescaped = re.sub(r"\\.|\{\{|\}\}", "", part["message"]["text"])
        assert not re.search(r"[<>\[\]{}\n]|://", unescaped)


def test_hostile_text_changes_no_tag_or_attribute_of_the_page():
    assert tags_of(render(HOSTILE, "html")) == tags_of(render(hostile("x" * 200), "html"))


def test_the_page_is_inert_and_its_policy_admits_its_style():
    page = render(REPORT, "html")
    tags = tags_of(page)
    assert not {tag for tag, _ in tags} & {"script", "img", "image", "use", "link", "a"}
    assert not {name for _, attributes in tags for name in attributes} & {"style", "href", "src"}
    digest = hashlib.sha256(re.search("(?s)<style>(.*)</style>", page)[1].encode()).digest()
    assert f"style-src 'sha256-{base64.b64encode(digest).decode()}'" in page


def test_the_charts_draw_each_link_and_place_events_by_time_and_kind():
    tags = tags_of(render(REPORT, "html"))
    assert [attributes["class"] for tag, attributes in tags if tag == "g"] == ["info", "fail"]
    dots = [attributes for tag, attributes in tags if tag == "circle"]
    start, call, _, request = (int(dot["cx"]) for dot in dots)
    assert (call - start) / (request - start) == pytest.approx(410 / 1250, abs=0.01)
    assert len({dot["cy"] for dot in dots}) == 4
