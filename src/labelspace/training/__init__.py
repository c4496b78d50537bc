"""The trainer, with its batches, checkpoints and devices."""
