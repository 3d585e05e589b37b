"""The Lightning loop that trains either network: seeded, bounded and resumable."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import lightning
import msgspec
import numpy as np
import torch
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor, nn

from frigid.errors import InputError
from frigid.files import replacing
from frigid_training.muon import Muon
from frigid_training.parallel import placement
from frigid_training.precision import has_bfloat16, mixed_precision
from frigid_training.recipe import Optimiser

Batch = dict[str, Tensor]
Draw = Callable[[np.random.Generator], list[Batch]]  # the batches of one step
Loss = Callable[[Any, Batch], Tensor]

_SAVE_EVERY_SECONDS = 120
_LOG_EVERY = 10  # steps


@dataclass
class Progress:
    steps: int = 0
    examples: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0

    def __add__(self, other: "Progress") -> "Progress":
        return Progress(**{name: value + vars(other)[name] for name, value in vars(self).items()})


@dataclass(frozen=True)
class Task:
    network: nn.Module
    hidden_matrices: list[Tensor]  # what Muon may update
    draw: Draw
    loss: Loss
    settings: Optimiser


def rate_factor(settings: Optimiser, step: int, done: float) -> float:
    """Warm up, hold, then decay, so that a run can be lengthened until its decay begins."""
    left = min(1.0, max(0.0, 1 - done) / settings.decay_share)
    decay = left if settings.decay == "linear" else (1 - math.cos(math.pi * left)) / 2
    return min(1.0, (step + 1) / settings.warm_up_steps) * decay


class Fit(lightning.LightningModule):
    def __init__(self, task: Task, seed: int, path: Path) -> None:
        super().__init__()
        self.automatic_optimization = False  # There may be two optimisers.
        self.task, self.seed, self.path = task, seed, path
        self.network = task.network
        self.average = [parameter.detach().clone() for parameter in task.network.parameters()]
        self.progress = Progress()
        self.resumed = (
            torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None
        )
        if self.resumed:
            self.network.load_state_dict(self.resumed["network"])
            self.average = self.resumed["average"]
            self.progress = Progress(**self.resumed["progress"])

    @property
    def done(self) -> float:
        settings = self.task.settings
        by_time = self.progress.seconds / 60 / (settings.minutes or math.inf)
        return max(self.progress.steps / settings.steps, by_time)

    def train_dataloader(self) -> Iterator[list[Batch]]:
        """Each step has its own seed, so a resumed run sees what an unbroken one would."""
        for step in count(self.progress.steps):
            rng = np.random.default_rng([self.seed, step, self.global_rank])
            torch.manual_seed(rng.integers(2**63))
            yield self.task.draw(rng)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        settings = self.task.settings
        hidden = self.task.hidden_matrices if settings.muon_rate else []
        others = [p for p in self.network.parameters() if all(p is not h for h in hidden)]
        groups = [
            {"params": [p for p in others if p.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [p for p in others if p.ndim <= 1], "weight_decay": 0.0},
        ]
        made: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        ]
        if hidden:
            made.append(Muon(hidden, settings.weight_decay, has_bfloat16(self.device)))
        if self.resumed:
            for optimiser, state in zip(made, self.resumed["optimisers"], strict=True):
                optimiser.load_state_dict(state)
        return made

    def on_train_start(self) -> None:
        self.average = [tensor.to(self.device) for tensor in self.average]
        self.clocks = time.monotonic(), time.process_time()
        self.saved_at = self.progress.seconds

    def training_step(self, batches: list[Batch]) -> None:
        settings = self.task.settings
        torch.manual_seed(hash((self.seed, self.progress.steps, self.global_rank)))  # for dropout
        total = torch.zeros((), device=self.device)
        for batch in batches:
            with mixed_precision(self.device, settings.bfloat16):
                loss = self.task.loss(self.network, batch) / len(batches)
            with nullcontext() if batch is batches[-1] else self._unsynchronised():
                self.manual_backward(loss)
            total += loss.detach()
        nn.utils.clip_grad_norm_(self.network.parameters(), settings.clip)
        factor = rate_factor(settings, self.progress.steps, self.done)
        rates = (settings.rate, settings.muon_rate or 0.0)
        optimisers = self.optimizers()
        for optimiser, rate in zip(
            optimisers if isinstance(optimisers, list) else [optimisers], rates, strict=False
        ):
            for group in optimiser.param_groups:
                group["lr"] = rate * factor
            optimiser.step()
            optimiser.zero_grad()
        self._advance(sum(len(next(iter(batch.values()))) for batch in batches))
        if (self.trainer.fit_loop.total_batch_idx + 1) % _LOG_EVERY == 0:  # It waits for the GPU.
            self.log_dict({"loss": total, "done": self.done}, prog_bar=True)
            self.log("step", float(self.progress.steps))

    def _unsynchronised(self) -> AbstractContextManager[object]:
        strategy = self.trainer.strategy
        return (
            strategy.block_backward_sync() if isinstance(strategy, DDPStrategy) else nullcontext()
        )

    def _advance(self, examples: int) -> None:
        progress = self.progress
        progress.steps += 1
        decay = min(self.task.settings.ema, (1 + progress.steps) / (10 + progress.steps))
        parameters = [parameter.detach() for parameter in self.network.parameters()]
        torch._foreach_lerp_(self.average, parameters, 1 - decay)
        before, self.clocks = self.clocks, (time.monotonic(), time.process_time())
        # Summed over the processes, so that all of them agree on the rate and on when to stop.
        spent = [examples, *np.subtract(self.clocks, before).tolist()]
        if self.trainer.world_size > 1:
            own = torch.tensor(spent, device=self.device)
            spent = self.trainer.strategy.reduce(own, None, "sum").tolist()
        all_examples, seconds, core_seconds = spent
        progress.examples += round(all_examples)
        progress.seconds += seconds / self.trainer.world_size
        progress.core_seconds += core_seconds
        self.trainer.should_stop = self.done >= 1
        if self.trainer.should_stop or progress.seconds - self.saved_at > _SAVE_EVERY_SECONDS:
            self._save()

    def _save(self) -> None:
        self.saved_at = self.progress.seconds
        if not self.trainer.is_global_zero:
            return
        state = {
            "network": self.network.state_dict(),
            "average": self.average,
            "optimisers": [optimiser.state_dict() for optimiser in self.trainer.optimizers],
            "progress": vars(self.progress),
        }
        with replacing(self.path) as scratch:
            torch.save(state, scratch)


def work_folder(folder: Path, settings: object) -> Path:
    """The folder of a stage's saved state. A run under other settings is refused there."""
    record, encoded = folder / "settings.json", msgspec.json.encode(settings)
    if any(folder.rglob("state.pt")) and record.read_bytes() != encoded:
        raise InputError(
            f"{folder} holds a run with other data or settings: choose another folder with -o"
        )
    with replacing(record) as scratch:
        scratch.write_bytes(encoded)
    return folder


def show_progress() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)  # adverts
    logging.getLogger("frigid_training").setLevel(logging.INFO)


def fit(task: Task, seed: int, folder: Path) -> Progress:
    """Train on from what `folder` holds, and leave the averaged weights in the network."""
    module = Fit(task, seed, folder / "state.pt")
    if module.done < 1:
        task.network.train()
        lightning.Trainer(
            **placement(task.settings.devices, folder),
            max_epochs=1,
            callbacks=[TQDMProgressBar(refresh_rate=_LOG_EVERY)],
            logger=CSVLogger(folder, name="log"),
            log_every_n_steps=_LOG_EVERY,
            enable_checkpointing=False,
            enable_model_summary=False,
        ).fit(module)
    for parameter, average in zip(task.network.cpu().parameters(), module.average, strict=True):
        parameter.data.copy_(average)
    task.network.eval()
    return module.progress
