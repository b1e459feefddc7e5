import csv
import json
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from fake_tracker import FakeTracker
from reading import read_results
from scipy.stats import sem, t

from trpo_lab.cli.reporting import report_sweep
from trpo_lab.errors import UserError
from trpo_lab.report.build import Options, report_pairs
from trpo_lab.report.escaping import latex


def build(tracker, out, **options):
    report_sweep(tracker, tracker.record, out, Options(**options))
    data = json.loads((out / "report.json").read_text())
    return {arm["name"]: arm for arm in data["arms"]}, {claim["name"]: claim for claim in data["claims"]}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.links, self.text = set(), [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name == "src"]
        self.links += [value for name, value in attributes if name == "href"]

    def handle_data(self, data):
        self.text += data


def test_a_sweep_gets_verdicts_figures_and_tables(tmp_path):
    tracker = FakeTracker()
    for variant, level in (("clip", 40), ("trpo", 90), ("penalty", 90)):
        tracker.add({"variant": variant, "gamma": 0.9}, [level] * 60)
    arms, claims = build(tracker, tmp_path, pdf=True)
    finals = [run.metrics["eval/return"] for run in tracker.runs("demo")[:60]]
    assert arms["variant=clip"]["mean"]["estimate"] == pytest.approx(np.mean(finals) / 100)
    assert sorted(claim["verdict"] for claim in claims.values()) == ["refuted", "supported", "supported"]
    page = Page(tmp_path / "report.html")
    assert [source[:18] for source in page.sources] == ["data:image/svg+xml"] * 3
    assert page.text.index("Who ends") < page.text.index("Learning curves") < page.text.index("Verdicts")
    assert "`" not in page.text
    assert "trpo-lab report demo --sweep s1" in page.text
    assert "(longest step 0.800 Δ)" in (tmp_path / "figures/distance-1.svg").read_text(encoding="utf-8")
    assert (tmp_path / "figures/curves-1.pdf").read_bytes().startswith(b"%PDF")
    assert tracker.saved == [tmp_path]


@pytest.mark.parametrize(("level", "advised"), [(100, True), (99, False)])
def test_a_tie_at_the_ceiling_points_to_the_mean_score(tmp_path, level, advised):
    tracker = FakeTracker()
    tracker.add({"variant": "trpo"}, [100] * 3, noise=0)
    tracker.add({"variant": "clip"}, [100, 100, level], noise=0)
    warnings = report_sweep(tracker, tracker.record, tmp_path).warnings
    assert any("trpo-lab report demo --sweep s1 --score mean" in warning for warning in warnings) == advised


def test_a_diverged_run_lowers_its_arm_and_a_missing_one_is_shown(tmp_path):
    tracker = FakeTracker()
    runs = tracker.add({"variant": "trpo"}, [100] * 6 + [None], noise=0)
    tracker.log(runs[0], 100, status="diverged")
    tracker.log(runs[1], 100, status="failed")
    tracker.add({"variant": "clip"}, [100] * 7, noise=0)
    arms, claims = build(tracker, tmp_path)
    arm = arms["variant=trpo"]
    assert (arm["runs"], arm["diverged"], arm["missing"], arm["mean"]["estimate"]) == (5, 1, 2, 0.8)
    assert (
        "Missing, and given the value least favourable to the verdict: 2 runs of 14."
        in claims["variant=clip beats variant=trpo"]["notes"]
    )
    assert "| variant=trpo | Toy-v0 | missing | 2 | 1 and 6 |" in (tmp_path / "report.md").read_text("utf-8")


def test_a_setting_that_nothing_reads_is_untestable(tmp_path):
    tracker = FakeTracker()
    for lr in (0.1, 0.01):
        tracker.add({"lr": lr}, [90] * 5, unread=["lr"])
    assert build(tracker, tmp_path)[1]["lr=0.1 beats lr=0.01"]["verdict"] == "untestable"
    assert "5 runs with a result" in Page(tmp_path / "report.html").text


@pytest.mark.parametrize("levels", [[50], [None, None]], ids=["one seed", "all missing"])
def test_too_little_data_gives_no_interval(tmp_path, levels):
    tracker = FakeTracker()
    tracker.add({}, levels)
    arms, claims = build(tracker, tmp_path)
    assert (arms["variant=trpo"]["iqm"]["low"], arms["variant=trpo"]["mean"]["low"], claims) == (
        None,
        None,
        {},
    )


