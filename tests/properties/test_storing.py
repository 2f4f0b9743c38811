"""Properties of canonical JSON, locks and baselines."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from frisk_core import Lock, Target, parse, scan
from frisk_core.behaviour import Profile
from frisk_core.ingest import load_json
from frisk_core.json_text import canonical
from frisk_core.lock import baseline
from frisk_core.model import BaselineEntry
from tests.properties.strategies import TEXTS, TOOLS, VALUES

few = settings(max_examples=40)


def backwards(value):
    if isinstance(value, dict):
        return {key: backwards(value[key]) for key in reversed(value)}
    return [backwards(item) for item in value] if isinstance(value, list) else value


def drift(tools, lock, name):
    report = scan({"tools": tools}, lock=lock, name=name)
    return [finding for finding in report.findings if finding.drift]


@given(VALUES)
def test_canonical_json_is_a_fixed_point_and_ignores_layout_even_outside_the_rfc(value):
    text = canonical(value)
    assert canonical(load_json(text)) == text
    assert canonical(load_json(json.dumps(backwards(value), indent=1))) == text


@given(TEXTS, TEXTS)
def test_canonical_json_tells_texts_apart(one, other):
    assert (canonical(one + other) == canonical(one)) == (not other)
    assert (canonical(one) == canonical(other)) == (one == other)


@few
@given(TOOLS, TEXTS)
def test_a_lock_survives_its_file_and_approves_exactly_what_it_holds(tools, text):
    target, profile = Target(command=("node", text)), Profile(hosts=(text,))
    written = Lock().with_server(text, parse({"tools": tools}), target, profile).dumps()
    lock = Lock.loads(written.encode())
    assert lock.dumps() == written
    assert (lock.servers[text].target, lock.servers[text].profile) == (target, profile)
    assert not drift(backwards(tools)[::-1], lock, text)
    edited = {**tools[0], "description": tools[0]["description"] + (text or " ")}
    assert drift([edited, *tools[1:]], lock, text)


@few
@given(
    st.frozensets(
        st.builds(BaselineEntry, TEXTS, st.just("D1"), TEXTS, TEXTS, st.just("a")), max_size=2
    )
)
def test_a_baseline_survives_its_file(entries):
    assert baseline.loads(baseline.dumps(entries).encode()) == entries
