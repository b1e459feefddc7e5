import json
import shutil

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

SCREENS = {
    "laptop": {"viewport": {"width": 1366, "height": 768}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True},
}


@pytest.mark.parametrize("screen", SCREENS.values(), ids=SCREENS)
@pytest.mark.parametrize("kind", ["sweep", "study"])
def test_a_report_stands_alone_and_fits_the_screen(kind, screen, page, trained, tmp_path):
    report = trained / kind / "report/report.html"
    alone = shutil.copy(report, tmp_path / "sent.html")
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    # Whatever the page's own security policy blocks makes no request, but an error in the console.
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(alone.as_uri())
    for summary in page.locator("summary").all():
        summary.click()

    claims = json.loads(report.with_suffix(".json").read_text())["claims"]
    assert len(claims) == 3
    expect(page.locator(".verdict .badge")).to_have_text([claim["verdict"] for claim in claims])

    width = screen["viewport"]["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    figures = page.get_by_role("img").all()
    assert len(figures) == len(list(report.parent.glob("figures/*.svg"))) >= 3
    for figure in figures:
        assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        assert 300 <= figure.bounding_box()["width"] <= width
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert errors == []
