"""No secret and no path of the machine goes into an export."""

import os
from pathlib import Path

import pytest

from trpo_lab.export.disguise import Disguise
from trpo_lab.export.own_files import Gathering, roots_of
from trpo_lab.tracking.fingerprint import Places


@pytest.fixture
def work(tmp_path, monkeypatch):
    for name in ("home/my work", "home/code", "other place"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "home/my work")
    monkeypatch.setattr(os, "environ", os.environ | {"HOME": str(tmp_path / "home")})
    return Path.cwd()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{top}/home/my work/a.txt", "./a.txt"),
        ("--config-dir '{top}/home/my work' x=1", "--config-dir '.' x=1"),
        (
            "a={top}/home/code/b.py,~/code/c.py,../code",
            "a=./elsewhere-1/b.py,./elsewhere-1/c.py,./elsewhere-1",
        ),
        ("{top}/home/code2/b.py", "${{oc.env:TRPO_LAB_PATH_1}}/b.py"),
        ("{top}/other place", "${{oc.env:TRPO_LAB_PATH_1}}"),
        (
            "/home/ada/x.xml /home/ada/y.xml",
            "${{oc.env:TRPO_LAB_PATH_1}}/x.xml ${{oc.env:TRPO_LAB_PATH_1}}/y.xml",
        ),
        ("sqlite:////home/ada/runs.db", "sqlite:///${{oc.env:TRPO_LAB_PATH_1}}/runs.db"),
        ("${{oc.env:TRPO_LAB_SECRET_0123456789AB}}", "${{oc.env:TRPO_LAB_SECRET_1}}"),
        ("train/return ALE/Pong-v5 https://example.org/home/a {{out}}/tmp/log /usr/bin/env", None),
    ],
)
def test_a_path_becomes_a_place_in_the_export_or_a_variable(work, tmp_path, text, expected):
    typed = text.format(top=tmp_path)
    disguise = Disguise(roots_of([str(tmp_path / "home/code")], set()), [typed])
    assert disguise({"key": [typed]}) == {"key": [(expected or text).format()]}


def gathered(name):
    roots = roots_of([], set())
    files = Gathering(roots, Disguise(roots, []))
    return files, {(name, Places().value_of(name))}


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("env.py", "token = tokens.pop()\nlog = '/tmp/no/such/log'\nup = '../data/a.txt'", None),
        ("env.yaml", "api_key: ${oc.env:KEY}\nlevels: {1: easy}", None),
        ("env.py", "API_KEY: str = 'abcdef123456'", "it seems to hold a secret"),
        ("env.py", "URL = 'postgresql://ada:sesame@db/runs'", "it seems to hold a secret"),
        ("env.ini", "password = opensesame", "it seems to hold a secret"),
        ("env.yaml", "command: [run, --token, opensesame]", "it seems to hold a secret"),
        ("token.txt", "abc", "it is named like a secret"),
        (".env", "A=1", "it is hidden"),
        ("env.py", "PLAN = '{work}/plan.txt'", "it holds a path of the machine"),
        pytest.param("levels.bin", "0" * (2**20 + 1), "it is over 1 MB", id="large"),
    ],
)
def test_a_file_that_may_be_private_goes_in_only_if_it_is_asked_for(work, name, content, reason):
    Path(name).write_text(content.replace("{work}", str(work)))
    files, reads = gathered(f"./{name}")
    files.add_read(reads)
    assert (list(files.files), files.summary([]).left_out) == (
        ([], {name: reason}) if reason else ([name], {})
    )
    files.include(Path(name))
    assert (list(files.files), files.summary([]).left_out) == ([name], {})


def test_code_that_was_edited_after_the_runs_is_not_passed_off_as_theirs(work):
    Path("env.py").write_text("reward = 1")
    files, reads = gathered("./env.py")
    Path("env.py").write_text("reward = 20")
    files.add_read(reads)
    assert (files.files, files.summary([]).left_out) == (
        {},
        {"env.py": "it has changed since the runs read it"},
    )


def test_of_a_folder_that_was_only_listed_the_names_go_in(work):
    Path("levels/more").mkdir(parents=True)
    Path("levels/a.txt").write_text("private")
    files, reads = gathered("./levels/")
    files.add_read(reads)
    assert (files.files, files.summary([]).placeholders) == ({}, ["levels/", "levels/a.txt", "levels/more/"])
