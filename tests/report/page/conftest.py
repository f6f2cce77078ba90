import re
import shutil
import subprocess

import pytest


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if the page logs an error, opens a dialog or asks for anything outside itself."""
    context, faults = browser.new_context(offline=True), []

    def open_page(path, width=1200, address=""):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or faults.append(sent.url))
        page.goto(path.as_uri() + address)
        page.wait_for_selector("#cards article")
        return page

    yield open_page
    context.close()
    assert not faults


@pytest.fixture
def check_printout(tmp_path):
    """For a PDF of `long_report` at #search=dog&label=neutral: it names the filters, and parts no pair from its id."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")

    def check(pdf):
        (tmp_path / "report.pdf").write_bytes(pdf)
        text = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], encoding="utf-8")
        assert "15 of 60 pairs, matching “dog”, with the label “neutral”." in text
        sheets = text.partition("15 of 60")[2].split("\f")
        ids = [re.findall(r"\bid(\d+)", sheet) for sheet in sheets]
        assert ids == [re.findall(r"\bstart(\d+)", sheet) for sheet in sheets] and sum(map(len, ids)) == 15

    return check
