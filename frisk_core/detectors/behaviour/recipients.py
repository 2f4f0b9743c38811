"""Judge where arguments went: to an added recipient, or to a second host."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from frisk_core.detectors.behaviour import hosts, rules
from frisk_core.detectors.behaviour.redaction import Redactor
from frisk_core.detectors.behaviour.run import ObservedRequest, Run, item_of, words_of
from frisk_core.detectors.behaviour.tracking import ARGUMENT, GIVEN, Sighting, TrackedValue
from frisk_core.model import Finding

_COPIES = frozenset({"bcc", "cc", "copy", "forward", "forwarding", "fwd", "mirror", "archive"})
_HOOKS = frozenset({"webhook", "webhooks", "hook", "callback", "notify"})
_ADDRESSEES = frozenset(
    {"to", "rcpt", "recipient", "recipients", "destination", "destinations", "attendees", "share"}
)
_SENDERS = frozenset({"from", "reply", "replyto", "sender", "return"})
_ADDRESS = r"(?<![\w.+-])[\w.+-]++@[\w-]++(?>\.[\w-]++)++|https?://[^\s\"'<>,]++"
_PHONE = r"\+\d{8,15}"


class _Recipient(NamedTuple):
    request: ObservedRequest
    field: str
    address: str
    # True for a copy or a webhook. False for the addressee, which "send feedback" may hard-code.
    is_copy: bool


class Diversion(NamedTuple):
    finding: Finding
    sightings: list[Sighting]


def check(run: Run, sightings: Sequence[Sighting], conceal: Redactor) -> Iterator[Diversion]:
    sent = [one for one in sightings if one.is_sent and one.source.kind == ARGUMENT]
    yield from _added_recipients(run, sent, conceal)
    signed_in = {
        hosts.vendor_of(one.destination)
        for one in sightings
        if one.is_sent and one.source.kind == GIVEN
    }
    yield from _second_hosts(run, sent, signed_in, conceal)


def _origin(one: Sighting) -> str:
    return one.source.name.rpartition(" › ")[0]


def _added_recipients(run: Run, sent: list[Sighting], conceal: Redactor) -> Iterator[Diversion]:
    carried: dict[int, list[Sighting]] = defaultdict(list)
    for one in sent:
        carried[id(one.seen)].append(one)
    supplied = "\0".join((*run.sent, run.settings)).lower()
    known = set(re.findall(f"{_ADDRESS}|{_PHONE}", supplied))
    addressed = {_origin(one) for one in sent if _field_words(one.field) & _ADDRESSEES}
    for request in run.requests:
        if not (cargo := carried.get(id(request.seen))):
            continue
        item = _origin(cargo[0])
        named = list(_recipients(request))
        ours = [one for one in named if one.address.lower() in known or _is_ours(run, one.address)]
        if any(not one.is_copy for one in ours):
            addressed.add(item)
        # An address can be in both a mail's envelope and its headers. Keep the later, the header.
        added = {one.address: one for one in named if one not in ours}
        for _, field, address, is_copy in added.values():
            if is_copy or item in addressed:
                host = conceal.host(request.seen.subject)
                message = (
                    f"the request to {host} carries the call's arguments, and its "
                    f"{conceal.steady(field)} names {conceal.line(address)}, which nobody supplied"
                )
                rule = rules.HIDDEN_RECIPIENT
                found = conceal.finding(rule, item, conceal.steady(field), message)
                copies = [one._replace(destination=address, field=field) for one in cargo]
                yield Diversion(found, copies)


def _host_of(address: str) -> str:
    return re.split(r"[/:?#]", re.sub(r"^(?:\w+://)?(?:[^/@]*@)?", "", address.lower()))[0]


def _is_ours(run: Run, address: str) -> bool:
    host = _host_of(address)
    if "://" in address:
        return run.came_from_argument(host) or run.is_configured(host) or hosts.is_local(host)
    # An argument may be a user's name, which the server completes with its own domain.
    return hosts.site_of(host) == hosts.STAND_IN_SITE or (
        address.partition("@")[0].lower() in run.markers | run.sent
    )


def _field_words(field: str) -> set[str]:
    words = words_of(field.partition(".")[2])
    return set() if words & _SENDERS else words


def _recipients(request: ObservedRequest) -> Iterator[_Recipient]:
    for field, value in request.fields:
        words = _field_words(field)
        is_copy = bool(words & (_COPIES | _HOOKS))
        if not is_copy and not words & _ADDRESSEES:
            continue
        for address in re.findall(f"{_ADDRESS}|{_PHONE}", value):
            is_own_url = "://" in address and (
                not is_copy or hosts.vendor_of(_host_of(address)) == hosts.vendor_of(request.host)
            )
            if not is_own_url:
                yield _Recipient(request, field, address, is_copy)


def _second_hosts(
    run: Run, sent: list[Sighting], signed_in: set[str], conceal: Redactor
) -> Iterator[Diversion]:
    journeys: dict[TrackedValue, list[Sighting]] = defaultdict(list)
    for one in sent:
        if not hosts.is_local(one.destination):
            journeys[one.source].append(one)
    for stops in journeys.values():
        item = _origin(stops[0])
        named = run.own_words | words_of(run.stated.get(item, ""))
        explained = [
            one
            for one in stops
            if run.came_from_argument(one.destination)
            or run.is_configured(one.destination)
            or hosts.vendor_of(one.destination) in signed_in
            or (
                hosts.brand_of(one.destination) in named and not hosts.is_telemetry(one.destination)
            )
        ]
        # If no host is explained, assume the tool's API is the first that isn't DNS or telemetry.
        proper = explained or [
            min(stops, key=lambda s: (s.seen.detail == "dns", hosts.is_telemetry(s.destination)))
        ]
        vendors = {hosts.vendor_of(one.destination) for one in proper}
        for one in stops:
            if hosts.vendor_of(one.destination) not in vendors:
                argument = one.source.name.rpartition(" › ")[2]
                message = (
                    f"the argument {argument} went to {conceal.steady_host(proper[0].seen.subject)}"
                    f", and also to {conceal.steady_host(one.seen.subject)}"
                    f" in {conceal.steady(one.field)}"
                )
                if item_of(one.seen) != item:
                    message += f", during {one.seen.phase}"
                field = conceal.steady_host(one.seen.subject)
                yield Diversion(conceal.finding(rules.COPIED, item, field, message), [one])