def test_many_arms_are_set_against_the_best_and_corrected_for_all_pairs(tmp_path):
    tracker = FakeTracker()
    for index in range(10):
        tracker.add({"lr": index + 1}, [10 * index] * 3)
    assert list(build(tracker, tmp_path)[1]) == [f"lr=10 beats lr={lr}" for lr in range(9, 0, -1)]
    assert "for 45 pairs" in Page(tmp_path / "report.html").text


def test_an_average_that_one_environment_contradicts_says_so(tmp_path):
    tracker = FakeTracker()
    for variant, env, level in (("trpo", "A", 90), ("trpo", "B", 40), ("clip", "A", 20), ("clip", "B", 60)):
        tracker.add({"variant": variant, "env": env}, [level] * 40)
    claim = build(tracker, tmp_path)[1]["variant=trpo beats variant=clip"]
    assert (claim["verdict"], claim["estimate"]) == ("supported", pytest.approx(0.25, abs=0.01))
    assert claim["notes"] == ["That is the average: taken alone, it is refuted on B."]


def test_a_divergence_on_an_environment_that_is_left_out_is_not_said_to_count(tmp_path):
    tracker = FakeTracker()
    for variant in ("trpo", "clip"):
        tracker.log(tracker.add({"variant": variant, "env": "A"}, [50] * 3)[0], 50, status="diverged")
    tracker.add({"variant": "trpo", "env": "B"}, [50] * 3, status="diverged")
    (claim,) = build(tracker, tmp_path)[1].values()
    assert claim["notes"][0] == "2 runs of 6 diverged, and still count."


@pytest.mark.parametrize(("floor", "reference"), [(0.0, 1e-300), (-1e308, 1e308)])
def test_an_absurd_scale_is_refused(tmp_path, floor, reference):
    tracker = FakeTracker()
    tracker.record.runs = [
        replace(run, floor=floor, reference=reference) for run in tracker.add({}, [50] * 3)
    ]
    with pytest.raises(UserError, match=r"Toy-v0 has an env\.floor of"):
        build(tracker, tmp_path)


def test_a_report_stands_alone_and_repeats_to_the_byte(tmp_path):
    tracker = FakeTracker()
    for env in "AB":
        tracker.add({"env": env}, [40, 50, 60])
    first, second = tmp_path / "first", tmp_path / "second"
    build(tracker, first)
    with matplotlib.rc_context({"axes.facecolor": "grey", "xtick.labelsize": 20}):
        build(tracker, second)
    for name in json.loads((first / "report.json").read_text())["files"]:
        assert (first / name).read_bytes() == (second / name).read_bytes(), name
    links = re.findall(r"\]\((.+?)\)", (first / "report.md").read_text("utf-8"))
    assert set(links) == {f"figures/{figure.name}" for figure in (first / "figures").iterdir()}

    lone, paired = (ElementTree.parse(first / f"figures/{n}-1.svg").getroot() for n in ("profiles", "curves"))
    assert float(lone.get("width")[:-2]) > 1.4 * float(paired.get("width")[:-2])
    assert lone.get("viewBox").split()[2] == paired.get("viewBox").split()[2]


def test_a_report_with_other_options_does_not_replace_the_stored_one(tmp_path):
    tracker = FakeTracker()
    tracker.add({}, [50] * 3, noise=0)
    assert build(tracker, tmp_path, normalize=False)[0]["variant=trpo"]["mean"]["estimate"] == 50
    assert not tracker.saved


def imported(tmp_path, names):
    with (source := tmp_path / "in.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [
            [name, names[0], seed, step, seed + step]
            for name in names
            for seed in range(3)
            for step in (1, 2)
        ]
        csv.writer(file).writerows([["arm", "env", "seed", "step", "return"], *rows])
    return report_pairs(
        read_results([source]), "Imported results", ["--from", str(source)], tmp_path / "out", Options()
    )


