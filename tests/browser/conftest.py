import shutil

import pytest
from commands import TINY, command
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
# The rule fails every other name and address, for the browser's own requests as well as a page's.
LOOPBACK_ONLY = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
STUDY = """
question: Is a study's report readable on a phone?
environments: [CartPole-v1, Pendulum-v1]
seeds: 3
tuning: {seeds: 10}
arms:
  natural_gradient_under_kl: {vary: delta, values: [0.001, 0.01, 0.1]}
  clip: {settings: {variant: clip}, tune: lr, grid: [0.001, 0.01]}
  plain: {}
claims:
  flat: {text: TRPO is insensitive to Δ., kind: insensitive, arm: natural_gradient_under_kl}
  wins: {text: TRPO beats clip on some task., kind: beats, a: plain, b: clip, where: some}
  steady: {text: TRPO swings less than clip., kind: beats, a: plain, b: clip, metric: swing}
"""


@pytest.fixture(scope="session")
def trained(tmp_path_factory, empty_database):
    """A working directory after the main job and then a study, with their reports in sweep/ and study/."""
    folder = tmp_path_factory.mktemp("trained")
    shutil.copy(empty_database, folder)
    (folder / "my/study").mkdir(parents=True)
    (folder / "my/study/mine.yaml").write_text(STUDY)
    small = [*TINY, "report=true", "workers=1"]
    command(
        folder, "run", "-m", "variant=trpo,clip,penalty", "seed=range(3)", *small, "hydra.sweep.dir=sweep"
    )
    command(folder, "run", "--config-dir", "my", "study=mine", *small, "hydra.sweep.dir=study")
    return folder


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "There is no chromium on PATH. `make test-browser` installs it."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*LOOPBACK_ONLY, "--disable-gpu"])


@pytest.fixture
def page(browser, screen):
    with browser.new_context(**screen) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


@pytest.fixture
def screen():
    """A laptop's. A test parametrises this name to get others."""
    return {"viewport": {"width": 1366, "height": 768}}
