"""YAML files and overrides that Hydra would choke on, and errors that it would hide."""

import re
import signal
import subprocess
import sys

import pytest
from commands import finish

from trpo_lab.cli.run import run
from trpo_lab.errors import UserError


def aliases(levels, copies=9):
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * copies)}]" for n in range(1, levels)]
    return "\n".join(lines).encode()


def write(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return folder / name


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        # 9 × (10 + 91 + 820) values before a4, whose first alias adds 7,381.
        (aliases(9), "'a4' (line 5) its aliases stand for 15,670 values, and the limit is 10,000"),
        (aliases(40, copies=1), "'a31' (line 32) is nested 33 deep or more, and the limit is 32"),
        (b"arms: {a: " + b"[" * 5000 + b"]" * 5000 + b"}", "'arms.a' (line 1) is nested 33 deep"),
        (b"loop: &loop [*loop]", "'loop' (line 1) uses *loop"),
        (b"|\n  " + aliases(9).replace(b"\n", b"\n  "), "expected `key: value` lines"),
        ("a: 1".encode("utf-16"), "expected UTF-8"),
        ("a: 1".encode("utf-16-le"), "expected UTF-8"),
        ("a: é".encode("latin-1"), "expected UTF-8"),
        (b"a: 1\n b: 2", "line 2, column 3 is not valid YAML"),
        (b"a: 1\na: 2", "duplicate key a"),
        (b"a: {b: '${'}", "'a.b' cannot be read"),
        (b"# @package\na: 1", "KEY VALUE"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_place_and_what_was_expected(tmp_path, content, words):
    path = write(tmp_path, "mine/study/bad.yaml", content)
    with pytest.raises(UserError, match=f"^{re.escape(str(path))}: .*{re.escape(words)}"):
        run(["--config-dir", "mine", "study=bad"])


@pytest.mark.parametrize(
    "arguments",
    [
        "--config-dir mine env=bad seed=0,1",
        "--config-dir mine variant=trpo,bad",
        "--config-dir mine variant=includes --cfg job",
        "--config-dir mine --config-name bad",
        "hydra.searchpath=[pkg://mine] env=bad",
    ],
)
def test_every_way_to_a_file_is_checked(tmp_path, monkeypatch, arguments):
    for name in ("env/bad.yaml", "variant/bad.yaml", "bad.yaml"):
        write(tmp_path / "mine", name, aliases(9))
    write(tmp_path, "mine/variant/includes.yaml", b"defaults: [bad]")
    write(tmp_path, "mine/__init__.py", b"")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UserError, match=r"bad\.yaml: .* the limit is 10,000"):
        run(arguments.split())
    sys.modules.pop("mine", None)


def test_aliases_the_deepest_nesting_and_a_byte_order_mark_are_read(tmp_path, capsys):
    text = "# @package _global_\npolicy: {hidden: &sizes [7, 3]}\ncritic: {hidden: *sizes}\n"
    text += "env: {kwargs: {deep: " + "[" * 29 + "]" * 29 + "}}"
    write(tmp_path, "mine/recipe/marked.yaml", text.encode("utf-8-sig"))
    run(["--config-dir", "mine", "recipe=marked", "--cfg", "job", "--package", "critic.hidden"])
    assert capsys.readouterr().out.split()[-4:] == ["-", "7", "-", "3"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("variant=trpo,nope", "Choices: clip, penalty, pg, ppo, trpo"),
        ("variant=nope seed=0,1", "Choices: clip, penalty, pg, ppo, trpo"),
        ("variant=trpo,clip constraint=nope", "Choices: kl, l2"),
        ("variant=trpo,clip detla=1", "'delta'"),
        ("seed=range(3) detla=1", "'delta'"),
        ("variant=trpo,nope --cfg job", "'variant=trpo,nope' is a sweep"),
        ("env.kwargs.x=" + "[" * 500 + "]" * 500, "'env.kwargs.x' is nested 502 deep"),
        ("env.kwargs" + ".x" * 500 + "=1", "the limit is 32"),
    ],
    ids=lambda value: value[:30],
)
def test_the_real_cause_is_given_beside_a_sweep(arguments, words):
    with pytest.raises(UserError, match=words):
        run(arguments.split())


LOSES_THE_INTERRUPT = """
import time
from trpo_lab.cli import main

def wait():
    # One long sleep would not be cut short by a signal that arrives just before it.
    for _ in range(1200):
        time.sleep(0.05)

def swallow(_):
    try:
        try:
            print("ready", flush=True)
            wait()
        except KeyboardInterrupt:
            pass
        wait()
        print("went on")
    finally:
        time.sleep(0.5)
        print("cleaned up")

main._run = swallow
main.main(["run"])
"""


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_that_a_library_swallows_still_stops_the_command_and_lets_it_clean_up(how):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen([sys.executable, "-c", LOSES_THE_INTERRUPT], text=True, **pipes)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(how)
    output = finish(process, code=130)
    assert "cleaned up" in output
    assert "went on" not in output


def test_references_that_multiply_are_refused(here):
    levels = [
        "env.kwargs.l0=x",
        *(f"env.kwargs.l{n}='{f'${{env.kwargs.l{n - 1}}}' * 9}'" for n in range(1, 12)),
    ]
    with pytest.raises(UserError, match="more than 2,000 others"):
        run(levels)
