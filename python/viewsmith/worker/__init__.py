"""The PyTorch worker. The binary embeds it, so it may import only torch and the stdlib."""
