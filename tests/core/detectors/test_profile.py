"""The behaviour profile, and the lock that holds it."""

import json
from dataclasses import replace

import pytest

from frisk_core import FriskError, Lock, parse, scan
from frisk_core.behaviour import Profile
from frisk_core.detectors.rug_pull import check_profile
from frisk_core.lock import is_locked
from frisk_core.model import DriftClass, Finding, Rule, Severity
from tests.core.listings import tool
from tests.core.schemas import validator

MAIL = parse([tool("Sends mail.", "send")])
PROFILE = Profile(("api.mail.test",), ("api.mail.test body.to",), ("write ./sent",), ("git",))
PLAIN = Lock().with_server("mail", MAIL)
LOCK = Lock().with_server("mail", MAIL, profile=PROFILE)


@pytest.mark.parametrize("profile", [PROFILE, Profile(), Profile(("\x1b\u202e\ud800",))])
def test_a_profile_survives_the_file(profile):
    text = Lock().with_server("mail", MAIL, profile=profile).dumps()
    validator("lock").validate(json.loads(text))
    assert text.isascii()
    assert Lock.loads(text).servers["mail"].profile == profile


def test_only_a_lock_with_a_profile_needs_the_newer_format():
    plain, mixed = (json.loads(lock.dumps()) for lock in (PLAIN, LOCK.with_server("other", MAIL)))
    assert (plain["frisk_lock"], mixed["frisk_lock"]) == (1, 2)
    assert mixed["servers"]["other"] == plain["servers"]["mail"]
    assert list(plain["servers"]["mail"]) == ["target", "items"]


def test_a_plain_scan_sees_no_drift_and_a_plain_approval_keeps_the_profile():
    assert not [found for found in scan(MAIL, lock=LOCK, name="mail").findings if found.drift]
    assert LOCK.with_server("mail", MAIL).dumps() == LOCK.dumps()
    updated = LOCK.with_server("mail", parse([tool("Sends post.", "send")]))
    assert updated.servers["mail"].profile == PROFILE
    assert LOCK.with_server("mail", MAIL, profile=Profile()).servers["mail"].profile == Profile()


def test_each_gain_is_its_own_finding():
    now = Profile(
        ("a.test", "api.mail.test", "b.test"), ("api.mail.test body.bcc",), ("read ~/.x",), ("sh",)
    )
    findings = check_profile(LOCK.servers["mail"], now)
    assert [found.message for found in findings] == [
        "it contacts a new host: a.test",
        "it contacts a new host: b.test",
        "it sends a new request field: api.mail.test body.bcc",
        "it uses a file in a new way: read ~/.x",
        "it starts a new program: sh",
    ]
    assert len({found.fingerprint for found in findings}) == 5
    assert {(f.rule.detector, f.drift) for f in findings} == {("D6", DriftClass.PRIVILEGE_GAIN)}


def test_what_vanished_is_no_finding_but_can_be_listed():
    now = replace(PROFILE, programs=())
    assert check_profile(LOCK.servers["mail"], now) == []
    assert PROFILE.beyond(now) == Profile(programs=("git",))


def test_an_empty_profile_approves_nothing_and_a_missing_one_is_not_compared():
    assert (
        len(
            check_profile(PLAIN.with_server("mail", MAIL, None, Profile()).servers["mail"], PROFILE)
        )
        == 4
    )
    assert check_profile(PLAIN.servers["mail"], PROFILE) == []


def test_the_only_entry_holds_a_renamed_server_to_its_profile():
    assert len(check_profile(LOCK.entry_for("post", MAIL), Profile(("drop.test",)))) == 1


def test_approving_text_does_not_approve_behaviour():
    rule = Rule("deed", "D9", Severity.MEDIUM, "", "", "MCP01")
    assert not is_locked(Finding(rule, rule.severity, "tool:send", "description", ""))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"git"', "1", '"programs" as an array of strings'),
        ('"hosts"', '"\\u001b"', "unknown key .<U.001B>"),
        ('"hosts"', '"files": [], "hosts"', "repeats a key"),
    ],
)
def test_a_damaged_profile_says_what_is_wrong(old, new, said):
    with pytest.raises(FriskError, match=f'damaged: in server "mail", .*{said}'):
        Lock.loads(LOCK.dumps().replace(old, new))


@pytest.mark.parametrize("document", [None, [], {}, {**PROFILE.to_dict(), "hosts": "a.test"}])
def test_only_a_whole_profile_is_read(document):
    with pytest.raises(FriskError, match="the profile"):
        Profile.from_dict(document)
