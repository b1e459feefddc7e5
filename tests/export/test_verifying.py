"""On exports of format 1, which every later release must open: never rewrite them. Nothing is trained."""

import csv
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from exports import call, rewrite_checksums

from trpo_lab.stats.bets import ON_SCORES


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), folder)
    return folder


@pytest.fixture
def study(samples, tmp_path):
    """Of every_claim.yaml."""
    return Path(shutil.copytree(samples / "study", tmp_path / "given"))


@pytest.fixture
def sweep(samples, tmp_path):
    """Of two keys."""
    return Path(shutil.copytree(samples / "sweep", tmp_path / "given"))


def verify(folder, code=0):
    return call("verify", folder, "--runs", "0", code=code)


def edit_json(path, change):
    data = json.loads(path.read_bytes())
    change(data)
    path.write_text(json.dumps(data))


def edit_table(folder, change, **dialect):
    with (folder / "runs.csv").open(encoding="utf-8-sig") as file:
        rows = change(list(csv.DictReader(file)))
    with (folder / "runs.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)


def test_a_stored_study_verifies(study):
    assert verify(study) == "Recomputed 11 verdicts and 1 choice of tuning from 135 runs.\nVerified.\n"


def test_a_stored_sweep_verifies(sweep):
    assert "from 12 runs.\nVerified." in verify(sweep)


def test_verdicts_follow_from_the_table_alone(study):
    runs = pd.read_csv(study / "runs.csv", na_values=["missing"])
    claims = {claim["name"]: claim for claim in json.loads((study / "report.json").read_text())["claims"]}

    def by_arm(column):
        return runs.pivot_table(column, "seed", "arm")

    # The returns are on a scale from 0 to 1 already. The bet is that of docs/statistics.md.
    means = by_arm("claim 1: faster")
    leads = (means["trpo delta×1"] - means["pg lr×1"]).to_numpy()
    stakes = np.array(ON_SCORES.fractions)[:, None]
    wealth = [ON_SCORES.shares @ (1 + stakes * pay).prod(axis=1) for pay in (leads, (0.1 - leads) / 0.9)]
    assert (claims["faster"]["estimate"], claims["faster"]["evidence"]) == pytest.approx(
        (leads.mean(), max(wealth))
    )

    # It was decided in the first round, so later seeds of its arms are not its own.
    distances = by_arm("claim 7: calmer")
    assert list(distances.index) == list(range(10))
    assert claims["calmer"]["estimate"] == (distances["probed"] < distances["trpo delta×1"]).mean() - 0.5
    assert claims["tracks"]["estimate"] == runs["claim 11: tracks"].median()
    means = by_arm("claim 8: flat").mean()
    assert claims["flat"]["estimate"] == pytest.approx(means.max() - means.min())


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("final", lambda cell: repr(float(cell) + 1)),
        ("mean", lambda cell: repr(math.nextafter(float(cell), 1e9))),
        ("digest", lambda cell: cell[::-1]),
    ],
    ids=["a score", "a score's last bit", "a digest"],
)
def test_one_changed_cell_is_named(sweep, column, change):
    edit_table(sweep, lambda rows: [*rows[:4], rows[4] | {column: change(rows[4][column])}, *rows[5:]])
    named, _, ending = verify(sweep, code=1).splitlines()
    assert "runs.csv, line 6, run 5 (variant=trpo delta=0.1 on CartPole-v1, seed 1)" in named
    assert f"{column} is" in named
    assert ending == "Not verified: 1 difference."


def test_a_dropped_run_is_named(sweep):
    edit_table(sweep, lambda rows: rows[1:])
    assert "runs.csv has no line for run 1 (" in verify(sweep, code=1)


def test_a_spreadsheet_may_sort_and_translate_the_table_but_not_round_it(sweep):
    def translated(rows):
        return [row | {"mean": row["mean"].replace(".", ",")} for row in reversed(rows)]

    original = (sweep / "runs.csv").read_bytes()
    edit_table(sweep, translated, delimiter=";")
    assert "Verified." in verify(sweep)
    (sweep / "runs.csv").write_bytes(original)
    edit_table(sweep, lambda rows: [row | {"mean": f"{float(row['mean']):.15g}"} for row in rows])
    assert "rounded, as a spreadsheet does" in verify(sweep, code=1)


