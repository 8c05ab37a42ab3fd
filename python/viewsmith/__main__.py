"""`python -m viewsmith` is the `viewsmith` command, for when that is not on PATH."""

import os
import sys

from viewsmith.binary import find_binary

if __name__ == "__main__":
    try:
        os.execv(find_binary(), ["viewsmith", *sys.argv[1:]])
    except OSError as error:
        print(f"viewsmith: {error}", file=sys.stderr)
        sys.exit(3)
