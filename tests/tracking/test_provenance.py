import json
import subprocess

import pytest

from trpo_lab.tracking import identity
from trpo_lab.tracking.identity import Sources
from trpo_lab.tracking.provenance import provenance
from trpo_lab.tracking.secrets import redact


@pytest.fixture
def project(tmp_path, monkeypatch):
    files = {
        "my_task/__init__.py": "",
        "my_task/world.py": "import scipy\nfrom . import physics\n",
        "my_task/physics.py": "GRAVITY = 9.8\n",
        "my_task/plots.py": "COLOUR = 'red'\n",
        "model.xml": "<body/>",
    }
    (tmp_path / "my_task").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    return Sources.of({"env.kwargs.xml_file": "model.xml"}, {}, ["my_task.world"])


@pytest.mark.parametrize(
    ("edited", "changed"),
    [("my_task/physics.py", ["my_task.physics"]), ("model.xml", ["model.xml"]), ("my_task/plots.py", [])],
)
def test_the_fingerprint_follows_imports_and_named_files(project, tmp_path, edited, changed):
    before = project.fingerprint()
    (tmp_path / edited).write_text("CHANGED = 1\n")
    assert [name for name, value in project.fingerprint().items() if value != before[name]] == changed


def test_the_fingerprint_holds_the_versions_of_numeric_libraries(project, monkeypatch):
    import scipy
    import torch

    before = project.fingerprint()
    assert (before["torch"], before["scipy"]) == (torch.__version__, scipy.__version__)
    monkeypatch.setattr(identity, "_version", lambda name: "0.0")
    assert project.fingerprint()["numpy"] != before["numpy"]


def test_provenance_has_the_training_codes_changes_and_nothing_else(project, tmp_path, monkeypatch):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(
            ["git", *identity, *arguments], check=True, capture_output=True, text=True
        ).stdout

    git("init"), git("add", "my_task"), git("commit", "-m", "Start")
    git("remote", "add", "origin", "https://user:private-token@example.invalid/repo.git")
    (tmp_path / "my_task/physics.py").write_text("GRAVITY = 1.6\n")
    for name in ("my_task/plots.py", "model.xml", ".env"):
        (tmp_path / name).write_text("private = 1\n")
    monkeypatch.setenv("API_KEY", "private-key")
    found = provenance("trpo-lab run", project)
    assert found["git"][-1]["commit"] == git("rev-parse", "HEAD").strip()
    assert "+GRAVITY = 1.6" in found["git"][-1]["uncommitted"]
    assert "private" not in json.dumps([found["git"][-1], found["command"], found["packages"]])
    assert found["packages"]["hydra-core"].startswith("1.3")


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ada:s3cret@db.example/mlflow",
        "postgresql://ada:ab/s3cret+1@db.example/mlflow",
        "failed: https://s3cret@example.invalid/api",
        "http://ada:p@s3cret@example.invalid/",
        "postgresql://db.example/mlflow?user=ada&password=s3cret",
        "https://example.invalid/?access_token=s3cret&x=1",
    ],
)
def test_secrets_in_uris_are_hidden(text):
    assert "s3cret" not in redact(text)
    assert "example" in redact(text)
