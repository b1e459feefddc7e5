import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trpo_lab.analysis.importers import sheet
from trpo_lab.analysis.importers.files import read_results
from trpo_lab.analysis.importers.sb3 import arm_names
from trpo_lab.cli.report import report
from trpo_lab.errors import UserError

DATA = Path(__file__).parents[3] / "shared/data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the published results")

TIDY = "arm,seed,return\nA,0,1.5\nA,1,2500.25\nB,0,-3\nB,1,4e2\n"
WIDE = ",A,B\n0,1.5,-3\n1,2500.25,4e2\n"
EXPECTED = {"A": [1.5, 2500.25], "B": [-3, 400]}


def write(folder, text, name="results.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def scores(*paths, score="final", **options):
    results = read_results(paths, **options)
    return {arm: [results.raw_score(run, score) for run in results.runs_of(arm)] for arm in results.arms}


def per_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SAVED_AS = {
    "plain": lambda text: text,
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal comma": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal comma": lambda text: text.replace("1.5", '"1,5"').replace("2500.25", '"2.500,25"'),
    "thousands": lambda text: text.replace("2500.25", '"2,500.25"'),
    "typographic minus": lambda text: text.replace("-", "−"),
    "capitals": lambda text: text.upper(),
    "other names": lambda text: text.replace("arm,seed,return", "Algorithm,Run,Score"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,\n\n"),
    "title": lambda text: "Results, 2024\nby us\n\n" + text,
    "padded title": lambda text: "Results of 2024,,\n,,\n" + text,
    "spaces": lambda text: text.replace(",", " , "),
    "trailing separator": per_line(lambda line: line + ","),
    "empty first column": per_line(lambda line: "," + line),
    "columns reversed": per_line(lambda line: ",".join(reversed(line.split(",")))),
    "remarks": per_line(lambda line: line + ",remarks"),
    "all quoted": per_line(lambda line: ",".join(f'"{cell}"' for cell in line.split(","))),
}


@pytest.mark.parametrize("text", [TIDY, WIDE], ids=["tidy", "wide"])
@pytest.mark.parametrize("change", SAVED_AS.values(), ids=SAVED_AS)
def test_the_way_a_table_was_saved_changes_nothing(tmp_path, text, change):
    assert scores(write(tmp_path, change(text))) == EXPECTED


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ",")]),
)
def test_numbers_survive_a_round_trip(tmp_path_factory, values, dialect):
    path = tmp_path_factory.mktemp("numbers") / "results.csv"
    pd.DataFrame({"A": [0.25, *values]}).to_csv(path, sep=dialect[0], decimal=dialect[1])
    assert scores(path) == {"A": [0.25, *values]}


def test_parquet_and_curves(tmp_path):
    frame = pd.DataFrame(
        {"algorithm": "A", "task": "t", "run": 0, "step": range(20, 0, -1), "score": range(20, 0, -1)}
    )
    frame.to_parquet(path := tmp_path / "curve.parquet")
    assert (scores(path), scores(path, score="mean")) == ({"A": [19.5]}, {"A": [10.5]})


@pytest.mark.parametrize(
    ("text", "arm"),
    [("1.5\n2.5\n", "results"), ("1.5;\n2.5;\n", "results"), ("Title\n\nSAC\n1,5\n2,5\n", "SAC")],
)
def test_one_column(tmp_path, text, arm):
    assert scores(write(tmp_path, text)) == {arm: [1.5, 2.5]}


def test_arms_may_be_named_by_numbers(tmp_path):
    assert scores(write(tmp_path, ",0.01,0.1\n0,5,6\n1,7,8\n")) == {"0.01": [5, 7], "0.1": [6, 8]}


def test_no_run_vanishes(tmp_path):
    results = read_results([write(tmp_path, ",A,B\n0,5,nan\n1,,7\n2,6,\n")])
    assert [run.status for run in results.runs] == ["finished", "missing", "finished", "diverged", "finished"]
    assert results.returns("B", "final") == {
        "unnamed task": {results.runs[3].seed: 0, results.runs[4].seed: 7}
    }


