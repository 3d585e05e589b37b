"""The Muon optimiser. PyTorch's own always works in bfloat16, which many CPUs can only emulate."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.775, 2.0315)  # Five rounds take every singular value near 1.


def orthogonalise(matrices: Tensor) -> Tensor:
    """[count, rows, columns] with the same singular vectors, and singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = _QUINTIC
    x: Tensor = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Updates are scaled to the size of AdamW's, so that the two take similar rates."""

    def __init__(self, matrices: Sequence[Tensor], weight_decay: float, bfloat16: bool) -> None:
        self.dtype = torch.bfloat16 if bfloat16 else torch.float32
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": same} for same in by_shape.values()]
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        if closure:
            closure()
        for group in self.param_groups:
            matrices, rate = group["params"], group["lr"]
            updates = orthogonalise(self._look_ahead(matrices).to(self.dtype))
            size = rate * 0.2 * max(matrices[0].shape) ** 0.5
            torch._foreach_mul_(matrices, 1 - rate * group["weight_decay"])
            torch._foreach_sub_(matrices, updates.float().unbind(), alpha=size)

    def _look_ahead(self, matrices: Sequence[Tensor]) -> Tensor:
        """The gradients with Nesterov momentum. They are stacked, so a GPU runs few kernels."""
        gradients = torch.stack(
            [torch.zeros_like(m) if m.grad is None else m.grad for m in matrices]
        )
        momentum: Tensor = self.state[matrices[0]].setdefault(
            "momenta", torch.zeros_like(gradients)
        )
        return gradients.lerp(momentum.lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM)
