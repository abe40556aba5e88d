"""The training loop: progress, a time budget, validation, checkpoints, and a result that has been checked."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import closing, nullcontext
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
from pixel_adapt.runtime.threads import map_in_threads

SECONDS_BETWEEN_CHECKPOINTS = 30
STEPS_BETWEEN_LOGS = 20  # reading a loss waits for the device
# A generator starts by making noise. One that still damages content after this share of the fit will not recover.
GRACE, BAD_VALIDATIONS = 0.25, 3

Settings = TypeVar("Settings", bound=LoopSettings)


def train(
    make_trainer: Callable[[FitTask, Settings, Accelerator], GanTrainer], task: FitTask, settings: Settings
) -> Adapter:
    accelerator = Accelerator(task.device, settings.precision, task.distributed)
    trainer = make_trainer(task, settings, accelerator)
    folder = WorkFolder(task.work_folder([type(trainer).__name__, asdict(settings), accelerator.size]))
    with folder.claimed() if accelerator.rank == 0 else nullcontext():
        return _Training(trainer, task, folder).run()


@dataclass
class _TrainState:
    step: int = 0
    seconds: float = 0
    validations: int = 0
    bad_validations: int = 0
    problem: str | None = None
    good: dict[str, Any] | None = None
    """The step, gap and adapter of the last good validation, or of the best."""


class _Training:
    def __init__(self, trainer: GanTrainer, task: FitTask, folder: WorkFolder) -> None:
        self.trainer, self.task, self.folder, self.accelerator = trainer, task, folder, trainer.accelerator
        self.is_main = self.accelerator.rank == 0
        self.validator = Validator(task, trainer.changes == "texture") if self.is_main else None
        self.state = _TrainState()

    def run(self) -> Adapter:
        self._resume()
        trainer, state = self.trainer, self.state
        if self.is_main:
            console.say(f"Training on {self.accelerator.device}. Samples and TensorBoard logs go to {self.folder.path}")

        def draw(step: int) -> Any:
            return trainer.draw(step, np.random.default_rng([self.task.seed, step, self.accelerator.rank]))

        progress, note = self._progress(), ""
        last_saved = started = time.monotonic()
        started -= state.seconds
        with (
            closing(map_in_threads(draw, range(state.step, trainer.steps), 8)) as batches,
            console.timed_progress("Training", progress, visible=self.is_main) as show,
            torch.enable_grad(),
        ):
            while progress < 1:
                losses = trainer.train_step(next(batches), progress)
                state.step, state.seconds = state.step + 1, time.monotonic() - started
                progress = self._progress()
                due = int(progress * trainer.loop_settings.reviews + 1e-9)
                if state.step % STEPS_BETWEEN_LOGS == 0 or due > state.validations:
                    note, is_time = self._log(losses), time.monotonic() - last_saved > SECONDS_BETWEEN_CHECKPOINTS
                    if due > state.validations:
                        self._validate(due, progress)
                    if progress < 1 and self.accelerator.from_main(is_time):
                        self._save()
                        last_saved = time.monotonic()
                show(progress, f"step {state.step}, {note}")
        return self._result()

    def _progress(self) -> float:
        """Under a time budget the schedule follows the clock, so that the learning rate still decays to its end."""
        by_steps = self.state.step / self.trainer.steps
        if self.task.minutes is None:
            return by_steps
        return self.accelerator.from_main(min(1, max(by_steps, self.state.seconds / (60 * self.task.minutes))))

    def _log(self, losses: Mapping[str, torch.Tensor]) -> str:
        values = {name: float(loss.detach()) for name, loss in losses.items()}
        if not all(self.accelerator.from_all(math.isfinite(sum(values.values())))):
            raise self._failure("diverged: its losses are no longer finite")
        if self.is_main:
            self.folder.log(self.state.step, values)
        return ", ".join(f"{name} {value:.2f}" for name, value in values.items())

    def _validate(self, number: int, progress: float) -> None:
        state = self.state
        try:
            adapter = self.trainer.adapter()
        except InputError:
            raise self._failure("diverged: its weights have grown without bound") from None
        if self.validator:
            device = str(self.accelerator.device)
            validation = self.validator(adapter.to(device) if isinstance(adapter, GeneratorAdapter) else adapter)
            self.folder.show(state.step, validation.picture)
            self.folder.log(state.step, {} if validation.gap is None else {"gap": validation.gap})
            state.problem = validation.problem
            new, kept = ValidationScore(progress, validation.gap), state.good
            if not validation.problem and (
                not kept or self.trainer.prefers(new, ValidationScore(kept["progress"], kept["gap"]))
            ):
                state.good = {"step": state.step, **new._asdict(), **_packed(adapter)}
        state.problem, state.validations = self.accelerator.from_main(state.problem), number
        state.bad_validations = state.bad_validations + 1 if state.problem and progress > GRACE else 0
        if state.problem and (state.bad_validations >= BAD_VALIDATIONS or progress >= 1):
            raise self._failure(f"went wrong: its generator {state.problem}")

    def _save(self) -> None:
        own = self.accelerator.from_all(self.trainer.own_state())
        if self.is_main:
            parts = {name: part.state_dict() for name, part in self.trainer.parts.items()}
            self.folder.write_checkpoint({"state": vars(self.state), "parts": parts, "own": own})

    def _resume(self) -> None:
        if saved := self.accelerator.from_main(self.folder.read_checkpoint() if self.is_main else None):
            self.state = _TrainState(**saved["state"])
            for name, part in self.trainer.parts.items():
                part.load_state_dict(saved["parts"][name])
            self.trainer.restore_own_state(saved["own"][self.accelerator.rank])
            console.say(f"Carrying on from step {self.state.step}")

    def _result(self) -> Adapter:
        adapter = self.accelerator.from_main(self._good_adapter())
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


def _packed(adapter: Adapter) -> dict[str, Any]:
    tensors = {name: torch.tensor(value) for name, value in adapter.tensors().items()}
    return {"kind": adapter.kind, "parameters": adapter.parameters(), "tensors": tensors}
