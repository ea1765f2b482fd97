"""Torch parts: encoders, attention, the LogicMP layer and the training loop."""
