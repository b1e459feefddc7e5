import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import DATA, curves, needs_data, offered_columns, read_results, scores, write

import trpo_lab
from trpo_lab.cli.report import report
from trpo_lab.errors import UserError
from trpo_lab.results.readers import formats

TIDY = "arm,seed,return\nA,0,1.5\nA,1,2500.25\nB,0,-3\nB,1,4e2\n"
WIDE = ",A,B\n0,1.5,-3\n1,2500.25,4e2\n"
EXPECTED = {"A": [1.5, 2500.25], "B": [-3, 400]}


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


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ",")]),
)
def test_numbers_survive_a_round_trip(tmp_path_factory, values, dialect):
    path = tmp_path_factory.mktemp("numbers") / "results.csv"
    frame = pd.DataFrame({"arm": "A", "return": [0.25, *values]})
    frame.to_csv(path, sep=dialect[0], decimal=dialect[1], index_label="seed")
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
    assert list(scores(*(write(tmp_path, text, f"{arm}/results.csv") for arm in "xy"))) == ["x", "y"]


def test_a_column_that_sorts_the_runs_of_an_arm_into_groups_is_pointed_out(tmp_path):
    rows = [f"A,{seed},{step},5,{'xy'[seed % 2]},{seed % 2 + step}\n" for seed in range(4) for step in (1, 2)]
    (note,) = read_results([write(tmp_path, "arm,seed,step,return,level,length\n" + "".join(rows))]).notes
    assert "differ in the column 'level'" in note


def test_an_unknown_status_is_pointed_out(tmp_path):
    (note,) = read_results([write(tmp_path, "arm,return,status\nA,1,Done\nA,2,timeout\nA,3,\n")]).notes
    assert "'timeout'" in note


def test_the_last_evaluation_is_the_final_score(tmp_path):
    path = write(tmp_path, "arm,seed,step,return,eval_return\nA,0,1,1,7\nA,0,2,2,9\n")
    assert scores(path) == {"A": [9]}
    assert curves(path, metric="eval/return") == {"A": [{1: 7, 2: 9}]}


@pytest.mark.parametrize("steps", [[1, 2], [2]], ids=["curves", "numbers"])
def test_runs_saved_with_and_without_their_evaluation_do_not_beat_themselves(tmp_path, steps):
    frame = pd.DataFrame(
        {"seed": seed, "step": step, "return": seed + step} for seed in (0, 5) for step in steps
    )
    frame = frame if len(steps) > 1 else frame.drop(columns="step")
    frame.assign(arm="with", eval_return=99).to_csv(tmp_path / "with.csv", index=False)
    frame.assign(arm="without").to_csv(tmp_path / "without.csv", index=False)
    assert scores(tmp_path) == {"with": [2, 7], "without": [2, 7]}
    assert "all runs are scored by their training returns" in read_results([tmp_path]).notes[0]


def test_evaluations_alone_are_not_compared_with_training_returns(tmp_path):
    write(tmp_path, "arm,seed,eval_return\nA,0,9\n", "a.csv")
    write(tmp_path, "arm,seed,step,return\nB,0,1,1\nB,0,2,2\n", "b.csv")
    with pytest.raises(UserError, match="A have only evaluations"):
        read_results([tmp_path])


