"""Follows the README and the tutorial: their own commands, files and Python, at a small size."""

import csv
import io
import json
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
import urllib.request
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from commands import ROOT, TINY, client, free_port, serving, start
from markdown_it import MarkdownIt

from trpo_lab.cli.commands import app
from trpo_lab.cli.run import run
from trpo_lab.config.paths import PACKAGE

SMALL = [*TINY, "report=true", "workers=1", "seed=range(3)"]
SMALL_STUDY = ["study.tuning.points=3"]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def follow(page, printed):
    """Does what the code blocks say, in the working directory, and files each output under what was typed.

    To save time, most commands run in this process, and a line that was typed already is passed over.
    """
    for block in tokens(ROOT / page):
        match block.type, block.info:
            case "fence", "sh":
                subprocess.run(["bash", "-n", "-c", block.content], check=True)
                for line in block.content.splitlines():
                    words = shlex.split(line, comments=True)
                    if (typed := " ".join(words)) not in printed:
                        printed[typed] = enter(words)
            case "fence", "yaml":
                path = Path(block.content.splitlines()[0].removeprefix("# "))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(block.content)
            case "fence", "python":
                printed["python"] = output_of(exec, block.content, {})
            case "fence", language:
                assert language == "text", "Mark a block as sh, yaml or python to run it, else as text."


def enter(words):
    match words:
        case ["make", "run"]:
            _, script, *arguments = shlex.split(recipe("run")[-1])
            return subprocess.check_output([sys.executable, ROOT / script, *shrunk(arguments)], text=True)
        case ["make", target]:
            return "\n".join(recipe(target))
        case ["source", ".venv/bin/activate"]:
            return ""
        case ["pip", "install", requirement]:  # tests/install does install
            extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
            assert requirement in {".", *(f".[{extra}]" for extra in extras)}
            return ""
        case ["python", "src/run.py", *arguments] | ["trpo-lab", "run", *arguments]:
            return output_of(run, shrunk(arguments))
        case ["trpo-lab", "ui"]:
            return experiment_in_the_ui()
        case ["trpo-lab", *arguments]:
            arguments = [a_run_id() if each == "RUN" else each for each in arguments]
            return output_of(app, arguments, standalone_mode=False)
    pytest.fail(f"This test does not know how to run: {shlex.join(words)}")


def output_of(function, *arguments, **options):
    with redirect_stdout(io.StringIO()) as output:
        function(*arguments, **options)
    return output.getvalue()


def recipe(target):
    dry_run = ["make", "--dry-run", "--no-print-directory", target]
    return subprocess.check_output(dry_run, cwd=ROOT, text=True).splitlines()


def shrunk(arguments):
    if "dry_run=true" in arguments:
        return arguments
    is_study = any(each.startswith("study=") for each in arguments)
    kept = [each for each in arguments if not each.startswith("seed=")]
    return [*kept, *SMALL, *(SMALL_STUDY if is_study else [])]


def experiment_in_the_ui():
    """The name of the one at the address that the command prints."""
    port = free_port()
    process = start(Path.cwd(), "ui", "--port", str(port))
    with serving(process, port):
        number = re.search(r"#/experiments/(\d+)/runs", process.stdout.readline())[1]
        address = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get?experiment_id={number}"
        return json.load(urllib.request.urlopen(address))["experiment"]["name"]


def a_run_id():
    with max(Path().glob("multirun/*/*/report/tables/runs.csv")).open(encoding="utf-8-sig") as file:
        return next(csv.DictReader(file))["run id"]


def report_of(output):
    page = Path(re.search(r"Report: (.*)", output)[1])
    assert page.exists()
    return json.loads(page.with_suffix(".json").read_text())


def runs_by_arm(report):
    return {arm["name"]: arm["runs"] for arm in report["arms"]}


@pytest.mark.more
def test_the_tutorial_and_the_readme(here):
    printed = {}
    follow("docs/tutorial.md", printed)
    check_the_tutorial(printed, here)
    follow("README.md", printed)
    check_the_readme(printed)


def check_the_readme(printed):
    main_job = report_of(printed["make run"])
    assert runs_by_arm(main_job) == {"variant=trpo": 3, "variant=clip": 3, "variant=penalty": 3}
    assert "MLflow UI: " in printed["make run"]
    assert recipe("run")[-1].removeprefix(".venv/bin/") in (ROOT / "README.md").read_text()
    assert all(tool in printed["make test"] for tool in ("ruff", "mypy", "pytest"))

    (sweep,) = (report_of(output) for typed, output in printed.items() if "Pendulum-v1" in typed)
    assert [arm["environments"]["Pendulum-v1"]["runs"] for arm in sweep["arms"]] == [3, 3, 3, 3]
    assert re.search(r"to train, in roughly", printed["python src/run.py study=lr_sensitivity dry_run=true"])
    assert printed["trpo-lab ui"] == "trpo-lab"


def check_the_tutorial(printed, here):
    by_mean = report_of(printed["trpo-lab report --score mean"])
    assert runs_by_arm(by_mean) == runs_by_arm(report_of(printed["make run"]))
    assert "Mean return" in printed["trpo-lab report --score mean"]
    assert re.search(r"mean score, variant=trpo wins .*variant=clip.*95% interval", printed["python"])

    study = "python src/run.py --config-dir my study=tuned"
    assert "120 to train" in printed[f"{study} dry_run=true"]  # 2 arms × (5 values × 10 seeds + 10 seeds)
    report = report_of(printed[study])
    assert runs_by_arm(report) == {"trpo": 3, "clip": 3}
    (claim,) = report["claims"]
    assert (claim["name"], claim["by"]) == ("trpo_is_faster", "rank")
    assert claim["low"] <= claim["estimate"] <= claim["high"]
    assert client(here).get_experiment_by_name("tuned")
    assert printed["trpo-lab reproduce RUN"].startswith("Identical")


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for token in (child for parent in tokens(page) for child in parent.children or ()):
            link = token.attrGet("href") or token.attrGet("src")
            if link and "://" not in link:
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                assert target.exists(), f"{page.name}: {link}"
                assert not anchor or anchor in anchors(target), f"{page.name}: {link}"


def test_the_page_of_parts_is_what_the_configs_declare():
    printed = output_of(runpy.run_path, str(ROOT / "scripts/parts_page.py"))
    assert printed == (ROOT / "docs/parts.md").read_text()


def test_every_file_that_the_map_names_exists():
    paths = re.findall(r"`([\w/]+(?:\.py|\.yaml|/))`", (ROOT / "docs/architecture.md").read_text())
    assert len(paths) > 50
    assert [path for path in paths if not any((top / path).exists() for top in (ROOT, PACKAGE))] == []
