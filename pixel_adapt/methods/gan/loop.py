"""The training loop: progress, a time budget, validation, checkpoints, and a result that has been checked."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import numpy as np
import torch

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.loading import restore
from pixel_adapt.adapters.networks.base import GeneratorAdapter
from pixel_adapt.errors import FitFailed, InputError
from pixel_adapt.methods.gan.accelerator import Accelerator
from pixel_adapt.methods.gan.trainer import GanTrainer, LoopSettings, ValidationScore
from pixel_adapt.methods.gan.validation import Validator
from pixel_adapt.methods.gan.work_folder import WorkFolder
from pixel_adapt.methods.task import FitTask
from pixel_adapt.runtime import console
from pixel_adapt.runtime.precision import has_diverged
from pixel_adapt.runtime.threads import map_in_threads

SECONDS_BETWEEN_CHECKPOINTS = 30
STEPS_BETWEEN_LOGS = 20  # reading a loss waits for the device
# A generator starts by making noise. One that still damages content after this share of the fit will not recover.
WARMUP_SHARE, PATIENCE = 0.25, 3

Settings = TypeVar("Settings", bound=LoopSettings)


def train(
    make_trainer: Callable[[FitTask, Settings, Accelerator], GanTrainer], task: FitTask, settings: Settings
) -> Adapter:
    accelerator = Accelerator(task.device, settings.precision, task.distributed)
    trainer = make_trainer(task, settings, accelerator)
    folder = WorkFolder(task.work_folder([type(trainer).__name__, asdict(settings), accelerator.size]))
    with ExitStack() as stack:
        accelerator.on_main_process(lambda: stack.enter_context(folder.claimed()))
        return _TrainLoop(trainer, task, folder).run()


@dataclass
class _TrainState:
    step: int = 0
    seconds: float = 0
    validations: int = 0
    bad_validations: int = 0
    problem: str | None = None
    good: dict[str, Any] | None = None
    """The step, gap and adapter of the last good validation, or of the best."""


class _TrainLoop:
    def __init__(self, trainer: GanTrainer, task: FitTask, folder: WorkFolder) -> None:
        self.trainer, self.task, self.folder, self.accelerator = trainer, task, folder, trainer.accelerator
        self.is_main = self.accelerator.rank == 0
        self.validator: Validator | None = None
        self.accelerator.on_main_process(self._build_validator)
        self.state = _TrainState()
        self.non_finite_steps = torch.zeros((), dtype=torch.long, device=self.accelerator.device)
        """In a row. They are counted on the device, since reading a loss waits for it."""

    def _build_validator(self) -> None:
        self.validator = Validator(self.task, self.trainer.adapts_texture)

    def run(self) -> Adapter:
        self._resume()
        trainer, state = self.trainer, self.state
        if self.is_main:
            console.say(f"Training on {self.accelerator.device}. Samples and TensorBoard logs go to {self.folder.path}")

        def sample_batch(step: int) -> Any:
            return trainer.sample_batch(step, np.random.default_rng([self.task.seed, step, self.accelerator.rank]))

        progress, note = self._progress(), ""
        last_saved = started = time.monotonic()
        started -= state.seconds
        with (
            closing(map_in_threads(sample_batch, range(state.step, trainer.steps), 8)) as batches,
            console.timed_progress("Training", progress, visible=self.is_main) as show,
            torch.enable_grad(),
        ):
            while progress < 1:
                losses = trainer.train_step(next(batches), progress)
                self.non_finite_steps.add_(1).mul_(~torch.stack(list(losses.values())).isfinite().all())
                state.step, state.seconds = state.step + 1, time.monotonic() - started
                progress = self._progress()
                due = int(progress * trainer.loop_settings.reviews + 1e-9)
                if state.step % STEPS_BETWEEN_LOGS == 0 or due > state.validations:
                    self._check_finite(progress)
                    note = self._log(losses)
                    if due > state.validations:
                        self._validate(due, progress)
                    if progress < 1 and self._is_checkpoint_due(last_saved):
                        self._save()
                        last_saved = time.monotonic()
                show(progress, f"step {state.step}, {note}")
        return self._result()

    def _progress(self) -> float:
        """Under a time budget the schedule follows the clock, so that the learning rate still decays to its end."""
        by_steps = self.state.step / self.trainer.steps
        if self.task.minutes is None:
            return by_steps
        by_clock = self.state.seconds / (60 * self.task.minutes)
        return self.accelerator.on_main_process(lambda: min(1, max(by_steps, by_clock)))

    def _is_checkpoint_due(self, last_saved: float) -> bool:
        return self.accelerator.on_main_process(lambda: time.monotonic() - last_saved > SECONDS_BETWEEN_CHECKPOINTS)

    def _check_finite(self, progress: float) -> None:
        steps = max(self.accelerator.all_gather(int(self.non_finite_steps)))
        if has_diverged(steps, bool(self.accelerator.scalers), progress >= 1):
            raise self._failure("diverged: its losses are no longer finite")

    def _log(self, losses: Mapping[str, torch.Tensor]) -> str:
        values = {name: float(loss.detach()) for name, loss in losses.items()}
        if self.is_main:
            self.folder.log_scalars(self.state.step, values)
        return ", ".join(f"{name} {value:.2f}" for name, value in values.items())

    def _validate(self, number: int, progress: float) -> None:
        state = self.state
        try:
            adapter = self.trainer.adapter()
        except InputError:
            raise self._failure("diverged: its weights have grown without bound") from None
        state.problem = self.accelerator.on_main_process(lambda: self._score(adapter, progress))
        state.validations = number
        state.bad_validations = state.bad_validations + 1 if state.problem and progress > WARMUP_SHARE else 0
        if state.problem and (state.bad_validations >= PATIENCE or progress >= 1):
            raise self._failure(f"went wrong: its generator {state.problem}")

    def _score(self, adapter: Adapter, progress: float) -> str | None:
        """Keeps the adapter if it is the best so far. Returns its problem, if it has one."""
        assert self.validator
        state, device = self.state, str(self.accelerator.device)
        validation = self.validator(adapter.to(device) if isinstance(adapter, GeneratorAdapter) else adapter)
        self.folder.log_image(state.step, validation.picture)
        self.folder.log_scalars(state.step, {} if validation.gap is None else {"gap": validation.gap})
        new, kept = ValidationScore(progress, validation.gap), state.good
        if not validation.problem and (
            not kept or self.trainer.is_better(new, ValidationScore(kept["progress"], kept["gap"]))
        ):
            state.good = {"step": state.step, **new._asdict(), **_adapter_state(adapter)}
        return validation.problem

    def _save(self) -> None:
        parts = {name: part.state_dict() for name, part in self.trainer.checkpointables.items()}
        saved = {
            "state": vars(self.state),
            "parts": parts,
            "own": self.accelerator.all_gather(self.trainer.rank_state()),
        }
        self.accelerator.on_main_process(lambda: self.folder.write_checkpoint(saved))

    def _resume(self) -> None:
        if saved := self.accelerator.on_main_process(self.folder.read_checkpoint):
            self.state = _TrainState(**saved["state"])
            for name, part in self.trainer.checkpointables.items():
                # A fit that began on another device may have had no loss scalers.
                if name in saved["parts"]:
                    part.load_state_dict(saved["parts"][name])
            self.trainer.load_rank_state(saved["own"][self.accelerator.rank])
            console.say(f"Carrying on from step {self.state.step}")

    def _result(self) -> Adapter:
        adapter = self.accelerator.on_main_process(self._good_adapter)
        if self.is_main:
            self.folder.checkpoint.unlink(missing_ok=True)
        return adapter

    def _good_adapter(self) -> Adapter | None:
        if not (self.validator and (good := self.state.good)):
            return None
        adapter = restore(good["kind"], good["parameters"], {k: v.numpy() for k, v in good["tensors"].items()})
        adapter.fitting = {"steps": self.state.step, "chosen_step": good["step"]}
        if good["gap"] is not None and self.validator.gap_before is not None:
            adapter.fitting |= {"gap_before": round(self.validator.gap_before, 3), "gap_after": round(good["gap"], 3)}
        return adapter

    def _failure(self, what: str) -> FitFailed:
        """The same error in every process, although only the first has the last good adapter."""
        return self.accelerator.on_main_process(lambda: self._describe_failure(what))

    def _describe_failure(self, what: str) -> FitFailed:
        kept = "No validation had passed."
        if adapter := self._good_adapter():
            adapter.save(self.folder.last_good)
            step = (adapter.fitting or {})["chosen_step"]
            kept = f"The last good adapter, from step {step}, is {self.folder.last_good}."
        return FitFailed(
            f"At step {self.state.step}, the fit {what}. {kept} See the pictures in {self.folder.path / 'samples'}, "
            "and try more steps, a lower learning_rate or another seed.",
            adapter,
        )


def _adapter_state(adapter: Adapter) -> dict[str, Any]:
    tensors = {name: torch.tensor(value) for name, value in adapter.tensors().items()}
    return {"kind": adapter.kind, "parameters": adapter.parameters(), "tensors": tensors}
