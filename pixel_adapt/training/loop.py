"""The training loop: progress, a time budget, reviews, checkpoints, and a result that has been checked."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import numpy as np
import torch

from pixel_adapt import console
from pixel_adapt.adapter import Adapter
from pixel_adapt.errors import FitFailed, InputError
from pixel_adapt.generators.adapter import GeneratorAdapter
from pixel_adapt.loading import restore
from pixel_adapt.methods import FitTask
from pixel_adapt.parallel import map_in_threads
from pixel_adapt.training.game import Game, LoopSettings, Reviewed
from pixel_adapt.training.machine import Machine
from pixel_adapt.training.review import Reviewer
from pixel_adapt.training.work_folder import WorkFolder

SECONDS_BETWEEN_CHECKPOINTS = 30
STEPS_BETWEEN_LOGS = 20  # reading a loss waits for the device
# A generator starts by making noise. One that still damages content after this share of the fit will not recover.
GRACE, BAD_REVIEWS = 0.25, 3

Settings = TypeVar("Settings", bound=LoopSettings)


def train(make_game: Callable[[FitTask, Settings, Machine], Game], task: FitTask, settings: Settings) -> Adapter:
    machine = Machine(task.device, settings.precision, task.distributed)
    game = make_game(task, settings, machine)
    folder = WorkFolder(task.work_folder([type(game).__name__, asdict(settings), machine.size]))
    with folder.claimed() if machine.rank == 0 else nullcontext():
        return _Training(game, task, folder).run()


@dataclass
class _Standing:
    step: int = 0
    seconds: float = 0
    reviews: int = 0
    bad_reviews: int = 0
    problem: str | None = None
    good: dict[str, Any] | None = None
    """The step, gap and adapter of the last good review, or of the best."""


class _Training:
    def __init__(self, game: Game, task: FitTask, folder: WorkFolder) -> None:
        self.game, self.task, self.folder, self.machine = game, task, folder, game.machine
        self.is_main = self.machine.rank == 0
        self.reviewer = Reviewer(task, game.changes == "texture") if self.is_main else None
        self.standing = _Standing()

    def run(self) -> Adapter:
        self._resume()
        game, standing = self.game, self.standing
        if self.is_main:
            console.say(f"Training on {self.machine.device}. Samples and TensorBoard logs go to {self.folder.path}")

        def draw(step: int) -> Any:
            return game.draw(step, np.random.default_rng([self.task.seed, step, self.machine.rank]))

        progress, note = self._progress(), ""
        last_saved = started = time.monotonic()
        started -= standing.seconds
        with (
            closing(map_in_threads(draw, range(standing.step, game.steps), 8)) as batches,
            console.timed_progress("Training", progress, visible=self.is_main) as show,
            torch.enable_grad(),
        ):
            while progress < 1:
                losses = game.play(next(batches), progress)
                standing.step, standing.seconds = standing.step + 1, time.monotonic() - started
                progress = self._progress()
                due = int(progress * game.loop_settings.reviews + 1e-9)
                if standing.step % STEPS_BETWEEN_LOGS == 0 or due > standing.reviews:
                    note, is_time = self._log(losses), time.monotonic() - last_saved > SECONDS_BETWEEN_CHECKPOINTS
                    if due > standing.reviews:
                        self._review(due, progress)
                    if progress < 1 and self.machine.from_main(is_time):
                        self._save()
                        last_saved = time.monotonic()
                show(progress, f"step {standing.step}, {note}")
        return self._result()

    def _progress(self) -> float:
        """Under a time budget the schedule follows the clock, so that the learning rate still decays to its end."""
        by_steps = self.standing.step / self.game.steps
        if self.task.minutes is None:
            return by_steps
        return self.machine.from_main(min(1, max(by_steps, self.standing.seconds / (60 * self.task.minutes))))

    def _log(self, losses: Mapping[str, torch.Tensor]) -> str:
        values = {name: float(loss.detach()) for name, loss in losses.items()}
        if not all(self.machine.from_all(math.isfinite(sum(values.values())))):
            raise self._failure("diverged: its losses are no longer finite")
        if self.is_main:
            self.folder.log(self.standing.step, values)
        return ", ".join(f"{name} {value:.2f}" for name, value in values.items())

    def _review(self, number: int, progress: float) -> None:
        standing = self.standing
        try:
            adapter = self.game.adapter()
        except InputError:
            raise self._failure("diverged: its weights have grown without bound") from None
        if self.reviewer:
            device = str(self.machine.device)
            review = self.reviewer(adapter.to(device) if isinstance(adapter, GeneratorAdapter) else adapter)
            self.folder.show(standing.step, review.picture)
            self.folder.log(standing.step, {} if review.gap is None else {"gap": review.gap})
            standing.problem = review.problem
            new, kept = Reviewed(progress, review.gap), standing.good
            if not review.problem and (not kept or self.game.prefers(new, Reviewed(kept["progress"], kept["gap"]))):
                standing.good = {"step": standing.step, **new._asdict(), **_packed(adapter)}
        standing.problem, standing.reviews = self.machine.from_main(standing.problem), number
        standing.bad_reviews = standing.bad_reviews + 1 if standing.problem and progress > GRACE else 0
        if standing.problem and (standing.bad_reviews >= BAD_REVIEWS or progress >= 1):
            raise self._failure(f"went wrong: its generator {standing.problem}")

    def _save(self) -> None:
        own = self.machine.from_all(self.game.own_state())
        if self.is_main:
            parts = {name: part.state_dict() for name, part in self.game.parts.items()}
            self.folder.write_checkpoint({"standing": vars(self.standing), "parts": parts, "own": own})

    def _resume(self) -> None:
        if state := self.machine.from_main(self.folder.read_checkpoint() if self.is_main else None):
            self.standing = _Standing(**state["standing"])
            for name, part in self.game.parts.items():
                part.load_state_dict(state["parts"][name])
            self.game.restore_own_state(state["own"][self.machine.rank])
            console.say(f"Carrying on from step {self.standing.step}")

    def _result(self) -> Adapter:
        adapter = self.machine.from_main(self._good_adapter())
        if self.is_main:
            self.folder.checkpoint.unlink(missing_ok=True)
        return adapter

    def _good_adapter(self) -> Adapter | None:
        if not (self.reviewer and (good := self.standing.good)):
            return None
        adapter = restore(good["kind"], good["parameters"], {k: v.numpy() for k, v in good["tensors"].items()})
        adapter.fitting = {"steps": self.standing.step, "chosen_step": good["step"]}
        if good["gap"] is not None and self.reviewer.gap_before is not None:
            adapter.fitting |= {"gap_before": round(self.reviewer.gap_before, 3), "gap_after": round(good["gap"], 3)}
        return adapter

    def _failure(self, what: str) -> FitFailed:
        kept = "No review had been good."
        if adapter := self._good_adapter():
            adapter.save(self.folder.last_good)
            step = (adapter.fitting or {})["chosen_step"]
            kept = f"The last good adapter, from step {step}, is {self.folder.last_good}."
        return FitFailed(
            f"At step {self.standing.step}, the fit {what}. {kept} See the pictures in {self.folder.path / 'samples'}, "
            "and try more steps, a lower learning_rate or another seed.",
            adapter,
        )


def _packed(adapter: Adapter) -> dict[str, Any]:
    tensors = {name: torch.tensor(value) for name, value in adapter.tensors().items()}
    return {"kind": adapter.kind, "parameters": adapter.parameters(), "tensors": tensors}
