"""Inference and learning with weighted first-order rules."""
