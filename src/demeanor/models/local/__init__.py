"""Checkpoints on this machine, on torch and transformers."""
