"""Which proxy a request goes through."""

import os

import httpx2
import pytest

from frisk_system.proxies import proxy_for

PROXY, SOCKS = "http://127.0.0.1:3128", "socks5://127.0.0.1:1080"


@pytest.mark.parametrize(
    ("variables", "url", "proxy"),
    [
        ({"HTTPS_PROXY": PROXY, "ALL_PROXY": SOCKS}, "https://a.test", PROXY),
        ({"HTTPS_PROXY": PROXY, "ALL_PROXY": "socks4://127.0.0.1:1"}, "https://a.test", PROXY),
        ({"HTTPS_PROXY": PROXY, "ALL_PROXY": SOCKS}, "http://a.test", SOCKS),
        ({"all_proxy": "socks://127.0.0.1:1080"}, "https://a.test", SOCKS),
        ({"https_proxy": "127.0.0.1:3128"}, "https://a.test", PROXY),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "b.test, .a.test"}, "https://mcp.a.test:8443", None),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "b.test,10.0.0.0/8"}, "https://10.1.2.3", None),
        ({"HTTPS_PROXY": PROXY}, "https://localhost", None),
    ],
)
def test_the_proxy_is_the_one_that_curl_would_use(monkeypatch, variables, url, proxy):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(httpx2.URL(url)) == proxy
