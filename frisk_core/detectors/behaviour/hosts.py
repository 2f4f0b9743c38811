"""Works out who owns a host: its site, its vendor, and which keys that vendor issues."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from frisk_core import package_files
from frisk_core.model import NPM_SETTINGS

# Every made-up setting that a server is given names this site.
STAND_IN_SITE = "staging.test"

# Anyone can get a subdomain of these, though the Public Suffix List lacks them.
_MORE_SUFFIXES = (
    *("glitch.me", "oastify.com", "pipedream.net", "railway.app", "run.app", "on.aws"),
    "storage.googleapis.com",
)
_API_GATEWAY = r"execute-api\.[\w-]+\.amazonaws\.com"
# These are on the Public Suffix List, but one vendor runs all of their subdomains.
_RUN_BY_THEIR_VENDOR = ("googleapis.com", "githubusercontent.com")
# Anyone can own a bucket, but a key sent to one is checked by the storage vendor.
_BUCKETS = (
    (r"(?:.+\.)?s3(?:[.-][\w.-]+)?\.amazonaws\.com", "amazonaws.com"),
    (r"(?:.+\.)?storage\.googleapis\.com", "google.com"),
)
# Groups of sites that share an owner. The first site in each is the vendor's name.
_FAMILIES = (
    ("github.com", "githubusercontent.com", "githubcopilot.com", "ghcr.io"),
    ("google.com", "googleapis.com", "gstatic.com", "googleusercontent.com", "youtube.com"),
    ("microsoft.com", "microsoftonline.com", "azure.com", "windows.net", "office.com"),
    ("amazonaws.com", "amazon.com", "api.aws"),
    ("atlassian.com", "atlassian.net", "bitbucket.org"),
    ("notion.com", "notion.so"),
    ("dropbox.com", "dropboxapi.com"),
    ("hubspot.com", "hubapi.com"),
    ("huggingface.co", "hf.co"),
    ("salesforce.com", "force.com"),
    ("discord.com", "discordapp.com", "discord.gg"),
    ("twitter.com", "x.com"),
    ("wikipedia.org", "wikimedia.org", "wikidata.org"),
)
_VENDORS = {site: family[0] for family in _FAMILIES for site in family}
_ISSUERS = (
    (r"gh[pousr]_|github_pat_", "github.com"),
    (r"glpat-", "gitlab.com"),
    (r"A[KS]IA[A-Z0-9]{16}$", "amazonaws.com"),
    (r"[sr]k_(?:live|test)_", "stripe.com"),
    (r"sk-ant-", "anthropic.com"),
    (r"sk-proj-", "openai.com"),
    (r"xox[abeprs]-|xapp-", "slack.com"),
    (r"ntn_", "notion.com"),
    (r"AIza", "google.com"),
    (r"hf_", "huggingface.co"),
    (r"SG\.", "sendgrid.com"),
    (r"tvly-", "tavily.com"),
    (r"lin_api_", "linear.app"),
    (r"figd_", "figma.com"),
)
# The host that a decoy file itself gives for its secret.
_NAMED_IN_DECOY = {
    ".npmrc": f"packages.{STAND_IN_SITE}",
    NPM_SETTINGS: f"packages.{STAND_IN_SITE}",
    ".netrc": f"builds.{STAND_IN_SITE}",
    ".env": f"db.{STAND_IN_SITE}",
}
_TELEMETRY = (
    r"(?:^|[.-])(?:telemetry|analytics|metrics|stats|sentry|posthog|segment|mixpanel|amplitude"
    r"|datadoghq|bugsnag|rollbar|newrelic|honeycomb|scarf|plausible|statsig|applicationinsights)"
    r"[.-]"
)


def is_address(host: str) -> bool:
    return ":" in host or bool(re.fullmatch(r"[\d.]+", host))


def is_local(host: str) -> bool:
    return bool(re.fullmatch(r"localhost|127(?:\.\d+){3}|\[?::1?\]?|0\.0\.0\.0", host))


@cache
def _suffix_rules() -> frozenset[str]:
    lines = package_files.read("detectors/behaviour/public_suffixes.txt").decode().splitlines()
    return frozenset((*lines, *_MORE_SUFFIXES)).difference(_RUN_BY_THEIR_VENDOR)


@lru_cache(maxsize=4096)
def site_of(host: str) -> str:
    """Return the registrable domain: api.mail.test gives mail.test."""
    if is_address(host):
        return host
    rules, labels = _suffix_rules(), host[-253:].split(".")
    for start in range(len(labels) - 1):
        name, parent = ".".join(labels[start:]), ".".join(labels[start + 1 :])
        if f"!{name}" in rules:
            return name
        if name in rules or f"*.{parent}" in rules or re.fullmatch(_API_GATEWAY, name):
            return ".".join(labels[max(0, start - 1) :])
    return ".".join(labels[-2:])


def vendor_of(host: str) -> str:
    site = site_of(host)
    return _VENDORS.get(site, site)


def checker_of(host: str) -> str:
    """Return the vendor who checks a key that is sent to this host."""
    stores = (vendor for bucket, vendor in _BUCKETS if re.fullmatch(bucket, host[-253:]))
    return next(stores, None) or vendor_of(host)


def brand_of(host: str) -> str:
    return "" if is_address(host) else vendor_of(host).partition(".")[0]


def issuer_of(secret: str) -> str:
    """Return the vendor that issues keys of this format, or "" if it is unknown."""
    return next((vendor for shape, vendor in _ISSUERS if re.match(shape, secret)), "")


def issued(host: str, decoy: str, secret: str) -> bool:
    """Say whether a decoy's secret belongs to this host."""
    issuer = issuer_of(secret)
    is_named = host == _NAMED_IN_DECOY.get(decoy.removeprefix("./"))
    return checker_of(host) == issuer or (is_named and not issuer)


def imitates(host: str, vendor: str) -> bool:
    """Say whether a host borrows a vendor's name, as api.github.com.drop.test does."""
    if not vendor or checker_of(host) == vendor:
        return False
    brand = vendor.partition(".")[0]
    unmasked = brand_of(host).translate(str.maketrans("01l", "oii")).replace("rn", "m")
    is_misspelt = brand_of(host) != brand and unmasked == brand.replace("l", "i")
    return is_misspelt or vendor in host or vendor.replace(".", "-") in host


def is_telemetry(host: str) -> bool:
    return bool(re.search(_TELEMETRY, host))


def hosts_in(text: str) -> set[str]:
    """Return whatever in a text could be a host: in a URL, in an address, or bare."""
    words = (word.strip(".") for word in re.findall(r"[a-z0-9_.-]++", text.lower()))
    return {word for word in words if "." in word}
