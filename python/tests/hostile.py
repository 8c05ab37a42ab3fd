"""A real campaign whose path, worker and programs carry text that tries to be code."""

import json
import shlex
from pathlib import Path

from support import BINARY, CommandTest

# It must reach the reader just so.
TEXT = (
    "</pre></title></style>]]>--><script>alert(1)</script><img src=x onerror=alert(2)>\"'&amp;"
    "```[link](javascript:alert(3)) | \\N $(touch pwned) `touch pwned`"
)
# These must not reach the reader as they are.
UNSEEN = "\x1b[2J\x07\u202e\uffff"

PRINTED = f"{TEXT}\x1b[2J\x07\n```"
_LITERAL = repr(PRINTED)

PROGRAM = f"""\
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1, 2], dtype=torch.float32)
    return (x,)


def forward(x):
    aten._print.default({_LITERAL})
    aten.zero_.default(x)
    return ()
"""

_WORKER = """\
echo '{"protocol": 1}' >&3
while read -r _ <&3; do cat answer.json >&3; done
"""


def hostile_campaign(test: CommandTest) -> Path:
    """Its folder. The one finding is an exception with TEXT in its message."""
    answer = {"status": "error", "message": f"{TEXT}{UNSEEN}\n```\n# heading"}
    (test.folder / "answer.json").write_text(json.dumps(answer) + "\n")
    (test.folder / "worker.sh").write_text(_WORKER)
    out = "-out " + (TEXT + UNSEEN).replace("/", "") + "\n\udcff"
    target = "exec:sh worker.sh " + shlex.quote(TEXT + UNSEEN)
    words = ("--runs=2", "--ops=2", "--jobs=1", f"--target={target}", f"--out={out}")
    printed = test.command(BINARY, "fuzz", *words, exits=1)
    test.assertFalse(set(printed.stdout + printed.stderr) & set("\x1b\x07"))

    # What a generated program or this worker never says, but a finding may.
    folder = test.folder / out
    link = "javascript:alert(4)"
    cause = dict.fromkeys(
        ["layer", "pass", "rewrite", "graph_before", "graph_after"], TEXT + UNSEEN
    )
    edit_findings(test, folder, program=PROGRAM, layer=TEXT, versions=TEXT, link=link, cause=cause)
    return folder


def edit_findings(test: CommandTest, campaign: Path, **edits: object) -> None:
    """Changes keys of each finding.json, and has the reports written again."""
    for record in campaign.glob("findings/*/finding.json"):
        record.write_text(json.dumps(json.loads(record.read_text()) | edits))
    test.command(BINARY, "report", campaign, exits=0)
