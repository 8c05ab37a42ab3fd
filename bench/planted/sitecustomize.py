"""With this folder on PYTHONPATH, Inductor has the bugs that PLANTED_IN_INDUCTOR names."""

import os

if names := os.environ.get("PLANTED_IN_INDUCTOR"):
    import inductor_bugs

    for name in names.split(","):
        getattr(inductor_bugs, name.replace("-", "_"))()
