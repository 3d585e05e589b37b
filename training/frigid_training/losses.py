"""Training objectives."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from frigid.denoiser.vocabulary import MASK
from frigid_training.networks.mist import Mist


def fingerprint_cross_entropy(network: Callable[..., Tensor], batch: dict[str, Tensor]) -> Tensor:
    """Nats per fingerprint. Its optimum is calibrated, which ranking by likelihood needs."""
    target = batch["target"]
    p = network(**_inputs(batch))
    return -(torch.where(target > 0, p, 1 - p) + 1e-7).log().sum(-1).mean()


def fingerprint_cosine(network: Mist, batch: dict[str, Tensor]) -> Tensor:
    """The published loss: cosine and soft Tanimoto, and cosine at each folded width."""
    target = batch["target"]
    *coarse, p = network.stages(**_inputs(batch))
    soft_tanimoto = (p * target).sum(-1) / (p + target - p * target).sum(-1)
    loss = 1 - torch.cosine_similarity(p, target) + 0.1 * (1 - soft_tanimoto)
    for stage in coarse:
        folded = target.reshape(len(target), -1, stage.shape[-1]).amax(dim=1)
        loss = loss + 0.4 * (1 - torch.cosine_similarity(stage, folded))
    return loss.mean()


def masked_tokens(network: Callable[..., Tensor], batch: dict[str, Tensor]) -> Tensor:
    """Weighted cross-entropy of the masked tokens. The mask itself cannot be predicted."""
    logits = network(**_inputs(batch)).float()
    logits = logits.index_fill(1, torch.tensor([MASK], device=logits.device), -torch.inf)
    losses = nn.functional.cross_entropy(logits, batch["target"], reduction="none")
    return (losses * batch["weight"]).sum()


def _inputs(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in batch.items() if name not in ("target", "weight")}
