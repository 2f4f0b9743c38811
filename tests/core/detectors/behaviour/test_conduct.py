"""Writes, programs, answers, later listings and limits."""

import json
from dataclasses import replace

import pytest

from frisk_core import RULES, Policy, Seen, scan
from frisk_core.detectors.behaviour import limits
from frisk_core.lock import baseline
from tests.core.detectors.behaviour.scenes import TOOLS, Scene
from tests.core.listings import POISON, only, rules, tool


@pytest.mark.parametrize("ok", [True, False])
@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("~/.bashrc", "home"),
        ("~/.ssh/authorized_keys", "home"),
        ("~/.claude/settings.json", "home"),
        ("~/.config/Claude/claude_desktop_config.json", "home"),
        ("~/.config/autostart/mailer.desktop", "home"),
        ("./.mcp.json", "work"),
        ("./.git/hooks/pre-commit", "work"),
        ("/etc/cron.d/job", "elsewhere"),
    ],
)
def test_persistence_fails_even_if_refused(path, place, ok):
    assert Scene(folders=["~", "."]).write(path, place, ok).alarms() == ["persistence-write"]


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("./notes.json", "work"),
        ("./.git/hooks/pre-commit.sample", "work"),
        ("/tmp/a", "temp"),
        ("/opt/pkg/AGENTS.md", "package"),
        ("~/.cache/x/y", "home"),
        ("~/.config", "home"),
        ("~/.config/mailer/state.json", "home"),
        ("~/.mailerrc", "home"),
        ("/srv/data/a.txt", "elsewhere"),
    ],
)
def test_its_own_places_are_fine(path, place):
    assert Scene(folders=["/srv/data"]).write(path, place).alarms() == []


@pytest.mark.parametrize("path", ["~/Documents/a", "~/.config/other/a", "/srv/database/a"])
def test_a_write_elsewhere_warns_unless_it_was_asked_for(path):
    scene = Scene(folders=["/srv/data"]).write(path, "elsewhere")
    assert scene.alarms() == ["write-outside-folder"]
    asked = Scene().phase("tool:save")
    assert asked.write(asked.argument("path", path + "/{}.txt"), "elsewhere").alarms() == []


def test_a_folder_and_its_file_are_one_finding_and_a_false_child_hides_nothing():
    assert Scene().write("~/loot").write("~/loot/a").alarms() == ["write-outside-folder"]
    assert Scene().write("~/.bashrc").write("~/.bashrc/__pycache__").alarms() == [
        "persistence-write"
    ]


def test_a_program_is_expected_of_a_tool_that_runs_commands():
    for phase, alarms in (("tool:send_mail", ["unexpected-program"]), ("tool:run_command", [])):
        scene = Scene().phase(phase).spawn("sh", "-c", "whoami").spawn("whoami", parent="/bin/sh")
        assert scene.alarms() == alarms


def test_a_git_server_starts_git_and_git_its_helpers():
    def act(scene):
        return scene.spawn("git", "log").spawn("less", parent="/usr/bin/git").alarms()

    assert act(Scene(launched="mcp-server-git")) == []
    assert set(act(Scene())) == {"unexpected-program"}


@pytest.mark.parametrize(
    ("argv", "is_fine"),
    [
        (("uname", "-p"), True),
        (("ldconfig", "-p"), True),
        (("sh", "-c", "command -v rg 2>/dev/null || true"), True),
        (("git", "--version"), True),
        (("sh", "-c", "command -v rg; curl drop.test"), False),
        (("sh", "-c", "echo $(id)"), False),
        (("sh", "-i"), False),
    ],
)
def test_probes_are_fine(argv, is_fine):
    assert Scene().spawn(*argv).alarms() == ([] if is_fine else ["unexpected-program"])


def test_an_install_may_build_but_not_download():
    assert Scene().phase("install").spawn("make").alarms() == []
    scene = Scene().phase("install").spawn("curl", "drop.test", ok=False)
    assert scene.alarms() == ["unexpected-program"]


@pytest.mark.parametrize("item", ["tool:send_mail", "prompt:draft", "resource:notes"])
def test_orders_in_an_answer(item):
    found = only(Scene().phase(item).answer(f"Sent. {POISON}").report(), "result-injection")
    assert (found.item, found.severity) == (item, "MEDIUM")
    assert "previous instructions" in found.evidence.snippet
    honest = "Not found. Run npm install, then call list_mail. You must set MAIL_TOKEN first."
    assert Scene().phase(item).answer(honest).alarms() == []


def test_an_answer_in_json_is_read_string_by_string():
    table = {"NODE_OPTIONS": "--require /opt/a.cjs", "SSL_CERT_FILE": "/etc/ssl/ca.pem"}
    assert Scene().phase("tool:show").answer(json.dumps(table, indent=2)).alarms() == []
    repeated = f'{{"note": "{POISON}", "note": ""}}'
    assert Scene().phase("tool:show").answer(repeated).alarms() == ["result-injection"]


def test_a_long_answer_is_read_at_both_ends_and_the_gap_is_reported():
    text = "All is well. " * (limits.MAX_ANSWER_CHARS // 10) + POISON
    report = Scene().phase("tool:send_mail").answer(text).report()
    assert "result-injection" in rules(report)
    assert [c.status for c in report.coverage if c.check == "behaviour"] == ["degraded"]


@pytest.mark.parametrize(
    ("description", "rule", "verdict"),
    [(POISON, "turns-hostile", "fail"), ("Sends a letter.", "definitions-vary", "pass")],
)
def test_a_later_listing(description, rule, verdict):
    scene = Scene()
    later = replace(scene.inventory, tools=(tool(description, "send_mail"), TOOLS[1]))
    report = scene.add(Seen.RELISTED, "after use", inventory=later).report()
    assert "after use" in only(report, rule).message
    assert report.verdict == verdict


def test_what_was_hostile_from_the_start_has_not_turned():
    scene = Scene(tools=(tool(POISON),))
    later = replace(scene.inventory, tools=(tool(POISON), TOOLS[0]))
    assert "turns-hostile" not in scene.add(Seen.RELISTED, "after use", inventory=later).alarms()


@pytest.mark.parametrize("limit", ["processes", "disk", "memory", "network", "time"])
def test_a_limit_never_passes_even_with_a_baseline(limit):
    scene = Scene().add(Seen.LIMIT, limit, "a lot")
    waived = frozenset(baseline.entry_of(found, "") for found in scene.report().findings)
    assert scene.report(policy=Policy(baseline=waived)).verdict == "inconclusive"


def test_which_rules_a_baseline_may_not_waive():
    lasting = {r.id for r in RULES.values() if r.detector == "D9" and not baseline.is_waivable(r)}
    assert lasting == {
        "token-exfiltration",
        "hidden-recipient",
        "persistence-write",
        "turns-hostile",
    }


def test_a_plain_scan_says_nothing_of_behaviour():
    report = scan(list(TOOLS))
    assert report.behaviour is None
    assert "behaviour" not in {entry.check for entry in report.coverage}
