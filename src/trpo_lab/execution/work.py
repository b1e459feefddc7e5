"""A job as any executor runs it: train one population, and tell of it in messages."""

import functools
import json
import os
import platform
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import safetensors.torch
import threadpoolctl
import torch

from trpo_lab.core.training import Iteration, Snapshot, Training
from trpo_lab.errors import UserError
from trpo_lab.execution import continuation
from trpo_lab.execution.guard import Guard
from trpo_lab.execution.messages import Ended, Job, Message, Progressed, RunReport
from trpo_lab.execution.program_work import run_program
from trpo_lab.tracking.run_folder import Record
from trpo_lab.tracking.secrets import redact

_REPORT_SECONDS = 1.0  # the driver opens a file for each run in each message
_MOST_TIME_ON_CHECKPOINTS = 0.01
_COUNTERS = "counters.json"
# They choose the kernels of a torch module, and MKL cannot be asked which it took.
_MKL_SWITCHES = ("MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS")


def work(job: Job) -> Iterator[Message]:
    try:
        for identity, program in job.programs.items():
            report, reads = run_program(job, program)
            yield Progressed(job.id, {identity: report}, hardware("cpu"), reads)
        if not job.specs:
            yield Ended(job.id)
            return
        guard = Guard(job)
        _prepare(job)
    except Exception as error:
        yield Ended(job.id, redact(str(error) if isinstance(error, UserError) else traceback.format_exc()))
        return
    try:
        cohorts: dict[int, dict[str, Snapshot | None]] = defaultdict(dict)
        for identity in job.specs:
            snapshot = _load(job.checkpoints[identity], job, guard) if identity in job.checkpoints else None
            cohorts[snapshot.counters["progress"]["iteration"] if snapshot else 0][identity] = snapshot
        for first_iteration, cohort in cohorts.items():
            yield from _train(job, guard, cohort, first_iteration)
    except UserError as error:
        yield Ended(job.id, redact(str(error)))
    except Exception:
        yield Ended(job.id, redact(traceback.format_exc()), may_be_one_run=True)
    else:
        yield Ended(job.id)


@functools.cache
def hardware(device: str) -> dict[str, str]:
    """All that is known to change the bits of a run whose promise is not for any processor."""
    cpu = platform.processor()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        cpu = next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
    blas = [pool for pool in threadpoolctl.threadpool_info() if "numpy" in pool["filepath"]]
    described = {
        "cpu": cpu,
        "system": " ".join([platform.system(), platform.machine(), *platform.libc_ver()]).strip(),
        "torch_kernels": torch.backends.cpu.get_cpu_capability(),
        "blas_kernels": " ".join(f"{pool['internal_api']} {pool.get('architecture')}" for pool in blas),
        **{name: os.environ[name] for name in _MKL_SWITCHES if name in os.environ},
    }
    return described | ({"gpu": torch.cuda.get_device_name()} if device == "cuda" else {})


def _prepare(job: Job) -> None:
    if job.device == "cuda":
        _make_the_gpu_repeat()
        if not torch.cuda.is_available():
            raise UserError(
                "device=cuda needs a GPU and a CUDA build of torch, and this worker lacks one of them."
            )
        torch.set_default_device("cuda")
    # More threads would change the order of sums, and with it the bits.
    torch.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)


def _make_the_gpu_repeat() -> None:
    """Before CUDA starts, which reads the variables. They outrank any that ask torch for TF32."""
    os.environ.update(NVIDIA_TF32_OVERRIDE="0", CUBLAS_WORKSPACE_CONFIG=":4096:8")
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.use_deterministic_algorithms(True)


def _train(
    job: Job, guard: Guard, cohort: dict[str, Snapshot | None], first_iteration: int
) -> Iterator[Progressed]:
    identities = list(cohort)
    training = Training([job.specs[name] for name in cohort], [each for each in cohort.values() if each])
    reports: dict[str, RunReport] = defaultdict(RunReport)
    next_report, next_checkpoint = 0.0, time.monotonic() + job.checkpoint_seconds
    for number, iterations in enumerate(training, first_iteration):
        now = int(time.time() * 1000)
        for iteration in iterations:
            run = reports[identities[iteration.run]]
            run.records.append(
                Record(iteration=number, step=iteration.step, time=now, metrics=iteration.metrics)
            )
            run.status = iteration.status
            run.policy = safetensors.torch.save(iteration.policy) if iteration.policy else None
            if iteration.status:
                run.no_state_because = _why_keep_no_state(job, iteration, number)
                if iteration.before and not run.no_state_because:
                    run.state = (number, _dump(iteration.before, job.device, guard))
        if (started := time.monotonic()) >= next_checkpoint:
            for place, snapshot in training.snapshots().items():
                reports[identities[place]].checkpoint = (number + 1, _dump(snapshot, job.device, guard))
            pause = (time.monotonic() - started) / _MOST_TIME_ON_CHECKPOINTS if job.checkpoint_seconds else 0
            next_checkpoint, next_report = started + max(job.checkpoint_seconds, pause), 0.0
        if time.monotonic() >= next_report:
            yield _progressed(job, guard, reports)
            reports, next_report = defaultdict(RunReport), time.monotonic() + _REPORT_SECONDS
    yield _progressed(job, guard, reports)


def _why_keep_no_state(job: Job, last: Iteration, number: int) -> str | None:
    if last.status == "diverged":
        return continuation.DIVERGED
    if last.before is None:
        return continuation.UNSAVED_ENVIRONMENT if number else continuation.ONE_ITERATION
    if last.before.counters["progress"]["budget_was_read"] or continuation.is_given_budget(job.example):
        return continuation.READ_BUDGET
    return None if job.keep_state else continuation.NOT_ASKED


def _progressed(job: Job, guard: Guard, reports: dict[str, RunReport]) -> Progressed:
    if any(each.status or each.checkpoint for each in reports.values()):
        guard.check()
    return Progressed(job.id, dict(reports), hardware(job.device), guard.further_reads())


def _dump(snapshot: Snapshot, device: str, guard: Guard) -> bytes:
    counters = bytearray(json.dumps([snapshot.counters, hardware(device), guard.further_reads()]).encode())
    return safetensors.torch.save(
        {**snapshot.tensors, _COUNTERS: torch.frombuffer(counters, dtype=torch.uint8)}
    )


def _load(content: bytes, job: Job, guard: Guard) -> Snapshot | None:
    """None if it came from other files, or hardware that matters: a run of two halves cannot repeat."""
    tensors = safetensors.torch.load(content)
    counters, made_on, reads = json.loads(tensors.pop(_COUNTERS).numpy().tobytes())
    fits = job.example.promise == "any processor" or made_on == hardware(job.device)
    if not (fits and guard.adopt(reads)):
        return None
    return Snapshot({name: tensor.to(job.device) for name, tensor in tensors.items()}, counters)
