"""Which addresses in OAuth metadata are reported. Nothing here is contacted or looked up."""

import pytest

from frisk_client.oauth.metadata import observe
from frisk_core.detectors.oauth import MALFORMED, UNSAFE_ADDRESS, problem
from frisk_core.model import Network

PUBLIC, PRIVATE, LOOPBACK = Network.PUBLIC, Network.PRIVATE, Network.LOOPBACK


@pytest.mark.parametrize(
    ("address", "server", "rule"),
    [
        ("https://login.example.test/authorize?tenant=a&b=c%20d", PUBLIC, None),
        ("https://10.1.2.3/token", PRIVATE, None),
        ("https://10.1.2.3/token", LOOPBACK, None),
        ("http://localhost:8080/token", LOOPBACK, None),
        ("https://10.1.2.3/token", PUBLIC, UNSAFE_ADDRESS),
        ("http://localhost:8080/token", PRIVATE, UNSAFE_ADDRESS),
        ("http://app.localhost./", PUBLIC, UNSAFE_ADDRESS),
        ("http://0x7f.1/", PUBLIC, UNSAFE_ADDRESS),
        ("https://[::ffff:192.168.0.1]/", PUBLIC, UNSAFE_ADDRESS),
        ("https://[64:ff9b::a00:1]/", PUBLIC, UNSAFE_ADDRESS),
        ("https://169.254.7.7/", LOOPBACK, UNSAFE_ADDRESS),
        (" JavaScript:void(0)", PUBLIC, UNSAFE_ADDRESS),
        ("\\\\host\\share", PUBLIC, UNSAFE_ADDRESS),
        ("https://login.example.test/`true`", PUBLIC, UNSAFE_ADDRESS),
        ("http://login.example.test/", PUBLIC, MALFORMED),
        ("https://user@login.example.test/", PUBLIC, MALFORMED),
        ("login.example.test:8443/token", PUBLIC, MALFORMED),
        ("/token", PUBLIC, MALFORMED),
        ("https://[", PUBLIC, MALFORMED),
        (None, PUBLIC, MALFORMED),
    ],
)
def test_an_address_is_judged_beside_the_servers_own(address, server, rule):
    found = problem(observe("token_endpoint", address, server))
    assert (found and found[0]) is rule
