"""What the Hydra plugins and the task function do."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_loader import ConfigLoader
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.plugins.launcher import Launcher
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from trpo_lab.cli import overrides
from trpo_lab.cli.composer import HydraComposer, as_dict
from trpo_lab.cli.concealment import study_of
from trpo_lab.cli.interpolation import resolving
from trpo_lab.cli.invocation import COMMAND, Command
from trpo_lab.config.references import stored
from trpo_lab.config.resolve import execution_settings
from trpo_lab.config.schema import Execution
from trpo_lab.errors import UserError
from trpo_lab.execution.session import Session
from trpo_lab.execution.worker_process import stop_early_worker
from trpo_lab.tracking.fingerprint import make_importable
from trpo_lab.tracking.records import PlannedRun, SweepRecord


def sweep(
    loader: ConfigLoader, master: DictConfig, arguments: Sequence[str], launcher: Launcher | None
) -> None:
    """The whole command. `launcher` is another plugin's, if the user chose one."""
    grid = overrides.parse(arguments, loader)
    study = master.hydra.runtime.choices.get("study")
    with _session(loader, master, grid, study) as session:
        if study:
            from trpo_lab.study.running import run_study

            skipped = Execution.model_fields
            asked = {key: values for key, values in grid.values.items() if key.split(".")[0] not in skipped}
            asked.pop("study", None)
            asked |= {} if grid.seeds is None else {"seed": grid.seeds}
            with resolving(master):
                declared = study_of(master)
            run_study(session, {**declared, "name": study}, stored(asked))
        else:
            runs = [run for job in grid.jobs() for run in session.plan(job, grid.seeds)]
            if launcher and not session.dry_run:
                _launch_elsewhere(launcher, loader, arguments)
            _train(session, runs)
        session.conclude(partial(_report, master.hydra.sweep.dir))


def launch(
    loader: ConfigLoader,
    master: DictConfig,
    jobs: Sequence[Sequence[str]],
    out: str,
    first: int | None = None,
) -> list[float]:
    """One batch of another sweeper's jobs, trained together. Returns each job's score.

    `first` numbers the batch's first job among the command's, which then share one record and one report.
    """
    if master.hydra.runtime.choices.get("study"):
        raise UserError("A study plans its own runs, so it does not go with hydra/sweeper or hydra.mode.")
    grids = [overrides.parse(job, loader) for job in jobs]
    command = COMMAND.get(None) if first is not None else None
    # Hydra's own sweeper lists its jobs beforehand. Any other may choose them by the scores so far.
    is_search = first is not None and not master.hydra.sweeper._target_.endswith(".BasicSweeper")
    with _session(loader, master, grids[0]) as session:
        if command:
            session.record = command.search = command.search or session.record
            command.records = [session.record]
        planned = [
            session.plan(next(grid.jobs()), grid.seeds, {"trial": trial} if is_search else None)
            for trial, grid in enumerate(grids, first or 0)
        ]
        _train(session, [run for runs in planned for run in runs])
        session.conclude(partial(_report_later, command, out) if command else partial(_report, out))
        return [session.score(runs) for runs in planned]


def task(composed: DictConfig) -> float:
    """One job, for launchers that call a task function."""
    hydra, loader = HydraConfig.get(), GlobalHydra.instance().config_loader()
    job = _as_typed(hydra.overrides.task)
    whole = loader.load_configuration(hydra.job.config_name, [*hydra.overrides.hydra, *job], RunMode.RUN)
    return launch(loader, whole, [job], hydra.runtime.output_dir)[0]


def _session(
    loader: ConfigLoader, config: DictConfig, grid: overrides.Grid, experiment: str | None = None
) -> Session:
    compose, hydra = HydraComposer(loader, config, grid.for_hydra), config.hydra
    with resolving(config):
        given = as_dict(OmegaConf.masked_copy(config, list(Execution.model_fields)), resolve=True)
    execution = execution_settings(given, experiment)
    # A user's code sits beside their YAML, or in the working directory.
    sources = [source for source in hydra.runtime.config_sources if source.schema == "file"]
    folders = [*(source.path for source in sources if source.provider != "main"), str(Path.cwd())]
    make_importable(folders)
    command = COMMAND.get(Command(" ".join(["trpo-lab run", *_as_typed(hydra.overrides.task)])))
    session = Session(compose, execution, command.text, folders, ["trpo_lab.cli.reporting"])
    command.records.append(session.record)
    return session


def _as_typed(overrides: Any) -> list[str]:
    """Reading them one by one would resolve their references."""
    return list(map(str, OmegaConf.to_container(overrides) or ()))


def _report_later(command: Command, folder: str, record: SweepRecord) -> None:
    command.report = partial(_report, folder, record)


def _report(folder: str, record: SweepRecord) -> None:
    from trpo_lab.cli.reporting import report_sweep, show  # pandas and Matplotlib would slow the start
    from trpo_lab.tracking.reader import Reader

    show(report_sweep(Reader(), record, Path(folder, "report")))


def _train(session: Session, runs: list[PlannedRun]) -> None:
    (session.preview if session.dry_run else session.train)(runs)


def _launch_elsewhere(launcher: Launcher, loader: ConfigLoader, arguments: Sequence[str]) -> None:
    """Each job trains in the launcher's process. The caller then finds them done, and reports on them all."""
    parsed = OverridesParser.create(config_loader=loader).parse_overrides(
        [*arguments, "report=false", "workers=1"]
    )
    stop_early_worker()
    (jobs,) = BasicSweeper.split_arguments(parsed, None)
    launcher.launch(jobs, initial_job_idx=0)