def test_a_written_gap_at_the_end_of_a_column_is_a_missing_run(tmp_path):
    assert scores(write(tmp_path, "A,B,C\n5,6,7\n8,n/a,\n")) == {"A": [5, 8], "B": [6, None], "C": [7]}


@pytest.mark.parametrize("text", ["1.5\n2.5\n", "step,return\n1,5\n2,6\n"])
def test_files_of_one_name_are_pooled_only_across_folders_of_seeds(tmp_path, text):
    assert list(scores(*(write(tmp_path, text, f"seed{seed}/ppo.csv") for seed in (0, 1)))) == ["ppo"]
    with pytest.raises(UserError, match="would be pooled as the arm 'results'"):
        read_results([write(tmp_path, text, f"{arm}/results.csv") for arm in ("ppo", "sac")])


def test_a_column_that_sorts_the_runs_of_an_arm_into_groups_is_pointed_out(tmp_path):
    rows = [f"A,{seed},{step},5,{'xy'[seed % 2]},{seed % 2 + step}\n" for seed in range(4) for step in (1, 2)]
    (note,) = read_results([write(tmp_path, "arm,seed,step,return,level,length\n" + "".join(rows))]).notes
    assert "differ in the column 'level'" in note


def test_an_unknown_status_is_pointed_out(tmp_path):
    (note,) = read_results([write(tmp_path, "arm,return,status\nA,1,Done\nA,2,timeout\nA,3,\n")]).notes
    assert "'timeout'" in note


def test_a_score_from_eval_return_is_pointed_out(tmp_path):
    path = write(tmp_path, "arm,seed,step,return,eval_return\nA,0,1,1,7\nA,0,2,2,9\n")
    assert scores(path) == {"A": [9]}
    assert "last eval_return" in read_results([path]).notes[0]


def test_a_stated_scale_comes_before_the_preset_and_a_second_one_is_pointed_out(tmp_path):
    text = "arm,env,return,floor,reference\nA,CartPole-v1,1,,\nB,CartPole-v1,2,0,200\n"
    assert read_results([write(tmp_path, text)]).scales["CartPole-v1"].reference == 200
    assert "several floors" in read_results([write(tmp_path, text + "C,CartPole-v1,3,0,300\n")]).notes[0]


def test_wide_files_add_runs_and_a_file_named_twice_does_not(tmp_path):
    first, second = write(tmp_path, WIDE), write(tmp_path, ",a\n0,7\n", "more.csv")
    assert scores(first, second, first) == {"A": [1.5, 2500.25, 7], "B": [-3, 400]}


@pytest.mark.parametrize(
    "columns",
    [
        {"arm": "A", "return": [1.5, 2.25, 1 / 3, 7]},
        {"A": [1.5, 2.25, 1 / 3, 7]},
        {"seed": range(4), "A": [1.5, 2.25, 1 / 3, 7]},
        {"step": range(4), "return": [1.5, 2.25, 1 / 3, 7]},
    ],
    ids=["tidy", "wide", "wide with seeds", "curve"],
)
def test_results_that_were_saved_twice_are_refused(tmp_path, columns):
    pd.DataFrame(columns).to_parquet(tmp_path / "results.parquet")
    pd.DataFrame(columns)[::-1].to_csv(tmp_path / "results.csv", index=False, float_format="%.9g")
    with pytest.raises(UserError, match=r"results.parquet repeats .*results.csv.* count twice"):
        read_results([tmp_path])


def test_an_earlier_save_with_fewer_runs_is_refused(tmp_path):
    write(tmp_path, "arm,return\na,3\na,1\na,2\n", "old.csv")
    write(tmp_path, "arm,seed,return\nA,0,1\nA,1,2\nA,2,3\nA,3,4\nB,0,5\n")
    with pytest.raises(UserError, match=r"old.csv repeats"):
        read_results([tmp_path])


def test_returns_that_can_be_equal_by_chance_count_with_a_warning(tmp_path):
    results = read_results([write(tmp_path, "A\n500\n500\n", f"{batch}.csv") for batch in "xy"])
    assert (len(results.runs), "if they are copies" in results.notes[0]) == (4, True)
    seeded = [write(tmp_path, f"arm,seed,return\nA,{n}0,1\nA,{n}1,2\nA,{n}2,3\n", f"{n}.csv") for n in "12"]
    assert not read_results(seeded).notes


