"""The engine's sums on an accelerator: fused in Triton, or by plain tiles in PyTorch."""
