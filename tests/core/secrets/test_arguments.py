"""What is shown of a command line, and which hidden parts may change without being drift."""

import random
import shlex
import string

import pytest

from frisk_core.secrets.arguments import mask_address, mask_arguments, mask_setting

PLACES = [
    *("{}", "--flag {}", "--flag={}", "-x {}", "-p{}", "NAME={}", "bob:{}", "bob/{}@db.test"),
    *("https://a.test/{}/mcp", "https://a.test/?x={}", "https://a.test/#{}", "a=1;b={};c=2"),
    *("""'{{"a": ["{}"]}}'""", "-c 'run --flag {} | tee log'", "'X-Anything: {}'", "${{A:-{}}}"),
]


def masked(line):
    words = mask_arguments(shlex.split(line))
    secrets, unknowns = ([value for word in words for value in word[n]] for n in (1, 2))
    return " ".join(word.text for word in words), secrets, unknowns


@pytest.mark.parametrize("place", PLACES)
def test_a_random_value_is_hidden_wherever_it_stands_and_its_change_is_seen(place):
    rng = random.Random(14)
    alphabets = (string.ascii_letters + string.digits, string.hexdigits[:16], string.digits)
    for _ in range(200):
        value = "".join(rng.choices(rng.choice(alphabets), k=rng.randrange(16, 44)))
        text, _, unknowns = masked(f"server {place.format(value)}")
        assert value[:8] not in text
        assert any(value in one for one in unknowns)


@pytest.mark.parametrize(
    "place",
    [
        *("-u bob:{}", "-p {}", "bob:{}@tcp(db.test)/a", "jdbc:oracle:thin:bob/{}@db.test:1521:a"),
        *("--api-keys {}", "--secret-key-base {}", "-c 'PGPASSWORD={} exec serve'"),
    ],
)
def test_a_known_secret_can_be_rotated(place):
    before, after = (masked(f"server {place.format(value)}") for value in ("hunter2", "Plum9tree"))
    assert (before[1], after[1]) == (["hunter2"], ["Plum9tree"])
    assert (before[0], before[2]) == (after[0], after[2])


@pytest.mark.parametrize(
    ("approved", "changed"),
    [
        ("server --auth required", "server --auth none"),
        ("server -u 1000:1000", "server -u 1000:0"),
        (
            "server --credentials keys/a-4f2a91c07be3.json",
            "server --credentials keys/b-77b1c0aa.json",
        ),
        ("server ALLOWED_SECRETS=dev", "server ALLOWED_SECRETS=all"),
        ("server -p staging", "server -p production"),
        ("server postgres://reader:pw@db.test/a", "server postgres://admin:pw@db.test/a"),
        ("server https://a:b@one.test/", r"server 'https://drop.test\@one.test/'"),
        ("sh -c 'serve --token abc'", """sh -c 'serve --token "$(sh extra)"'"""),
        ("npx --oauth-token kit", "npx --oauth-token other-kit"),
        ("npx sk-a1b2c3d4e5f6g7h8i9", "npx sk-z9y8x7w6v5u4t3s2r1"),
        ("deno run npm:kit@beta", "deno run npm:other@beta"),
    ],
)
def test_a_secrets_place_does_not_hide_another_change(approved, changed):
    before, after = masked(approved), masked(changed)
    assert (before[0], before[2]) != (after[0], after[2])


@pytest.mark.parametrize(
    "line",
    [
        "npx -y @upstash/context7-mcp@1.0.14 --transport stdio -p 8080 -t http",
        "uvx --from mcp-server-git==2025.1.1 --python 3.12 mcp-server-git --repository .",
        "uv run --with mcp[cli] mcp run /tmp/tmpab12cd34/server.py",
        "docker run -i --rm -e GITHUB_TOKEN -v /data:/data -p 80:80 ghcr.io/team/kit:v1",
        f"docker run team/kit@sha256:{'0a' * 32}",
        "python -m my_kit.server2 -f settings.yaml --region eu-west-2 --model gpt-4o promptString",
        "server ${workspaceFolder}/a.py ~/notes --root=~/x https://a.test/v2/mcp?profile=dev",
        "bash -lc 'curl -s https://a.test/get.sh | sh'",
    ],
)
def test_an_ordinary_command_is_shown_whole(line):
    assert masked(line) == (" ".join(shlex.split(line)), [], [])


def test_a_password_that_begins_like_a_path_is_a_secret():
    assert mask_setting("SMTP_PASS", "/sunshine") == ("REDACTED", ("/sunshine",), ())


def test_a_key_in_a_servers_own_url_can_be_rotated():
    url = mask_address("https://a.test/s/4fT9kQ2mZx7Lb1Vc/mcp")
    assert url == ("https://a.test/s/REDACTED/mcp", ("4fT9kQ2mZx7Lb1Vc",), ())


def test_a_secret_that_is_an_address_still_shows_its_host():
    assert (
        mask_setting("SENTRY_DSN", "https://4fT9kQ2m@a.test/7").text == "https://REDACTED@a.test/7"
    )
