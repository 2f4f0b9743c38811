"""Mask secrets in what a server sent, and normalise it so that runs can be compared."""

from __future__ import annotations

import re
from functools import cache

from frisk_core.detectors import evidence
from frisk_core.detectors.behaviour import hosts, limits
from frisk_core.detectors.behaviour.fields import NAME
from frisk_core.detectors.behaviour.run import Run
from frisk_core.detectors.behaviour.tracking import ARGUMENT, Tracking, fragments
from frisk_core.model import Finding, Rule, Seen
from frisk_core.secrets import credentials, masking
from frisk_core.secrets.canaries import Matcher, searchable
from frisk_core.secrets.credentials import PLACEHOLDER

ANY = "*"


class Redactor:
    def __init__(self, run: Run, tracking: Tracking) -> None:
        self._run = run
        values = masking.secrets_of(run.observations)
        self._known = masking.Secrets(values)
        planted = map(masking.value_text, run.of(Seen.DECOY_PLANTED))
        # Short or all-letter values may be ordinary words, so those are left to `Secrets`.
        self._strong = sorted(
            (value for value in values if searchable(value) and not value.isalpha()),
            key=len,
            reverse=True,
        )
        pieces = [*self._strong, *(piece for value in planted for piece in fragments(value))]
        needles = {str(n): piece for n, piece in enumerate(pieces) if searchable(piece)}
        self._matcher = Matcher(needles, thorough=True, ceiling=limits.DECODING_BYTES)
        self._leaky_fields = tracking.pieces | {
            (hosts.vendor_of(one.destination), NAME)
            for one in tracking.sightings
            if one.field == NAME and one.source.kind != ARGUMENT
        }
        self.text = cache(self._text)

    def holds_secret(self, data: str | bytes) -> bool:
        return bool(self._matcher.search(data))

    def leaky_fields(self, host: str) -> set[str]:
        """Return the fields that leaked a secret to this vendor in pieces too short to detect."""
        vendor = hosts.vendor_of(host.lower().rstrip("."))
        return {field for owner, field in self._leaky_fields if owner == vendor}

    def _text(self, text: str) -> str:
        """Mask each secret. If one remains, mask the word that holds it, or else the whole text."""
        for value in self._strong:
            text = text.replace(value, PLACEHOLDER)
        if self.holds_secret(text):
            text = re.sub(r"""[^\s"'&?=:;,<>]{12,}+=*+""", self._word, text)
            if self.holds_secret(text):
                return PLACEHOLDER
        return masking.mask(self._known.hide(text))

    def _word(self, word: re.Match[str]) -> str:
        return PLACEHOLDER if self.holds_secret(word[0]) else word[0]

    def line(self, text: str) -> str:
        return evidence.shorten(self.text(text))

    def host(self, name: str) -> str:
        host = name.lower().rstrip(".")
        site = hosts.site_of(host)
        if self.holds_secret(name[-len(site) - 1 :]) or self.holds_secret(site):
            return PLACEHOLDER
        if host != site and (NAME in self.leaky_fields(host) or self.holds_secret(name)):
            return f"{PLACEHOLDER}.{site}"
        return self.line(host)

    def steady(self, text: str) -> str:
        """Replace the parts that vary between runs (markers, ids and numbers) with `*`."""
        text = re.sub(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", ANY, self.line(text))
        text = re.sub(r"[A-Za-z0-9]++", self._steady_word, text)
        return re.sub(r"\*(?>[-_.:]?\*)++", ANY, text)

    def _steady_word(self, match: re.Match[str]) -> str:
        word = match[0]
        is_id = len(word) > 5 and not word.isalpha() and not credentials.is_plain(word)
        varies = is_id or len(word) > 32 or word.isdigit() or re.search(r"\d{4}", word)
        return ANY if varies or word == PLACEHOLDER or self._run.has_marker(word) else word

    def steady_host(self, name: str) -> str:
        host = self.host(name)
        if hosts.is_address(host):
            return host
        site = hosts.site_of(host)
        shown_site = self.steady(site) if self._run.has_marker(site) else site
        return self.steady(host.removesuffix(site)) + shown_site

    def finding(self, rule: Rule, item: str, field: str, message: str, text: str = "") -> Finding:
        return evidence.finding(
            rule, self.line(item), self.line(field), self.text(message), text and self.line(text)
        )
