"""What a report's links and commands lead to, with a local store and with a server."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
from commands import TINY, command, free_port, mlflow_server, serving, start
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

SWEEP = ["run", "-m", "variant=trpo,clip", "seed=range(3)", *TINY, "report=true", "workers=1"]


def page_of(folder, output):
    return folder / re.search(r"Report: (.*)", output)[1]


def assert_shows_clips_runs(page):
    rows = page.get_by_role("row").filter(has=page.get_by_role("link", name=re.compile("trpo|clip")))
    expect(rows).to_have_text([re.compile("clip")])
    rows.get_by_role("gridcell", name=re.compile("clip")).get_by_role("button").first.click()
    expect(rows).to_have_text([re.compile("clip")] * 4)


def test_an_arm_leads_to_its_runs_in_the_local_ui(page, trained):
    page.goto((trained / "sweep/report/report.html").as_uri())
    address = page.get_by_role("link", name="variant=clip").first.get_attribute("href")
    port = free_port()
    assert address.startswith("http://127.0.0.1:5000/")  # the default of `trpo-lab ui`
    with serving(start(trained, "ui", "--port", str(port), stdout=subprocess.DEVNULL), port):
        page.goto(address.replace(":5000/", f":{port}/"))
        assert_shows_clips_runs(page)


def test_an_arm_leads_to_its_runs_on_a_server(page, tmp_path):
    port, work = free_port(), tmp_path / "work"
    with mlflow_server(tmp_path / "server", port):
        output = command(work, *SWEEP, env={"MLFLOW_TRACKING_URI": f"http://me:hunter2@127.0.0.1:{port}"})
        assert "hunter2" not in page_of(work, output).read_text()
        page.goto(page_of(work, output).as_uri())
        with page.expect_popup() as popup:
            page.get_by_role("link", name="variant=clip").first.click()
        assert_shows_clips_runs(popup.value)


def test_the_commands_on_the_page_work_as_copied(page, trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "copy")
    report = folder / "sweep/report/report.html"
    page.goto(report.as_uri())
    before = json.loads(report.with_suffix(".json").read_text())

    def follow(after, *more):
        typed = page.get_by_text(after).locator("xpath=following-sibling::pre[1]").inner_text()
        return command(folder, *shlex.split(typed)[1:], *more)

    assert follow("Train a run again").startswith("Identical")
    # The study came later, so this finds the sweep only by its id.
    again = page_of(folder, follow("Rebuild this report with"))
    assert json.loads(again.with_suffix(".json").read_text())["claims"] == before["claims"]
    seeds = int(re.search(r"about (\d+) seeds", page.inner_text("#open"))[1])
    assert f"{3 * seeds} runs: 9 done already" in follow("No test has decided", "dry_run=true")