def test_a_stated_scale_comes_before_the_preset(tmp_path):
    text = "arm,env,return,floor,reference\nA,CartPole-v1,1,,\nB,CartPole-v1,2,0,200\n"
    assert read_results([write(tmp_path, text)]).scales["CartPole-v1"].reference == 200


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
    results = read_results([write(tmp_path, "step,A,B\n1,nan,1\n2,1,nan\n")], wide=True)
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
        (TIDY + "B,1,3\n", "line 6 has the same arm and seed as .*line 5"),
        (TIDY + ",2,3\n", "line 6 has nothing in the column 'arm'"),
        (TIDY + 'B,2,"3,5"\n', "line 6: '3,5' .* not a number with a decimal point"),
        (WIDE + "Mean,1,2\n", "line 4: 'Mean' is not a run"),
        ("arm;return\nA;1.234\nB;2\n", "two ways.*--decimal"),
        ('arm,return\nA,"1,234"\nB,2\n', "two ways.*--decimal"),
        ("arm,seed,lr,return\nA,0,1,1\nA,0,2,1\n", "differ in 'lr'"),
        ("arm,episode,return\nA,1,1\nA,2,1\n", "only whole runs are samples"),
        ("arm,seed,quality\nA,0,1\n", "none called return or score"),
        ("model,score\nA,1\nA,2\nB,3\nB,4\n", "'model' sorts the rows into groups"),
        ("nr,A\n1,5\n2,5\n3,5\n", "'nr' never falls.*step=nr"),
        ("r,l\n1,2\n", "a log of SB3's, but has no column 't'"),
        (",A,a\n0,1,2\n", "more than one column"),
        ("arm,step,return\nA,,1\n", "step is empty"),
        ("run,arm,step,return\n0,A,1,5\n1,A,2,6\n2,A,3,7\n", "'run' numbers the rows"),
        ("id,arm,episode,return\n0,A,1,5\n1,A,2,6\n2,A,3,7\n", "step=episode"),
        ("arm,return,score\nA,1,2\n", "return and score could each be the return"),
        ("arm,score,test_score\nA,1,2\n", "could each be the return"),
        ("step,train/kl,train/entropy\n1,2,3\n", "'train/kl' does not look like the name of an arm"),
        (",A,B\nPong,1,2\nAlien,3,4\n", "may name each row's arm, environment"),
        (",A,B\n1000,1,2\n2000,3,4\n", "may name each row's"),
        ("step,J,entropy\n1,2,3\n", "may be arms, or one run's metrics.*--wide"),
        ("step,score,done\n1,2,0\n", "single steps of an episode"),
        ("model,top1\nA,1\nB,2\n", "'model' may name each row's"),
        (WIDE + ",7,8\n", "line 4 has no index"),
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
    monkeypatch.setattr(formats, "MAX_BYTES", 10)
    with pytest.raises(UserError, match="larger than"):
        read_results([write(tmp_path, TIDY)])


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        ("t,ep_reward,lr\n10,1,3\n20,4,3\n30,2,3\n", "step=t,return=ep_reward", {10: 1, 20: 4, 30: 2}),
        ("step,reward\n1,5\n2,6\n", "return=reward", {1: 5, 2: 6}),
        ("episode,return\n1,5\n2,6\n", "return=return,step=episode", {1: 5, 2: 6}),
        (
            "Wall clock,Env frames,Mean reward\n.1,8,5\n.3,16,3\n.4,24,9\n.7,32,1\n.8,40,2\n",
            "step=Env frames,return=Mean reward",
            {8: 5, 16: 3, 24: 9, 32: 1, 40: 2},
        ),
    ],
)
def test_the_option_that_a_refusal_prints_reads_the_table(tmp_path, text, option, expected):
    path = write(tmp_path, text)
    assert offered_columns(path) == option
    assert curves(path, columns=option) == {"results": [expected]}


def test_the_user_names_every_role(tmp_path):
    path = write(tmp_path, "m,lr,rep,level,perf\nA,1,0,x,5\nA,1,1,x,6\nA,2,0,x,7\n")
    frame = trpo_lab.read(path, columns="arm=m+lr,seed=rep,env=level,return=perf")
    assert frame[["arm", "env", "seed", "return"]].to_numpy().tolist() == [
        ["m=A lr=1", "x", "0", 5],
        ["m=A lr=1", "x", "1", 6],
        ["m=A lr=2", "x", "0", 7],
    ]
    assert "'perf' of 3 runs in 2 arms" in frame.attrs["read"][0]
    for options, message in [
        ({"columns": "retrun=perf"}, "Did you mean 'return'"),
        ({"columns": "return"}, "each role once"),
        ({"columns": "return=pref"}, "no column 'pref'. It has m, lr"),
        ({"columns": "return=perf,arm=m+lr,seed=rep,env=level", "env": "y"}, "These are on x"),
    ]:
        with pytest.raises(UserError, match=message):
            trpo_lab.read(path, **options)


def test_wide_and_an_empty_step_say_that_rows_are_runs(tmp_path):
    text = "A,B\n1,9\n2,7\n3,8\n5,6\n8,7\n"
    with pytest.raises(UserError, match=r"'A' never falls.*--wide"):
        scores(write(tmp_path, text))
    assert scores(write(tmp_path, text), wide=True) == {"A": [1, 2, 3, 5, 8], "B": [9, 7, 8, 6, 7]}
    assert scores(write(tmp_path, "epoch,return\n7,5\n9,6\n"), columns="step=") == {"results": [5, 6]}


def test_env_brings_the_preset_and_only_a_return_has_it(tmp_path):
    path = write(tmp_path, "arm,seed,return,kl\nA,0,400,0.01\n")
    assert trpo_lab.read(path, env="CartPole-v1")["reference"].tolist() == [500]
    frame = trpo_lab.read(path, env="CartPole-v1", metric="kl")
    assert (frame["kl"].tolist(), "reference" in frame, "return" in frame) == ([0.01], False, False)


def test_a_column_of_seeds_is_no_arm(tmp_path):
    assert scores(write(tmp_path, "random_seed,A\n42,5\n7,6\n")) == {"A": [5, 6]}


@pytest.mark.parametrize("digits", [1, 12])
@pytest.mark.parametrize("summaries", [["mean"], ["mean", "std"], ["median", "mean", "min", "std"]])
def test_summaries_under_a_sheet_are_no_runs(tmp_path, digits, summaries):
    table = pd.DataFrame(np.random.default_rng(0).normal(300, 40, (6, 2)).round(digits), columns=["A", "B"])
    text = pd.concat([table, table.agg(summaries)]).round(digits).to_csv(index=False)
    with pytest.raises(UserError, match=r"line [89] and any below it hold the average"):
        scores(write(tmp_path, text))