@pytest.mark.parametrize("reference", ["1e-300", "0", "-5"])
def test_a_stated_scale_that_cannot_be_divided_by_is_refused(tmp_path, reference):
    with pytest.raises(UserError, match="must lie above the floor"):
        published(tmp_path / "out", write(tmp_path, f"arm,return,floor,reference\nA,1e9,0,{reference}\n"))


def test_a_name_spelled_in_two_ways_is_one_arm(tmp_path):
    results = read_results([write(tmp_path, "arm,seed,step,return\nTRPO,0,1,1\ntrpo.,0,2,3\n")])
    assert [(run.arm, len(run.curve)) for run in results.runs] == [("TRPO", 2)]
    assert results.notes == ["TRPO and trpo. are taken to be one name."]


def test_only_a_curve_that_ends_in_nan_has_diverged(tmp_path):
    results = read_results([write(tmp_path, "step,A,B\n1,nan,1\n2,1,nan\n")])
    assert [run.status for run in results.runs] == ["finished", "diverged"]
    assert results.notes == ["Skipped: 1 return of nan or inf inside a curve that went on."]


def test_a_short_curve_is_flagged(tmp_path):
    results = read_results([write(tmp_path, "arm,seed,step,return\nA,0,1,1\nA,0,9,1\nB,0,1,1\nB,0,9,\n")])
    assert "1 run had less experience" in results.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("arm,seed,return\n", "no rows"),
        ("1,2,3\n4,5,6\n", "no header"),
        (TIDY.encode("utf-16"), "not UTF-8"),
        (TIDY.replace("A", "é").encode("cp1252"), "not UTF-8"),
        (TIDY + "B,2,fast\n", "line 6: 'fast' in the column 'return'"),
        ("Title\n\n" + TIDY + "B,2,1e200\n", "line 8: '1e200' .* limit"),
        (TIDY + "B,2,3,5\n", "line 6 has a value, '5', under no column name"),
        (TIDY + "B,1,3\n", "line 6 has the same arm, env and seed as .*line 5"),
        (TIDY + ",2,3\n", "line 6 has nothing in the column 'arm'"),
        (TIDY + 'B,2,"3,5"\n', "line 6: '3,5' .* not a number with a decimal point"),
        (WIDE + "Mean,1,2\n", "line 4: 'Mean' is not a run"),
        ("arm;return\nA;1.234\nB;2\n", "two ways.*--decimal"),
        ('arm,return\nA,"1,234"\nB,2\n', "two ways.*--decimal"),
        ("arm,seed,lr,return\nA,0,1,1\nA,0,2,1\n", "differ in 'lr'"),
        ("arm,episode,return\nA,1,1\nA,2,1\n", "only whole runs are samples"),
        ("arm,seed,quality\nA,0,1\n", "none called return or score"),
        ("model,score\nA,1\nA,2\nB,3\nB,4\n", "'model' sorts the rows into groups"),
        ("nr,A\n1,5\n2,5\n3,5\n", "counts the rows"),
        ("r,l\n1,2\n", "a log of SB3's, but has no column 't'"),
        (",A,a\n0,1,2\n", "more than one column"),
        ("arm,step,return\nA,,1\n", "step is empty"),
        ("index,arm,step,return\n0,A,1,5\n1,A,2,6\n2,A,3,7\n", "'index' .* numbers the rows"),
        ("id,arm,episode,return\n0,A,1,5\n1,A,2,6\n2,A,3,7\n", "'id' .* numbers the rows"),
        ("time/total_timesteps,rollout/ep_rew_mean\n1,2\nnan,3\n", "line 3 has no valid"),
        (WIDE + "Avg.,1,2\n", "'Avg.' is not a run"),
        (TIDY + "B,Mean of 2 runs,3\n", "'Mean of 2 runs' is not a run"),
    ],
)
def test_a_table_that_cannot_be_read_safely_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_results([write(tmp_path, text)])


