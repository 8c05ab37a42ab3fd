"""Samples text from distilgpt2 with a static cache. A step is a prompt and 16 tokens."""

import steps
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"

options = steps.parse(steps=8)
torch.manual_seed(0)
prompt = AutoTokenizer.from_pretrained(NAME)("A view of a tensor shares", return_tensors="pt")
model = AutoModelForCausalLM.from_pretrained(NAME).eval()
model.forward = torch.compile(model.forward, backend=options.backend)


def generate() -> list[torch.Tensor]:
    lengths = {"min_new_tokens": 16, "max_new_tokens": 16}
    return [model.generate(**prompt, **lengths, do_sample=True, cache_implementation="static")]


steps.run(generate, options.steps)
