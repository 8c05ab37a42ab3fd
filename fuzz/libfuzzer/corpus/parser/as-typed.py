"""Spellings that the printer never writes."""
import torch

aten = torch.ops.aten


def inputs():
	# tabs, nested lists and a tuple
	x = torch.tensor([[1.5, -2e0], [torch.inf, 0x10],], dtype=torch.float)
	return x


def forward(x):
	a, b = torch.ops.aten.unbind(x, dim=-1)
	aten.div_(
		a,
		2,
		rounding_mode='floor',
	)
	y = aten.view(b, (1, -1))
	return x, y
