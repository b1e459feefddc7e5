import hashlib
import json
import subprocess

import pytest

from trpo_lab.tracking.provenance import provenance
from trpo_lab.tracking.secrets import redact


def test_provenance_names_the_changed_files_and_holds_their_text_only_on_request(tmp_path, monkeypatch):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(
            ["git", *identity, *arguments], check=True, capture_output=True, text=True
        ).stdout

    monkeypatch.chdir(tmp_path)
    for name in ("physics.py", "world.py", "plots.py"):
        (tmp_path / name).write_text("GRAVITY = 9.8\n")
    git("init"), git("add", "."), git("commit", "-m", "Start")
    git("remote", "add", "origin", "https://user:private-token@example.invalid/repo.git")
    (tmp_path / "physics.py").write_text("GRAVITY = 1.6\n")
    for name in ("plots.py", "model.xml", ".env"):
        (tmp_path / name).write_text("private = 1\n")
    monkeypatch.setenv("API_KEY", "private-key")
    read = tuple(tmp_path / name for name in ("physics.py", "world.py", "model.xml"))
    plain, asked = (provenance("trpo-lab run", read, with_diff) for with_diff in (False, True))
    assert plain["git"][-1]["commit"] == git("rev-parse", "HEAD").strip()
    assert plain["git"][-1]["changed"] == {"physics.py": hashlib.sha256(b"GRAVITY = 1.6\n").hexdigest()[:20]}
    assert "GRAVITY" not in json.dumps(plain)
    assert "+GRAVITY = 1.6" in asked["git"][-1]["uncommitted"]
    assert "private" not in json.dumps([asked["git"][-1], asked["command"], asked["packages"]])
    assert plain["packages"]["hydra-core"].startswith("1.")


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
