"""Signatures: ours, and sigil's as Node makes them."""

import copy
import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from frisk_core import FriskError
from frisk_core.json_text import canonical
from frisk_trust import keys, signing
from frisk_trust.signing import BadSignatureError
from tests.trust.signed import SIGIL_BADGE, SIGIL_REVOCATION, report_of, signed_by_sigil, validate

AWKWARD = {
    "numbers": [95.0, 0.1, -0.0, 1e21, 1e-7, 123456789012345680000, 2**53 + 1, 1.5e300],
    "keys": {"\U0001f600": 1, "\uffee": 2, "10": 3, "9": 4, "é": 5, "": 6},
    "text": 'é\u2028\x7f\x00"\\\ud800',
}
SIGILS = {
    "badge": SIGIL_BADGE,
    "revocation": SIGIL_REVOCATION,
    "old badge": {**SIGIL_BADGE, "type": "mcp-trust-badge/v1"},
    "old revocation": {**SIGIL_REVOCATION, "type": "mcp-trust-revocation/v1"},
    "awkward": {**SIGIL_BADGE, "extra": AWKWARD},
    "medium": {**SIGIL_BADGE, "riskScore": 76, "riskLevel": "medium"},
    "high": {**SIGIL_BADGE, "riskScore": 52, "riskLevel": "high"},
    "critical": {**SIGIL_BADGE, "riskScore": 0, "riskLevel": "critical"},
    "local": {**SIGIL_BADGE, "artifact": {"type": "local", "spec": "./server"}},
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return keys.generate(tmp_path_factory.mktemp("keys") / "key.json")


@pytest.fixture(scope="module")
def sigils():
    return dict(zip(SIGILS, signed_by_sigil(*SIGILS.values())["signed"], strict=True))


@pytest.fixture(scope="module")
def badge(key):
    return signing.issue(report_of(), key)


@pytest.fixture(scope="module")
def documents(key, badge, sigils):
    theirs = [json.loads(sigils[name]) for name in ("badge", "revocation")]
    return [badge, signing.revoke("word-tools", "1.0.0", "Why not.", key), *theirs]


def places(value):
    for name, item in value.items():
        yield value, name
        if isinstance(item, dict):
            yield from places(item)


def opened(document):
    return signing.open_signed(json.dumps(document).encode())


def test_our_documents_open_and_fit_their_schemas(documents, key):
    for document, name in zip(documents, ("badge", "revocation"), strict=False):
        validate(document, name)
        signed = signing.open_signed(signing.dump(document).encode())
        assert (signed.server, signed.version, signed.key_id) == ("word-tools", "1.0.0", key.id)


@settings(max_examples=400)
@given(data=st.data(), value=VALUES, new=st.text(max_size=8))
def test_changing_adding_or_removing_any_field_is_caught(documents, data, value, new):
    original = documents[data.draw(st.integers(0, len(documents) - 1))]
    edited = copy.deepcopy(original)
    spots = list(places(edited))
    holder, name = spots[data.draw(st.integers(0, len(spots) - 1))]
    edit = data.draw(st.sampled_from(["change", "add", "remove"]))
    if edit == "remove":
        del holder[name]
    else:
        holder[name if edit == "change" else new] = value
    assume(canonical(edited) != canonical(original))
    with pytest.raises(BadSignatureError):
        opened(edited)


def test_the_smallest_change_to_each_field_is_caught(documents):
    for document in copy.deepcopy(documents):
        for holder, name in list(places(document)):
            was = holder[name]
            holder[name] = was + 1 if isinstance(was, int) else f"x{was}"
            with pytest.raises(BadSignatureError):
                opened(document)
            holder[name] = was
        assert opened(document).document == document


def test_another_key_cannot_keep_the_signers_id(badge, key, tmp_path):
    other = keys.generate(tmp_path / "other.json")
    posing = keys.Key(key.id, other.public, other.private)
    with pytest.raises(BadSignatureError, match="key id"):
        opened(signing.sign(badge, posing))


def test_a_signature_has_one_spelling(badge):
    signature = badge["signature"]
    same_bytes = signature[:-3] + chr(ord(signature[-3]) + 1) + "=="
    for spelling in (same_bytes, signature.rstrip("="), signature + "\n", "é"):
        with pytest.raises(BadSignatureError):
            opened({**badge, "signature": spelling})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_encoding_line_ends_and_key_order_do_not_matter(badge, encoding):
    text = json.dumps(badge, indent=1, sort_keys=True).replace("\n", "\r\n")
    assert signing.open_badge(text.encode(encoding)).document == badge


@pytest.mark.parametrize("member", ['"verdict": "pass"', '"high": 0'])
def test_a_repeated_key_is_refused(badge, member):
    with pytest.raises(BadSignatureError, match="repeats a key"):
        signing.open_badge(signing.dump(badge).replace(member, f"{member}, {member}").encode())


def test_what_is_no_badge_is_not_called_altered(documents, badge, key):
    foreign = [report_of(), [], {"type": []}, documents[1], {**badge, "type": "frisk-badge/v2"}]
    foreign += [signing.sign({**badge, "verdict": bad}, key) for bad in ("skipped", None, [])]
    texts = [b"", b"\xff\xfe\xfd", b"[" * 100_000, b" " * 2**21]
    for data in (*texts, *(json.dumps(one).encode() for one in foreign)):
        with pytest.raises(FriskError) as raised:
            signing.open_badge(data)
        assert not isinstance(raised.value, BadSignatureError)


def test_a_pass_with_a_failed_check_reads_as_inconclusive(badge, key):
    forged = signing.sign({**badge, "checks": {"listing": "failed"}}, key)
    assert opened(forged).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("name", "verdict", "risk"),
    [
        ("badge", "pass", 5),
        ("old badge", "pass", 5),
        ("awkward", "pass", 5),
        ("medium", "warn", 24),
        ("high", "fail", 48),
        ("critical", "fail", 100),
    ],
)
def test_sigils_score_runs_the_other_way(sigils, name, verdict, risk):
    badge = signing.open_badge(sigils[name].encode())
    assert (badge.issuer, badge.verdict, badge.risk_score) == ("sigil", verdict, risk)
    assert (badge.server, badge.ecosystem) == ("@notes/word-tools", "npm")


def test_sigils_numbers_are_read_as_javascript_reads_them(sigils):
    respelled = sigils["awkward"].replace(str(2**53), str(2**53 + 1)).replace(": 95,", ": 9.5e1,")
    assert respelled != sigils["awkward"]
    assert signing.open_badge(respelled.encode()).risk_score == 5


def test_sigils_other_documents(sigils):
    local = signing.open_badge(sigils["local"].encode())
    assert (local.server, local.ecosystem, local.package) == ("Word Tools", None, None)
    for name in ("revocation", "old revocation"):
        assert signing.open_revocation(sigils[name].encode()).reason == "The key was lost."
