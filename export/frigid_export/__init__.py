"""Checkpoints to a bundle of ONNX graphs."""
