"""Stands for `--python` on a machine with a GPU. Each layer's answer is given in ANSWERS."""

import json
import os
import socket
import sys

if "--device=cpu" in sys.argv:
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])

answers = json.loads(os.environ["ANSWERS"])
channel = socket.socket(fileno=3).makefile("rw")
layers = {"torch-aot-eager": {"calls_twice": True}, "torch-eager": {}}
print(json.dumps({"protocol": 2, "layers": layers}), file=channel, flush=True)
for line in channel:
    answer = answers.get(json.loads(line).get("layer"), {"status": "ok", "calls": []})
    print(json.dumps(answer), file=channel, flush=True)
