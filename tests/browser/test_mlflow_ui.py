"""The clicks that docs/tutorial.md describes: in the UI that `trpo-lab ui` serves, and in a team's server."""

import json
import re
import shlex
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
from commands import TINY, command, free_port, mlflow_server, serving, start
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

VARIANTS = ["clip", "penalty", "trpo"]
EARLIER = ["run", *TINY, "variant=pg", "seed=0", "workers=1"]
SWEEP = ["run", *TINY, f"variant={','.join(VARIANTS)}", "seed=range(1000,1003)", "workers=1", "report=true"]


@dataclass
class Site:
    address: str
    """The one that the command prints."""
    folder: Path
    is_server: bool


@pytest.fixture(scope="module", params=["local", "server"])
def site(request, tmp_path_factory):
    folder, port, is_server = tmp_path_factory.mktemp("work"), free_port(), request.param == "server"

    def site_in(output):
        return Site(re.search(r"MLflow UI: (\S+)", output)[1], folder, is_server)

    if is_server:
        with mlflow_server(tmp_path_factory.mktemp("server"), port):
            env = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}
            command(folder, *EARLIER, env=env)
            yield site_in(command(folder, *SWEEP, env=env))
    else:
        command(folder, *EARLIER)
        command(folder, *SWEEP)
        log = folder / "ui.log"
        with log.open("w") as output, serving(start(folder, "ui", "--port", str(port), stdout=output), port):
            yield site_in(log.read_text())


def curves(site, variant, metric):
    """By seed, from the run folders."""
    found = {}
    for path in site.folder.glob("multirun/runs/*/run.json"):
        plan = json.loads(path.read_text())["plan"]
        if plan["settings"]["variant"] == variant:
            records = map(json.loads, path.with_name("iterations.jsonl").read_text().splitlines())
            found[plan["seed"]] = {r["step"]: r["metrics"][metric] for r in records if metric in r["metrics"]}
    return found


def open_a_seed(page, site):
    page.goto(site.address)
    page.get_by_role("gridcell").get_by_role("link", name="clip CartPole-v1").click()
    page.get_by_role("link", name="seed=1001 clip").click()
    expect(page.get_by_text("Train it again")).to_be_visible()


def mode(page):
    """The side bar lists other pages in each."""
    training, genai = (page.get_by_role("link", name=name, exact=True) for name in ("Models", "Sessions"))
    expect(training.or_(genai)).to_be_visible()
    return "training" if training.is_visible() else "GenAI"


def test_the_printed_address_shows_the_latest_sweeps_mean_curves(page, site):
    page.goto(site.address)
    chart = page.locator(".js-plotly-plot").first
    expect(chart.locator(".trace.scatter")).to_have_count(6)  # each has a faint copy, unsmoothed
    expect(chart).to_be_in_viewport(ratio=0.8)
    lines = chart.evaluate("chart => chart.data.filter(line => line.hoverinfo != 'skip')")
    assert sorted(line["name"].split()[0] for line in lines) == VARIANTS
    assert len({line["marker"]["color"] for line in lines}) == 3
    for line in lines:
        returns = defaultdict(list)
        for curve in curves(site, line["name"].split()[0], "train/return").values():
            for step, value in curve.items():
                returns[step].append(value)
        means = {step: sum(values) / len(values) for step, values in returns.items()}
        assert dict(zip(line["x"], line["y"], strict=True)) == pytest.approx(means)
    assert mode(page) == "training"


def test_the_table_filters_by_variant_and_shows_each_seed_whole(page, site):
    open_a_seed(page, site)
    if site.is_server:
        page.get_by_role("button", name="Model training").click()
    page.get_by_role("navigation").get_by_role("link", name="Runs", exact=True).click()
    names = page.get_by_role("gridcell").get_by_role("link", name="CartPole-v1")
    expect(names).to_have_count(4)

    search = page.get_by_role("combobox", name="metrics.rmse")
    search.fill("params.variant = 'penalty'")
    search.press("Enter")
    expect(names).to_have_text([re.compile("^penalty ")])
    page.get_by_role("gridcell", name="penalty CartPole-v1").get_by_role("button").click()
    expect(names).to_have_count(4)

    name = names.filter(has_text="seed=1001 ")
    room_after_the_seed = """link => {
        const text = document.createTreeWalker(link, NodeFilter.SHOW_TEXT).nextNode(), seed = new Range();
        seed.setStart(text, 0);
        seed.setEnd(text, text.data.indexOf("seed=1001") + "seed=1001".length);
        const cell = link.closest("[role=gridcell]");
        return cell.getBoundingClientRect().right - seed.getBoundingClientRect().right;
    }"""
    assert name.evaluate(room_after_the_seed) > 20  # pixels, for the padding and the ellipsis


@pytest.mark.parametrize("metric", ["train/return", "update/distance_over_delta"])
def test_a_seeds_chart_draws_what_its_folder_holds(page, site, metric):
    open_a_seed(page, site)
    page.get_by_role("tab", name="Model metrics").click()
    page.get_by_role("searchbox", name="Search metric charts").fill(metric)
    chart = page.locator(".js-plotly-plot")
    expect(page.get_by_text(f"({metric})")).to_be_visible()
    expect(chart).to_have_count(1)
    expect(chart.locator("path.js-line")).not_to_have_count(0)
    drawn = chart.evaluate("chart => chart.data[0]")
    assert dict(zip(drawn["x"], drawn["y"], strict=True)) == curves(site, "clip", metric)[1001]


def test_a_run_opens_in_the_mode_for_model_training(page, site):
    open_a_seed(page, site)
    if site.is_server:  # which takes the one click that docs/metrics.md asks for
        assert mode(page) == "GenAI"
        page.get_by_role("button", name="Model training").click()
        open_a_seed(page, site)
    assert mode(page) == "training"
    page.reload()
    assert mode(page) == "training"


def test_a_description_leads_to_the_report(page, site):
    open_a_seed(page, site)
    with page.expect_popup() as opened:
        page.get_by_role("link", name="The sweep's report").click()
    report = opened.value.frame_locator("iframe")
    expect(report.get_by_text("variant=clip,penalty,trpo").first).to_be_attached()
    figure = report.get_by_role("img").first
    expect(figure).to_have_js_property("complete", True)
    expect(figure).not_to_have_js_property("naturalWidth", 0)


def test_a_descriptions_command_repeats_the_run(page, site, tmp_path):
    """From a server it needs nothing but an empty folder."""
    open_a_seed(page, site)
    *variables, program, verb, run_id = shlex.split(page.get_by_text("trpo-lab reproduce").inner_text())
    assert (program, len(variables)) == ("trpo-lab", site.is_server)
    assert f"/runs/{run_id}" in page.url
    env = dict(variable.split("=", 1) for variable in variables)
    assert "Identical" in command(tmp_path if site.is_server else site.folder, verb, run_id, env=env)
