import os
from concurrent.futures import ThreadPoolExecutor

from playground import chromium
from tests.trust.index.making import badge, put, revocation

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!--"
MACHINE = dict(os.environ)


def test_the_page_filters_and_keeps_text_as_text(frisk, folder, home, key, monkeypatch):
    for number in range(210):
        put(folder, badge(key, version=f"1.{number}.0"))
    put(folder, badge(key, MARKUP))
    put(folder, revocation(key, MARKUP, reason=f"{MARKUP}\u202e"))
    put(folder, {}, "badges/<img src=x>.json")
    run = frisk("index", "build", folder, "--title", MARKUP)
    assert run.code == 1 and "was ignored" in run.err

    for name in ("PATH", "HOME"):
        monkeypatch.setenv(name, MACHINE.get(name, ""))
    # In a thread, as the playground's tests may have left Playwright running in this one.
    with ThreadPoolExecutor() as pool:
        pool.submit(browse, home / "site/index.html").result()


def browse(file):
    with chromium.launched() as browser:
        page, heard = browser.new_page(), []
        page.on("request", lambda request: heard.append(request.url))
        page.on("console", lambda message: heard.append(message.text))
        page.goto(address := file.as_uri())
        rows = page.locator("tbody tr")
        assert page.inner_text("#count") == "211 of 211 badges, showing 200"
        page.click("#more")
        assert rows.count() == 211 and page.is_hidden("#more")
        page.fill("#filter", "MAIL 1.209")
        assert rows.count() == 1 and "active" in rows.inner_text()
        page.fill("#filter", "")
        page.select_option("#status", "revoked")
        assert rows.inner_text().count(MARKUP) == 2 and "<U+202E>" in rows.inner_text()
        assert (page.title(), page.locator("img").count(), heard) == (MARKUP, 0, [address])


def test_only_its_own_page_is_replaced(frisk, folder, home):
    assert [frisk("index", "build", folder).code for _ in range(2)] == [0, 0]
    (home / "site/index.html").write_text("Mine")
    assert frisk("index", "build", folder).code == 3
    assert (home / "site/index.html").read_text() == "Mine"
    (home / "linked").symlink_to(folder)
    assert frisk("index", "build", folder, "--output", "linked").code == 3
