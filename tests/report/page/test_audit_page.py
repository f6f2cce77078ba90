import pytest
from audited import Mapped, fair, reviews

from kerasplaus import audit

pytestmark = pytest.mark.slow

TAG = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_shows_each_finding_before_and_after_and_its_texts_stay_text(browser, tmp_path, width):
    model = Mapped(lambda words: fair(words) + 6 * ("marble" in words) - 20 * ("onerror" in words))
    model.name = TAG
    found = audit(reviews(), model=model, suspects=[TAG, "Peru"], out=tmp_path)
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((tmp_path / "audit.html").as_uri())

    assert page.inner_text("h1.alarm") == found["verdict"] and page.locator("img, script").count() == 0
    assert page.locator("#table-suspects td:last-child").all_inner_texts() == ["failed", "passed"]
    assert page.inner_text("#suspects ins") == TAG and page.inner_text("#shortcuts .proved ins") == "marble"
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