def test_plain_tables_are_seldom_questioned_and_curves_always(tmp_path):
    generator, questioned = np.random.default_rng(0), 0
    for rows in (3, 4, 6, 10, 30) * 6:
        table = pd.DataFrame(generator.normal(300, 40, (rows, 2)), columns=["A", "B"])
        try:
            assert scores(write(tmp_path, table.to_csv(index=False))) == table.to_dict("list")
        except UserError:
            questioned += 1
    assert questioned <= 1
    for _ in range(5):
        episodes = np.linspace(0, 100, 30) + generator.normal(0, 15, 30)
        with pytest.raises(UserError, match="like a curve"):
            scores(write(tmp_path, "\n".join(map(str, episodes))))


def test_partitioned_parquet_keeps_its_arms(tmp_path):
    frame = pd.DataFrame({"arm": ["a/1", "a/1", "b"], "seed": [0, 1, 0], "return": [1.0, 2.0, 7.0]})
    frame.to_parquet(tmp_path / "dataset", partition_cols=["arm", "seed"])
    assert scores(tmp_path / "dataset") == {"a/1": [1, 2], "b": [7]}
    assert scores(tmp_path / "dataset/arm=b") == {"b": [7]}


def test_a_stray_file_is_left_out_but_a_faulty_table_of_runs_is_not(tmp_path):
    write(tmp_path, WIDE)
    write(tmp_path, "lr,gamma\n0.1,0.99\n", "settings.csv")
    write(tmp_path, b"\0\1", "model.zip")
    results = read_results([tmp_path])
    assert (list(results.arms), "settings.csv is ambiguous" in results.notes[0]) == (["A", "B"], True)
    assert "model.zip" in results.method[1]
    write(tmp_path, "A,B\n1,2\n3,4x\n", "more.csv")
    with pytest.raises(UserError, match="'4x'"):
        read_results([tmp_path])


def test_a_doubtful_table_among_its_like_stops_the_folder(tmp_path):
    write(tmp_path, "5\n3\n", "seed0/ppo.csv")
    write(tmp_path, "\n".join(map(str, range(20))), "seed1/ppo.csv")
    with pytest.raises(UserError, match="like a curve"):
        read_results([tmp_path])


def test_our_own_table_of_runs_reads_back(tmp_path):
    rows = "=a,0,1,1\n=a,0,2,3\n=a,1,1,nan\nb,0,1,5\nb,0,2,9\nb,1,1,\n"
    published(tmp_path / "first", write(tmp_path, "arm,seed,step,return\n" + rows))
    for path in (tmp_path / "first", tmp_path / "first/tables/runs.csv"):
        assert scores(path) == {"=a": [3, 0], "b": [9, None]}
        assert scores(path, score="mean") == {"=a": [2, 0], "b": [7, None]}
        assert [run.status for run in read_results([path]).runs][1::2] == ["diverged", "missing"]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.randoms(use_true_random=True), st.sampled_from([",", ";", "\t"]))
def test_any_tidy_frame_survives_a_round_trip_in_any_order(tmp_path_factory, random, separator):
    keys = ["arm", "env", "seed", "step"]
    levels = [["a, b", 'c"d'], ["x", "y"], ["0", "7"], [10.0, 20.0, 35.0]]
    frame = pd.MultiIndex.from_product(levels, names=keys).to_frame(index=False)
    frame["return"] = [random.gauss(0, 10 ** random.randint(-3, 6)) for _ in frame.index]
    path = tmp_path_factory.mktemp("tidy") / "results.csv"
    shuffled = frame.sample(frac=1, random_state=random.getrandbits(31))
    shuffled[random.sample(list(frame), 5)].to_csv(path, sep=separator)
    found = trpo_lab.read(path).sort_values(keys, ignore_index=True)
    pd.testing.assert_frame_equal(found[list(frame)], frame, check_exact=True)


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


@needs_data
@pytest.mark.parametrize(
    ("folder", "means", "runs"),
    [
        ("sb3_eval_monitor", {"trpo": 93.255}, 1),
        ("sb3_renamed_progress", {"trpo": 391.385, "ppo": 244.56}, 1),
        ("sb3_stray_csv", {"trpo": 98.365}, 1),
        ("tensorboard_csv", {"trpo": 388.865, "ppo": 240.165}, 1),
        ("wandb_chart", {"trpo": 387.825, "ppo": 243.86}, 1),
        ("spinningup_progress", {"trpo": 292.497}, 3),
        ("ray_tune_progress", {"ray_tune_progress": 146.015}, 1),
    ],
)
def test_other_trainers_layouts(folder, means, runs):
    found = scores(DATA / "logs" / folder)
    assert {arm: np.mean(values) for arm, values in found.items()} == pytest.approx(means, abs=0.0005)
    assert {len(values) for values in found.values()} == {runs}
