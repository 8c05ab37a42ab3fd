"""Holds each graph that torch.compile gives a backend against eager, while the user's code runs.

A script may set PyTorch's variables before it imports it. So `command`, `interception` and
`report` do not import torch.
"""
