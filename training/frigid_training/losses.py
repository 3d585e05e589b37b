"""Training objectives."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from frigid.networks.denoiser.vocabulary import MASK
from frigid_training.networks.mist import Mist

_FOR_THE_LOSS = ("target", "weight", "bins")
_FAINTEST_TARGET = 0.3  # A spectrum whose matched peaks sum to less weighs less.


def fingerprint_cross_entropy(network: Callable[..., Tensor], batch: dict[str, Tensor]) -> Tensor:
    """Cross-entropy in nats per fingerprint. Unlike a cosine, it gives calibrated bits."""
    p = network(**_inputs(batch))
    return -(torch.where(batch["target"], p, 1 - p) + 1e-7).log().sum(-1).mean()


def fingerprint_cosine(network: Mist, batch: dict[str, Tensor]) -> Tensor:
    """The published loss: cosine and soft Tanimoto, and cosine at each folded width."""
    target = batch["target"].float()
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
    is_mask = torch.arange(logits.shape[1], device=logits.device) == MASK
    logits = logits.masked_fill(is_mask, -torch.inf)
    losses = nn.functional.cross_entropy(logits, batch["target"], reduction="none")
    return (losses * batch["weight"]).sum()


def removed_atoms(network: Callable[..., Tensor], batch: dict[str, Tensor]) -> Tensor:
    """Cross-entropy for each atom of each labelled fragment."""
    losses = nn.functional.binary_cross_entropy_with_logits(
        network(**_inputs(batch)).float(), batch["target"].float(), reduction="none"
    )
    return (losses * batch["weight"]).sum() / batch["weight"].sum()


def spectrum_cosine(
    network: Callable[..., tuple[Tensor, Tensor]],
    batch: dict[str, Tensor],
    cross_entropy: float = 0.0,
) -> Tensor:
    """One less the cosine. The target has the norm of the measured peaks that ions can match.

    A cosine hardly sees weak peaks, so some `cross_entropy` of the peaks' shares can be added.
    """
    target = batch["target"]
    heights = bin_heights(*network(**_inputs(batch)), batch["bins"], target.shape[1])
    cosine = (nn.functional.normalize(heights) * target).sum(dim=1)
    measured = nn.functional.normalize(target, p=1, eps=_FAINTEST_TARGET)
    surprise = -(measured * (nn.functional.normalize(heights, p=1) + 1e-6).log()).sum(dim=1)
    return (1 - cosine + cross_entropy * surprise).mean()


def bin_heights(values: Tensor, attention: Tensor, bins: Tensor, size: int) -> Tensor:
    """[batch, size]: what `Ions.intensities` adds up to in each bin. Bin 0 is left empty."""
    values, attention, bins = (
        values.flatten(1).float(),
        attention.flatten(1).float(),
        bins.flatten(1),
    )
    zeros = values.new_zeros(len(bins), size)
    top = zeros.scatter_reduce(1, bins, attention.detach(), "amax", include_self=False)
    share = (attention - top.gather(1, bins)).exp() * (bins > 0)
    total = zeros.scatter_add(1, bins, share)
    return (zeros.scatter_add(1, bins, share * values) / (total + 1e-9)).sigmoid() * (total > 0)


def _inputs(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in batch.items() if name not in _FOR_THE_LOSS}
