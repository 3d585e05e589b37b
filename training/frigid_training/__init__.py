"""PyTorch networks, data, losses and recipes that make checkpoints."""
