"""Text to a tree of frozen dataclasses with spans. Lark is seen nowhere else."""