def test_a_changed_verdict_is_named_even_if_its_checksum_was_changed_too(study):
    edit_json(study / "report.json", lambda report: report["claims"][0].update(verdict="refuted"))
    assert "report.json is not as it was exported." in verify(study, code=1)
    edit_json(study / "export.json", lambda manifest: manifest["judged_with"].update(scipy="0.9"))
    rewrite_checksums(study)
    assert "version: scipy was 0.9 and is now" in verify(study, code=1)
    assert '\'faster\' has verdict = "refuted", but its runs give "inconclusive"' in verify(study, code=1)


@pytest.mark.parametrize(
    "chosen",
    [lambda report: report["effects"][0], lambda report: next(iter(report["answers"][1]["tests"].values()))],
    ids=["an effect", "an answer's test"],
)
def test_so_is_any_other_verdict_of_a_sweep(sweep, chosen):
    edit_json(sweep / "report.json", lambda report: chosen(report).update(evidence=1e6))
    rewrite_checksums(sweep)
    assert "has evidence = 1000000.0, but its runs give" in verify(sweep, code=1)


def test_a_changed_tuning_score_or_curve_no_longer_gives_what_was_reported(study):
    records, curves = (pd.read_parquet(study / f"{name}.parquet") for name in ("runs", "curves"))
    table = pq.read_table(study / "runs.parquet")
    pq.write_table(table.drop(["mean"]).append_column("mean", [records["mean"] / 2]), study / "runs.parquet")
    curves.loc[curves.metric == "update/kl", "value"] *= -1
    curves.to_parquet(study / "curves.parquet")
    output = verify(study, code=1)
    assert "The tuning of trpo on FrozenLake-v1 has returns.0 = " in output
    assert 'The verdict \'calmer\' has verdict = "supported", but its runs give "refuted"' in output


@pytest.mark.parametrize(
    ("name", "content", "code", "message"),
    [
        ("report.md", "All is supported.", 1, "report.md is not as it was exported"),
        ("files/numpy.py", "", 1, "files/numpy.py is not listed"),
        ("export.json", None, 2, "is not an export"),
        ("export.json", '{"format": 2}', 2, "Upgrade to open it"),
        ("export.json", '{"format": 1}', 2, "export.json is malformed: judged_with: Field required"),
        ("export.json", "[", 2, "export.json is malformed"),
        ("SHA256SUMS", "0  ../../a", 2, "'../../a' lies outside the export"),
        ("settings.jsonl", "", 2, "names settings.jsonl's line 1, and there is none"),
        ("runs.parquet", "PAR1", 2, "runs.parquet is malformed"),
        ("curves.parquet", None, 2, "curves.parquet is missing"),
        ("report.json", '{"claims": 3}', 2, "report.json is malformed"),
        ("runs.csv", "run,digest\n1,a", 2, "has no column 'phase'"),
    ],
)
def test_a_damaged_folder_gets_a_message(sweep, name, content, code, message):
    (sweep / "files").mkdir()
    (sweep / name).unlink() if content is None else (sweep / name).write_text(content)
    assert message in verify(sweep, code)


@pytest.mark.parametrize(
    ("settings", "parts", "shown"),
    [
        ({"env": "theirs:Task-v0"}, {}, "the environment theirs:Task-v0"),
        ({"env.wrappers": ["theirs.Wrapper"]}, {}, "theirs.Wrapper"),
        ({"critic.model": "theirs:Net"}, {}, "the model theirs:Net"),
        ({}, {"schedule": {"target": "trpo_lab.execution.program:os.getpid"}}, "program:os.getpid"),
        ({"command": ["echo", "\x1b[2K"]}, {"log": {"target": "theirs:read"}}, r"the command echo '\x1b[2K'"),
    ],
)
def test_code_that_the_settings_name_is_shown_and_not_run(sweep, tmp_path, settings, parts, shown):
    first, *others = map(json.loads, (sweep / "settings.jsonl").read_text().splitlines())
    first["settings"] |= settings
    first["parts"] |= parts
    (sweep / "settings.jsonl").write_text("".join(json.dumps(line) + "\n" for line in [first, *others]))
    (sweep / "files").mkdir()
    (sweep / "files/theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    listing = call("verify", sweep, "--only", "1", code=1).partition("with all your rights:")[2]
    assert shown in listing
    assert "files/theirs.py\nNothing was run." in listing
    assert not (tmp_path / "ran").exists()


def test_a_link_cannot_hide_code(sweep, tmp_path):
    (sweep / "files").mkdir()
    (sweep / "files/theirs").symlink_to(tmp_path)
    assert "files/theirs is malformed: it is a link" in verify(sweep, code=2)
