"""Trains resnet18 on random batches of four 224 by 224 images."""

import steps
import torch
from transformers import AutoModelForImageClassification

options = steps.parse(steps=8)
torch.manual_seed(0)
model = AutoModelForImageClassification.from_pretrained("microsoft/resnet-18").train()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
compiled = torch.compile(model, backend=options.backend)


def train() -> list[torch.Tensor]:
    optimizer.zero_grad()
    loss = compiled(torch.randn(4, 3, 224, 224), labels=torch.randint(1000, (4,))).loss
    loss.backward()
    optimizer.step()
    return [loss, *model.state_dict().values()]


steps.run(train, options.steps)
