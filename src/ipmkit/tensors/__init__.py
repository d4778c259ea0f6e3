"""PyTorch: distances as losses, and sums on an accelerator. Only `door` loads without it."""
