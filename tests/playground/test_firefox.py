"""The main path in real Firefox."""

import frisk_core
from playground import firefox


def test_an_example_is_scanned_and_its_report_downloaded(site_url, tmp_path):
    with firefox.launched(tmp_path) as browser:
        browser.send("Navigate", url=site_url)
        browser.click("[data-example=poisoned]")
        assert browser.text("body:is([data-state=ready], [data-state=failed]) #verdict") == "FAIL"
        text = browser.send("ExecuteScript", script="return document.forms[0].input.value")
        browser.click("#download-json")
        report = firefox.written(tmp_path / "frisk-report.json")
    assert report == frisk_core.render(frisk_core.scan(text), "json").encode()
