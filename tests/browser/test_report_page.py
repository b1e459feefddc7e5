"""A report as its reader meets it, on a laptop and on a phone."""

import json
import shutil
from dataclasses import replace
from itertools import product

import pytest
from fake_tracker import FakeTracker
from playwright.sync_api import expect

from trpo_lab.cli.reporting import report_sweep

pytestmark = pytest.mark.browser

SCREENS = {
    "laptop": {"viewport": {"width": 1366, "height": 768}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True},
}
COSTS = {"total/passes_per_update": [8.0], "time/train_seconds": [0.7]}


def race(tracker):
    """Like the main job: every arm ends at the ceiling, and they differ in how soon."""
    for variant, speed in (("trpo", 10), ("clip", 3), ("penalty", 5)):
        tracker.add({"variant": variant}, [100] * 10, noise=0, speed=speed, metrics=COSTS)


def grid(tracker):
    for lr, delta, env in product(range(1, 13), range(1, 5), ("Toy-v0", "AnotherLongNameOfATask-v12")):
        tracker.add({"lr": lr / 1000, "delta": delta / 100, "env": env}, [2 * lr * delta] * 3, metrics=COSTS)


def search(tracker):
    for trial in range(20):
        runs = tracker.add({"lr": 0.1 / 1.37**trial}, [40 + trial] * 3)
        tracker.record.runs[-3:] = [replace(run, labels={"trial": trial}) for run in runs]


@pytest.fixture(scope="module")
def reports(trained, tmp_path_factory):
    found = {kind: trained / kind / "report/report.html" for kind in ("sweep", "study")}
    for fill in (race, grid, search):
        fill(tracker := FakeTracker())
        found[fill.__name__] = report_sweep(tracker, tracker.record, tmp_path_factory.mktemp("report")).html
    return found


@pytest.mark.parametrize("screen", SCREENS.values(), ids=SCREENS)
@pytest.mark.parametrize("kind", ["sweep", "study", "grid", "search"])
def test_a_report_stands_alone_and_fits_the_screen(kind, screen, page, reports, tmp_path):
    report = reports[kind]
    alone = shutil.copy(report, tmp_path / "sent.html")
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    # Whatever the page's own security policy blocks makes no request, but an error in the console.
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(alone.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")

    data = json.loads(report.with_suffix(".json").read_text())
    verdicts = [claim["verdict"] for claim in data["effects"] or data["claims"]]
    assert len(verdicts) == (0 if kind == "search" else 3)
    expect(page.locator(".verdict .badge")).to_have_text(verdicts)
    assert "`" not in page.inner_text("body")

    width = screen["viewport"]["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    hidden = page.locator(".scroll").evaluate_all("all => all.map(box => box.scrollWidth - box.clientWidth)")
    assert set(hidden) == {0}
    figures = page.get_by_role("img").all()
    assert len(figures) == len(list(report.parent.glob("figures/*.svg"))) >= 3
    for figure in figures:
        assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        assert 300 <= figure.bounding_box()["width"] <= width
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert errors == []


def test_the_first_screen_answers_beside_the_curves(page, reports):
    page.goto(reports["race"].as_uri())
    expect(page).to_have_title("trpo vs clip vs penalty on Toy-v0")
    for words in (
        "every run scores 100",
        "of clip on 10 seeds of 10",
        "Shown: trpo beats penalty and clip",
        "Who is steadiest?",
        "trpo takes 8.0 passes",
        "No test has decided who ends best",
        "trpo-lab run -m demo 'seed=range(",
    ):
        expect(page.get_by_text(words)).to_be_in_viewport(ratio=1)
    curves = page.get_by_role("img", name="Learning curves")
    expect(curves).to_be_in_viewport(ratio=1)
    answers = page.locator("#answers").bounding_box()
    assert curves.bounding_box()["x"] >= answers["x"] + answers["width"]


def test_a_figure_leads_to_its_data_and_its_vector_file(page, reports):
    page.goto(reports["race"].as_uri())
    figure = page.get_by_role("figure").first
    with page.expect_download() as download:
        figure.get_by_role("link", name="CSV").click()
    assert download.value.path().read_text("utf-8-sig").startswith("arm,step,mean,low,high,seeds")
    figure.get_by_role("link", name="SVG").click()
    expect(page.get_by_text("variant=trpo (10 seeds)")).to_be_visible()
