"""Holds compiled code against eager PyTorch, in this process. Needs torch.

The code need not be a program, so eager stands in for the reference. `trial` runs any function,
`graph_check` one whose tensors are all arguments, and `judgement` compares the runs of either.
"""
