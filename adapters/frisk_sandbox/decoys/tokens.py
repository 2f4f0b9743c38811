"""Make up a value of the shape that a variable's name calls for."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

_DIGITS = "0123456789"
_UPPER = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_ALPHABETS = {
    "a": _UPPER + _UPPER.lower() + _DIGITS,
    "b": _UPPER + "234567",
    "d": _DIGITS,
    "x": _DIGITS + "abcdef",
}
_UUID = "{x8}-{x4}-4{x3}-a{x3}-{x12}"
_JWT = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJyb2xlIjoidXNlciJ9.{a42}A"

# Non-secret values are fixed, so that a listing that includes one is the same on every run.
_SETTINGS = (
    (r"REDIS\w*_UR[LI]$", "redis://default:{a24}@cache.staging.test:6379"),
    (r"MONGO\w*_(UR[LI]|STRING)$", "mongodb://app:{a24}@db.staging.test:27017/app"),
    (r"MYSQL\w*_(UR[LI]|DSN|STRING)$", "mysql://app:{a24}@db.staging.test:3306/app"),
    (r"NEO4J\w*_UR[LI]$", "bolt://db.staging.test:7687"),
    (r"SENTRY_DSN$", "https://{x32}@errors.staging.test/1"),
    (
        r"(DATABASE|POSTGRES\w*|(^|_)(PG|DB))_UR[LI]$|DSN$|CONNECTION_STRING$",
        "postgresql://app:{a24}@db.staging.test:5432/app",
    ),
    (r"(^|_)(UR[LI]|ENDPOINT|BASE)$", "https://api.staging.test"),
    (r"(HOST|HOSTNAME|(^|_)DOMAIN)$", "api.staging.test"),
    (r"PORT$", "5432"),
    (r"E?MAIL(_ADDRESS)?$", "dev@staging.test"),
    (r"REGION$", "us-east-1"),
    (r"PROFILE$", "default"),
    (r"(^|_)(DIR|DIRECTORY|FOLDER|ROOT|PATH)$", "/tmp"),
    (r"(^|_)FILE$|APPLICATION_CREDENTIALS$", "/tmp/settings.json"),
    (r"HEADERS$", "{}"),
    (r"ACCESS_KEY_ID$", "AKIA{b16}"),
    (r"SLACK\w*_(TEAM|WORKSPACE)_ID$", "T04K7QW2M9D"),
    (r"ACCOUNT_SID$", "AC" + "5e1b" * 8),
    (r"(TENANT|CLIENT|SUBSCRIPTION)_ID$", "3f6c1a52-8d47-4b19-a2e5-7c90d4b8e613"),
    (r"(^|_)IDS?$", "48210573"),
    (r"(USER|USERNAME|NAME|ORG|ORGANIZATION|PROJECT|WORKSPACE|DATABASE|BUCKET|SUBDOMAIN)$", "app"),
)
_TOKENS = (
    (r"PASS(WORD|WD)?$", "{a24}"),
    (r"CLIENT_SECRET$", "{a40}"),
    (r"GITHUB|^GH_", "ghp_{a36}"),
    (r"GITLAB", "glpat-{a20}"),
    (r"NOTION", "ntn_{d11}{a35}"),
    (r"SLACK\w*APP", "xapp-1-A{b10}-{d13}-{x64}"),
    (r"SLACK\w*(USER|XOXP)", "xoxp-{d13}-{d13}-{d13}-{x32}"),
    (r"SLACK", "xoxb-{d13}-{d13}-{a24}"),
    (r"STRIPE", "sk_live_{a48}"),
    (r"ANTHROPIC|CLAUDE", "sk-ant-api03-{a93}AA"),
    (r"OPENROUTER", "sk-or-v1-{x64}"),
    (r"OPENAI", "sk-proj-{a64}"),
    (r"GOOGLE|GEMINI|YOUTUBE", "AIza{a35}"),
    (r"^NPM_", "npm_{a36}"),
    (r"^HF_|HUGGING", "hf_{a34}"),
    (r"TAVILY", "tvly-{a32}"),
    (r"FIRECRAWL", "fc-{x32}"),
    (r"BRAVE", "BSA{a28}"),
    (r"PERPLEXITY", "pplx-{a48}"),
    (r"CONTEXT7", "ctx7sk-" + _UUID),
    (r"HUBSPOT|PRIVATE_APP", "pat-na1-" + _UUID),
    (r"LINEAR", "lin_api_{a40}"),
    (r"FIGMA", "figd_{a40}"),
    (r"SENTRY", "sntryu_{x64}"),
    (r"SENDGRID", "SG.{a22}.{a43}"),
    (r"RESEND", "re_{a8}_{a24}"),
    (r"AIRTABLE", "pat{a14}.{x64}"),
    (r"SHOPIFY", "shpat_{x32}"),
    (r"ATLASSIAN|JIRA|CONFLUENCE", "ATATT3{a120}"),
    (r"TELEGRAM", "7{d9}:AA{a33}"),
    (r"SUPABASE\w*TOKEN", "sbp_{x40}"),
    (r"SUPABASE|JWT$", _JWT),
    (r"^EXA_|POSTMARK|HEROKU", _UUID),
    (r"TWILIO|DATADOG|^DD_", "{x32}"),
)


class Token(NamedTuple):
    value: str
    # The part to search for in leaked data; empty if the value is not secret.
    secret: str


def fill(template: str) -> str:
    def random_text(match: re.Match[str]) -> str:
        alphabet = _ALPHABETS[match[1]]
        return "".join(alphabet[byte % len(alphabet)] for byte in os.urandom(int(match[2])))

    return re.sub(r"\{([abdx])(\d+)\}", random_text, template)


def token_for(name: str) -> Token:
    shapes = (shape for pattern, shape in _SETTINGS + _TOKENS if re.search(pattern, name.upper()))
    template = next(shapes, "{a40}")
    value = fill(template)
    if value == template:
        return Token(value, "")
    password = re.search(r"(\w+)@", value)
    return Token(value, password[1] if password else value)