def test_decimal_settles_a_doubt(tmp_path):
    path = write(tmp_path, "arm;return\nA;1.234\n")
    assert (scores(path, decimal="point"), scores(path, decimal="comma")) == ({"A": [1.234]}, {"A": [1234]})


def test_limits_and_absent_files(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="does not exist"):
        read_results([tmp_path / "absent.csv"])
    with pytest.raises(UserError, match=r"Cannot read .* as a table"):
        read_results([write(tmp_path, "not Parquet", "results.parquet")])
    monkeypatch.setattr(sheet, "MAX_BYTES", 10)
    with pytest.raises(UserError, match="larger than"):
        read_results([write(tmp_path, TIDY)])


def test_monitor_files_of_one_folder_are_one_run_in_the_order_of_time(tmp_path):
    for name, start, rows in (("0", 100, "1,10,1\n3,30,4\n"), ("1", 102, "2,20,1\n")):
        header = json.dumps({"t_start": start, "env_id": "CartPole-v1"})
        write(tmp_path, f"#{header}\nr,l,t\n{rows}", f"ppo/seed7/{name}.monitor.csv")
    (run,) = read_results([tmp_path]).runs
    assert (run.arm, run.env, run.reference) == ("ppo", "CartPole-v1", 500)
    assert (list(run.curve.steps), list(run.curve.values)) == ([10, 30, 60], [1, 2, 3])


@pytest.mark.parametrize(
    "names",
    [
        {"PPO_1": "PPO", "PPO_2": "PPO", "TRPO_1": "TRPO"},
        {"trpo/Toy-v1_1": "trpo", "trpo/Toy-v1_5": "trpo", "ppo/Toy-v1_1": "ppo"},
        {"a/Toy-v1/0": "a", "b/Toy-v1/run_3": "b"},
        {"x/trpo_seed1": "x/trpo", "y/trpo_seed1": "y/trpo"},
        {"batch_64": "batch_64", "batch_128": "batch_128", "lr_0.1": "lr_0.1"},
        {"seed0": "logs", "seed1": "logs"},
    ],
)
def test_folders_are_grouped_into_arms(names):
    found = arm_names({Path("/logs", folder): "Toy-v1" for folder in names})
    assert list(found.values()) == list(names.values())


def published(tmp_path, *paths, **options):
    report(list(map(str, paths[1:])), [str(paths[0])], out=tmp_path, **options)
    data = json.loads((tmp_path / "report.json").read_text())
    return {arm["name"]: arm for arm in data["arms"]}, {claim["name"]: claim for claim in data["claims"]}


@needs_data
def test_published_walker(tmp_path):
    arms, claims = published(tmp_path, *sorted((DATA / "walker").iterdir()))
    for name, mean, runs in (
        ("SAC", 4543.40, 10),
        ("PPO", 2901.53, 10),
        ("TRPO", 1215.42, 25),
        ("DDPG", 884.119, 25),
    ):
        assert (arms[name]["mean"]["estimate"], arms[name]["runs"]) == (pytest.approx(mean, abs=0.005), runs)
    assert claims["SAC beats PPO"]["verdict"] == claims["PPO beats TRPO"]["verdict"] == "supported"


@needs_data
def test_published_zoo(tmp_path):
    arms, claims = published(tmp_path, DATA / "zoo", score="mean")
    means = [arm["mean"] for arm in arms.values()]
    assert [mean["estimate"] for mean in means] == pytest.approx([3618.386, -174.631, 4933.148], abs=0.0005)
    assert {mean["low"] for mean in means} == {None}
    assert not claims


@needs_data
def test_published_halfcheetah_and_sb3_training_runs():
    (returns,) = scores(DATA / "halfcheetah").values()
    assert (len(returns), np.mean(returns)) == (192, pytest.approx(11919.76, abs=0.005))
    for paths in ([DATA / "sb3-cartpole"], sorted(DATA.glob("sb3-cartpole/*/*.csv"))):
        runs = read_results(paths).runs
        assert [(run.arm, run.curve.steps[-1]) for run in runs] == [("sb3-cartpole", 100_352)] * 5
