"""The clicks that docs/tutorial.md describes, in the UI that `trpo-lab ui` serves."""

import re

import pytest
from commands import client, free_port, seeded_runs, serving, start
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def address(trained):
    """The one that the command prints."""
    port = free_port()
    log = trained / "ui.log"
    with (
        log.open("w") as output,
        serving(start(trained, "ui", "--port", str(port), stdout=output), port),
    ):
        yield re.search(r"MLflow UI: (\S+)", log.read_text())[1]


def test_find_the_experiment_filter_by_variant_and_open_a_runs_curve(page, address, trained):
    page.goto(address.partition("#")[0])
    page.get_by_role("button", name="Model training").click()
    page.get_by_role("link", name="trpo-lab", exact=True).click()
    names = page.get_by_role("gridcell").get_by_role("link", name="CartPole-v1")
    expect(names).to_have_count(3)

    search = page.get_by_role("combobox", name="metrics.rmse")
    search.fill("params.variant = 'clip'")
    search.press("Enter")
    expect(names).to_have_text([re.compile("^clip ")])
    page.get_by_role("gridcell", name="clip CartPole-v1").get_by_role("button").click()
    expect(names).to_have_text([re.compile("^clip ")] * 4)

    names.filter(has_text="seed=1").click()
    page.get_by_role("tab", name="Model metrics").click()
    page.get_by_role("searchbox", name="Search metric charts").fill("train/return")
    chart = page.locator(".js-plotly-plot")
    expect(page.get_by_text("seed=1 (train/return)")).to_be_visible()
    expect(chart).to_have_count(1)
    expect(chart.locator("path.js-line")).not_to_have_count(0)

    store = client(trained)
    (run,) = (run for run in seeded_runs(store) if re.match("clip .*seed=1", run.info.run_name))
    logged = sorted((p.step, p.value) for p in store.get_metric_history(run.info.run_id, "train/return"))
    drawn = chart.evaluate("chart => chart.data[0]")
    assert list(zip(drawn["x"], drawn["y"], strict=True)) == logged


def test_the_printed_address_leads_to_the_newest_report(page, address):
    page.goto(address)
    page.get_by_role("link", name=re.compile("^report ")).click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_role("listitem").get_by_text(re.compile(r"\breport$")).click()
    page.get_by_role("listitem").get_by_text("report.html").click()

    report = page.frame_locator("iframe")
    expect(report.get_by_text("Is a study's report readable on a phone?")).to_be_visible()
    expect(report.locator(".verdict")).to_have_count(3)
    figure = report.get_by_role("img").first
    expect(figure).to_have_js_property("complete", True)
    expect(figure).not_to_have_js_property("naturalWidth", 0)
