"""What ordinary environments do with files is neither missed nor mistaken for a change."""

from pathlib import Path

import pytest
from execution.test_identity import SWEEP, fingerprint, write, write_task

from trpo_lab.cli.run import run
from trpo_lab.execution.dependencies import differences

pytestmark = pytest.mark.more

SCRATCH = (
    "import tempfile; top = tempfile.TemporaryDirectory(); inner = tempfile.mkdtemp(dir=top.name); "
    "subprocess.run(['cp', 'a.txt', inner + '/b']); open(inner + '/b').read(); top.cleanup()"
)
POOL = (
    "from concurrent.futures import ThreadPoolExecutor as Pool; list(Pool(2).map(numpy.loadtxt, ['a.txt']))"
)


@pytest.mark.parametrize("reads", [SCRATCH, POOL, "open('log.txt', 'a+').write('x'); open('a.txt').read()"])
def test_only_the_input_counts(here, reads):
    write("a.txt", "1"), write_task(reads)
    before = fingerprint()
    write("a.txt", "2")
    assert differences(before, fingerprint()) == ["./a.txt"]


def test_a_link_that_is_read_in_training_is_followed_to_its_new_target(here, capsys):
    write("old.txt", "2"), write("new.txt", "5"), Path("pay.txt").symlink_to("old.txt")
    write_task(in_training="self.pay = float(open('pay.txt').read())")
    run([*SWEEP, "seed=0"])
    Path("pay.txt").unlink(), Path("pay.txt").symlink_to("new.txt")
    run([*SWEEP, "seed=0", "dry_run=true"])
    assert "last trained here: pay.txt." in capsys.readouterr().out


@pytest.mark.parametrize("exists", [False, True])
def test_a_log_named_in_the_kwargs_and_first_written_in_training_is_no_input(here, capsys, exists):
    write_task(in_training="print(self.age, file=open(self.place, 'a'), flush=True)")
    sweep = [*SWEEP, "seed=0", "env.kwargs.place=log.txt"]
    if exists:  # it is taken for an input once
        write("log.txt", "from earlier work")
        run(sweep)
    run(sweep)
    capsys.readouterr()
    run(sweep)
    assert "1 reused" in capsys.readouterr().out


def test_bytecode_kept_elsewhere_stands_for_its_source(here, monkeypatch):
    write_task()
    plain = fingerprint()
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(here.parent / "bytecode"))
    assert fingerprint() == plain


def test_a_module_that_starts_threads_as_it_is_imported_can_use_them(here):
    write_task("self.pay = pool.submit(float, 2).result(timeout=5)")
    pool = "from concurrent import futures\npool = futures.ThreadPoolExecutor(1)\npool.submit(int).result()"
    write("task.py", pool + Path("task.py").read_text())
    assert "./task.py" in fingerprint()
