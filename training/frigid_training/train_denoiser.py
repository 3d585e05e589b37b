"""Training the denoiser."""

from pathlib import Path

import torch
from torch import nn
from torch.fx.experimental import _config as shapes

from frigid.networks.denoiser.vocabulary import Vocabulary
from frigid_training.data.masking import MoleculeBatches
from frigid_training.fitting import Progress, Task, fit
from frigid_training.losses import masked_tokens
from frigid_training.networks.denoiser import Denoiser
from frigid_training.networks.layers import Residual
from frigid_training.recipe import DenoiserRecipe, Optimiser


def new_denoiser(recipe: DenoiserRecipe, vocabulary: Vocabulary) -> Denoiser:
    network = Denoiser(recipe.network, vocabulary.tokens)
    if recipe.optimiser.compile:
        _compile_layers(network)
    return network


def train_denoiser(
    network: Denoiser, batches: MoleculeBatches, settings: Optimiser, seed: int, folder: Path
) -> Progress:
    hidden = [
        module.weight
        for name, module in network.named_modules()
        if isinstance(module, nn.Linear) and "ledger" not in name
    ]
    return fit(Task(network, hidden, batches, masked_tokens, settings), seed, folder)


def _compile_layers(network: Denoiser) -> None:
    """Compile each layer. They share their code, so this is far quicker than the whole network."""
    torch._dynamo.config.optimize_ddp = False  # It cannot split graphs of dynamic shapes.
    shapes.use_duck_shape = False  # Sizes that are equal by chance would each force a recompile.
    for module in network.modules():
        if isinstance(module, Residual):
            module.compile(dynamic=True)