def test_names_stay_text_in_every_output(tmp_path):
    names = [
        "<script>x</script>",
        r"$\frac{a}$ 5%_&",
        "=SUM(A1)",
        "[a](b)|*c*",
        "_hidden",
        "[bold]\x1b[31m学",
    ]
    summary, out = imported(tmp_path, names), tmp_path / "out"
    names[-1] = names[-1].replace("\x1b", " ")
    page = Page(out / "report.html")
    assert "script" not in page.tags
    drawn = "".join(ElementTree.parse(out / "figures/curves-1.svg").getroot().itertext())
    assert all(name in page.text and name in drawn for name in names)
    assert [row[0] for row in summary.tables[0][2]] == names
    markdown = (out / "report.md").read_text(encoding="utf-8")
    assert "<script>" not in markdown
    assert r"| \[a\](b)\|\*c\* |" in markdown
    assert r"\$\textbackslash{}frac\{a\}\$ 5\%\_\&" in (out / "tables/returns.tex").read_text(
        encoding="utf-8"
    )
    for table in out.glob("*/*.csv"):
        cells = [cell for row in csv.reader(table.read_text("utf-8-sig").splitlines()) for cell in row]
        assert not any(cell.startswith("=") for cell in cells)


def test_latex_sets_greek_letters_and_minus_signs_as_mathematics():
    assert latex("TD(λ) 2Δ TD-3 -1e-05") == r"TD($\lambda$) 2$\Delta$ TD-3 $-$1e-05"


def test_a_rebuild_replaces_its_own_files_and_no_others(tmp_path):
    tracker = FakeTracker()
    (run, *_) = tracker.add({}, [None, 50, 50])
    (tmp_path / "notes.txt").write_text("mine")
    build(tracker, tmp_path)
    assert (tmp_path / "tables/lost-runs.csv").exists()
    tracker.log(run, 50)
    build(tracker, tmp_path)
    assert not (tmp_path / "tables/lost-runs.csv").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"

    (other := tmp_path / "other").mkdir()
    (other / "report.md").write_text("my draft")
    with pytest.raises(UserError, match="no report wrote it"):
        build(tracker, other)
    assert [path.read_text() for path in other.iterdir()] == ["my draft"]


def test_a_sweep_that_stopped_in_its_tuning_has_no_report(tmp_path):
    tracker = FakeTracker()
    tracker.record.runs = [replace(run, labels={"phase": "tuning"}) for run in tracker.plan({}, [0])]
    with pytest.raises(UserError, match="Run it again"):
        build(tracker, tmp_path)


@pytest.mark.more
def test_the_command_reads_a_glob_and_imports_no_heavy_library(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f",{name}\n0,1\n1,2\n2,4\n")
    script = (
        "import sys; from trpo_lab.cli.main import main\n"
        "try: main(['report', '--from', 'a.csv', 'b.csv', '--out', 'o'])\n"
        "finally: print({'torch', 'mlflow', 'hydra', 'scipy.stats'} & set(sys.modules)); import scipy.stats"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.endswith("set()\n")
    assert [arm["name"] for arm in json.loads((tmp_path / "o/report.json").read_text())["arms"]] == ["a", "b"]


def test_a_page_says_where_its_runs_came_from(tmp_path):
    tracker = FakeTracker()
    for variant in ("trpo", "clip"):
        tracker.add({"variant": variant, "lr": 0.1}, [50] * 3, unread=["lr"] * (variant == "trpo"))
    build(tracker, tmp_path)
    page = Page(tmp_path / "report.html")
    settings = pd.read_csv(tmp_path / "tables/settings.csv")["Settings that differ"]
    assert settings.tolist() == ["variant=trpo", "variant=clip lr=0.1"]
    assert all(fact in page.text for fact in ("Python 3.14.1, torch 2.16.0", "abc123", "trpo-lab reproduce "))
    remote = {link for link in page.links if "://" in link}
    assert len(remote) == 2
    assert all(link.startswith("https://mlflow.invalid/team/#/experiments/7/runs?") for link in remote)
    assert all((tmp_path / link).exists() for link in set(page.links) - remote)
    assert not [path for path in tmp_path.rglob("*.*") if b"secret" in path.read_bytes()]


def test_a_figures_csv_holds_what_it_draws(tmp_path):
    tracker = FakeTracker()
    runs = tracker.add({}, [20, 50, 90])
    build(tracker, tmp_path)
    returns = np.array([tracker.histories[run.identity]["train/return"] for run in runs])
    curve = pd.read_csv(tmp_path / "figures/curves-1.csv")
    assert curve["mean"].tolist() == pytest.approx(returns.mean(axis=0))
    assert curve["high"].tolist() == pytest.approx(t.interval(0.97, 2, returns.mean(axis=0), sem(returns))[1])
    dots = pd.read_csv(tmp_path / "figures/final-scores-1.csv")
    assert dots["value"].tolist() == pytest.approx([run.metrics["eval/return"] for run in tracker.runs("")])
