"""The last part of a reproducer, which compares and gives the exit code."""

from __future__ import annotations

import re
import textwrap

from viewsmith.reproducing.callers import OVERWRITTEN, SAVING_COPIES
from viewsmith.reproducing.probes import Probe
from viewsmith.reproducing.subject import Evidence

_IMPORT_SECONDS = 20

# Python exits 1 for any uncaught error, such as a package that is not installed.
OTHER_ERRORS_EXIT_2 = """\
def cannot_tell(*error):
    sys.__excepthook__(*error)
    sys.exit(2)  # any other failure, such as a missing package


sys.excepthook = cannot_tell"""

# A crash or a hang is watched from outside.
_WATCH = """\
def attempt():
{attempt}


if __name__ == "__main__":
    import multiprocessing

    child = multiprocessing.get_context("spawn").Process(target=attempt)
    child.start()
    child.join({seconds:g})
    ending = {{None: "hangs", {codes}}}.get(child.exitcode, f"exit code {{child.exitcode}}")
    child.kill()
    print("expected:", observe(forward))
    print("actual:  ", ending)
    raise SystemExit({code})"""

_OVERWRITTEN = f"""\
def observe_eager():
{textwrap.indent(SAVING_COPIES, "    ")}
        return observe(forward)


def observe_compiled():
    try:
        return observe(under_test())
    except RuntimeError as error:
        if "{OVERWRITTEN}" not in str(error):
            raise
    print("It raises, as eager does.")
    raise SystemExit(0)"""

_GUARDED_ATTEMPT = """\
    try:
        observe(under_test())
    except Exception:
        sys.__excepthook__(*sys.exc_info())
        os._exit(102)
    os._exit(100)  # a compiler that ends the process may do so with 0 or 1"""


def write_ending(
    probe: Probe, evidence: Evidence, timeout: float, guarded: bool, refusal: str | None
) -> str:
    """If `guarded`, it goes with OTHER_ERRORS_EXIT_2. `refusal` is Unsupported's name, if used."""
    ending = _write_plain_ending(probe, evidence, timeout, guarded, refusal)
    if not evidence["overwritten"]:
        return ending
    ending = ending.replace("observe(forward)", "observe_eager()")
    ending = ending.replace("observe(under_test())", "observe_compiled()")
    return f"{_OVERWRITTEN}\n\n\n{ending}"


def _write_plain_ending(
    probe: Probe, evidence: Evidence, timeout: float, guarded: bool, refusal: str | None
) -> str:
    if evidence["kind"] in ("crash", "hang"):
        return _watch(_IMPORT_SECONDS + timeout, guarded)
    if probe.expression:
        code = _compare(probe, evidence["inexact"], guarded)
    else:
        code = _catch(evidence, guarded, refusal)
    # A compiler may start processes that import the script.
    return f'if __name__ == "__main__":\n{textwrap.indent(code, "    ")}' if guarded else code


def _watch(seconds: float, guarded: bool) -> str:
    if guarded:
        attempt, codes = _GUARDED_ATTEMPT, '100: "returns", 102: "raises"'
        code = '{"returns": 0, "raises": 2}.get(ending, 1)'
    else:
        attempt, codes = "    observe(under_test())", '0: "returns"'
        code = '0 if ending == "returns" else 1'
    return _WATCH.format(attempt=attempt, seconds=seconds, codes=codes, code=code)


def _catch(evidence: Evidence, guarded: bool, refusal: str | None) -> str:
    catches_exit = guarded and not evidence["overwritten"]  # where the script itself may exit
    lines = [
        'print("expected:", observe(forward))',
        "try:",
        '    print("actual:  ", observe(under_test()))',
    ]
    if refusal:
        lines += [f"except {refusal} as error:", '    print("actual:  ", f"refuses: {error}")']
    lines.append(f"except {'(Exception, SystemExit)' if catches_exit else 'Exception'} as error:")
    if guarded and not re.search("ImportError|No module named", evidence["actual"]):
        # torch.compile wraps what a backend raises.
        lines.append('    if isinstance(error, ImportError) or "No module named" in str(error):')
        lines.append("        raise")
    lines.append('    print("actual:  ", f"{type(error).__name__}: {error}")')
    if guarded:
        lines += ["    sys.__excepthook__(*sys.exc_info())", "    raise SystemExit(1) from error"]
    else:
        lines.append("    raise")
    return "\n".join(lines)


def _compare(probe: Probe, inexact: bool, guarded: bool) -> str:
    show = (probe.as_lists or "{}").format
    lines = [
        "expected = observe(forward)",
        "actual = observe(under_test())",
        f'print("{probe.words}")',
        f'print("expected:", {show("expected")})',
        f'print("actual:  ", {show("actual")})',
    ]
    tolerance = "" if inexact else "rtol=0, atol=0, "
    check = f"torch.testing.assert_close(actual, expected, {tolerance}equal_nan=True)"
    if not probe.as_lists:
        lines.append("raise SystemExit(0 if actual == expected else 1)")
    elif guarded:
        lines += ["try:", f"    {check}", "except AssertionError as error:"]
        lines.append("    raise SystemExit(str(error)) from None")
    else:
        lines.append(check)
    return "\n".join(lines)
