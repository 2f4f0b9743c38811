"""Key files, and the list of trusted signers."""

import json
import os
import stat

import pytest

from frisk_core import FriskError
from frisk_trust import keys
from tests.trust.signed import signed_by_sigil, validate


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    path = tmp_path / "config/key.priv.json"
    monkeypatch.setattr(keys, "own_path", lambda: path)
    return path


def test_a_key_is_private_whatever_the_umask_and_loads_again(own):
    before = os.umask(0)
    try:
        key = keys.generate(None)
    finally:
        os.umask(before)
    assert (stat.S_IMODE(own.stat().st_mode), keys.load(None)) == (0o600, key)
    private, public = (json.loads(path.read_text()) for path in (own, keys.public_path(own)))
    validate(private, "key")
    validate(public, "key")
    assert private["private_key"]["d"] not in f"{public}{key!r}"


@pytest.mark.parametrize("taken", ["k.priv.json", "k.pub.json"])
def test_neither_half_replaces_a_file_or_follows_a_link(tmp_path, taken):
    (tmp_path / taken).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(FriskError, match="never overwritten"):
        keys.generate(tmp_path / "k.priv.json")
    assert [path.name for path in tmp_path.iterdir()] == [taken]


@pytest.mark.parametrize("mode", [0o640, 0o604, 0o620])
def test_a_key_that_others_can_reach_is_refused(own, mode):
    keys.generate(own)
    own.chmod(mode)
    with pytest.raises(FriskError, match="chmod 600"):
        keys.load(own)


def test_what_is_no_private_key_is_refused_without_being_quoted(own, tmp_path):
    keys.generate(own)
    whole = json.loads(own.read_text())
    secret = whole["private_key"]["d"]
    mismatched = {**whole, "private_key": {**whole["private_key"], "x": "A" * 43}}
    public = keys.public_path(own).read_text()
    for text in ("", "[]", public, json.dumps(mismatched), json.dumps(whole)[:-2]):
        own.write_text(text)
        with pytest.raises(FriskError, match="no usable private key") as raised:
            keys.load(own)
        assert secret not in str(raised.value)
    own.write_text(json.dumps({**whole, "type": "frisk-key/v2"}))
    with pytest.raises(FriskError, match="Upgrade frisk"):
        keys.load(own)


def test_sigils_key_files_load(tmp_path):
    sigil = signed_by_sigil()
    for name in ("private", "public"):
        (tmp_path / name).touch(0o600)
        (tmp_path / name).write_text(json.dumps(sigil[name]))
    assert keys.load(tmp_path / "private").id == sigil["public"]["keyId"]
    assert keys.trusted_ids(tmp_path / "public") == {sigil["public"]["keyId"]}


def test_trusted_keys_come_in_every_form_and_include_ones_own(tmp_path):
    assert keys.trusted_ids(None) == frozenset()
    own, other, a, b = keys.generate(None), keys.generate(tmp_path / "k"), "a" * 16, "b" * 16
    mislabelled = {**other.public_document(), "key_id": a}
    for text, ids in [
        ("", set()),
        (f"\ufeff{a},\r\n{b.upper()} ", {a, b}),
        (json.dumps([a, {"keyId": b}, other.public]), {a, b, other.id}),
        (json.dumps(mislabelled), {other.id}),
    ]:
        (tmp_path / "trusted").write_text(text, encoding="utf-8")
        assert keys.trusted_ids(tmp_path / "trusted") == {own.id, *ids}


@pytest.mark.parametrize("text", ["abc", "[1]", "[", "{}", '{"publicKey": {"kty": "RSA"}}'])
def test_a_bad_list_of_trusted_keys_is_an_error(tmp_path, text):
    (tmp_path / "listed").write_text(text)
    with pytest.raises(FriskError, match="listed"):
        keys.trusted_ids(tmp_path / "listed")
