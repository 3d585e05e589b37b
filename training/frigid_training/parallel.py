"""Training in several processes of one machine."""

import os
import socket
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.strategies import DDPStrategy


class LocalDDP(DDPStrategy):
    """The processes meet in a file, and talk over loopback.

    By default PyTorch would listen, without authentication, on every interface.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder.resolve()

    def setup_distributed(self) -> None:
        self.set_world_ranks()
        for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(variable, socket.if_nameindex()[0][1])  # The first is loopback.
        if not torch.distributed.is_initialized():
            # Lightning draws a port for each launch, which tells this file from a killed run's.
            meeting = self.folder / f".meeting-{os.environ['MASTER_PORT']}"
            torch.distributed.init_process_group(
                self._get_process_group_backend(),
                meeting.as_uri(),
                world_size=self.world_size,
                rank=self.global_rank,
            )
        super().setup_distributed()


def placement(most_devices: int, folder: Path) -> dict[str, Any]:
    """The trainer's arguments for up to that many GPUs or, without any, CPU processes."""
    gpus = torch.cuda.device_count()
    devices = min(most_devices, gpus or os.cpu_count() or 1)
    strategy = LocalDDP(folder) if devices > 1 else "auto"
    return {"accelerator": "cuda" if gpus else "cpu", "devices": devices, "strategy": strategy}
