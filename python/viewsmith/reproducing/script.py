"""Puts repro.py together, and the regression test, which has the same parts."""

from __future__ import annotations

import ast
import keyword
import textwrap
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from viewsmith.reproducing.callers import main_definitions, run_main
from viewsmith.reproducing.direct_call import call_directly
from viewsmith.reproducing.endings import OTHER_ERRORS_EXIT_2, write_ending
from viewsmith.reproducing.inlining import Inlined, inline
from viewsmith.reproducing.locating import import_compile, locate_compile
from viewsmith.reproducing.modules import Library, Symbol, folder_of, source_of
from viewsmith.reproducing.probes import Probe, choose_probe
from viewsmith.reproducing.quoting import comment, literal
from viewsmith.reproducing.regression import write_test
from viewsmith.reproducing.subject import Evidence, Subject
from viewsmith.worker.calling import adapter_source

_UNSUPPORTED = Symbol("viewsmith.plugin", "Unsupported")
_AT_FIRST_CALL = Symbol("viewsmith.worker.calling", "compiling_at_first_call")
_PRINTED_LINES = Symbol("viewsmith.worker.effects", "printed_lines")
_RETURNING_TENSORS = Symbol("viewsmith.worker.calling", "returning_tensors")
_WRITING_BACK = Symbol("viewsmith.worker.calling", "writing_back")

Spelling = Mapping[Symbol, str]


class Scripts(NamedTuple):
    reproducer: str
    test: str


def write_scripts(subject: Subject, program: str, evidence: Evidence, test_name: str) -> Scripts:
    try:
        library = Library(subject.home)
        script = _Script(subject, program, evidence, test_name, subject.foreign)
        return script.write(library, locate_compile(subject, library))
    except Exception as error:  # a plug-in can be any Python, and its finding must not be lost
        note = comment(f"The plug-in could not be copied here: {error}.")
        note += "\n# So this needs its file, and viewsmith.\n"
        script = _Script(subject, program, evidence, test_name, guarded=True)
        return script.write(Library(None), None, note + import_compile(subject))


class _Script:
    def __init__(
        self, subject: Subject, program: str, evidence: Evidence, test_name: str, guarded: bool
    ) -> None:
        self._test_name = test_name
        self._subject = subject
        self._program = program.strip("\n")
        self._evidence = evidence
        self._guarded = guarded
        self._probe = choose_probe(subject, evidence)
        self._wrappers = [_RETURNING_TENSORS] * subject.returns_arrays
        self._wrappers += [_WRITING_BACK] * subject.pure

    def write(self, library: Library, function: Symbol | None, importing: str = "") -> Scripts:
        """Without a `function` to copy, `importing` binds `compile_function`."""
        subject, evidence = self._subject, self._evidence
        wanted = [*self._wrappers, *[_PRINTED_LINES] * (evidence["kind"] == "effects")]
        direct = function and call_directly(library, function, *self._arguments())
        if direct and subject.may_break_graph:
            direct = direct.replace(", fullgraph=True", "", 1)
        if function and not direct:
            wanted.insert(0, function)
        needs_examples = evidence["calls"] > 0 and (not direct or "examples" in direct)
        wanted += [_AT_FIRST_CALL] * needs_examples
        adapter = adapter_source(evidence["arguments"], subject.pure, subject.as_module)
        imports = [self._backend_imports(), importing]
        # The copies must keep clear of the scripts' own names, which drafts show.
        unknown: Spelling = defaultdict(lambda: "None")
        drafts = [*self._ending(unknown, "None"), self._test(unknown, "None", "", "")]
        copied = inline(
            library,
            wanted,
            "\n".join([*self._prelude(), self._program, *imports, adapter, *drafts]),
        )

        names = copied.names
        made = direct or self._call(names[function] if function else "compile_function")
        if needs_examples:
            made = f"{names[_AT_FIRST_CALL]}(lambda examples: {made})"
        for wrapper in self._wrappers:
            made = f"{names[wrapper]}({made})"
        compiler = [*imports, _path_edits(copied), copied.text]
        future = "from __future__ import annotations\n\n" * copied.postpones_annotations
        head = comment(f"{subject.title} {self._probe.title}. Exits 1 while it does.") + "\n"
        parts = [*self._prelude(), self._program, *compiler, adapter, *self._ending(names, made)]
        test = self._test(names, made, _joined([self._program, adapter]), _joined(compiler))
        scripts = Scripts(
            head + future + _joined(parts), future + _joined([*self._prelude()[:1], test])
        )
        for script in scripts if function else ():
            compile(script, "repro.py", "exec", dont_inherit=True)
        return scripts

    def _prelude(self) -> list[str]:
        if not self._guarded:
            return []
        tree = ast.parse(source := source_of("viewsmith.worker.telemetry"))
        (function,) = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        lines = ["import os", "import sys", "", "# No telemetry."]
        lines += [str(ast.get_source_segment(source, node)) for node in function.body[1:]]
        return ["\n".join(lines), OTHER_ERRORS_EXIT_2]

    def _backend_imports(self) -> str:
        modules = self._subject.imports
        if not modules:
            return ""
        lines = [] if self._guarded else ["import sys", ""]
        for folder in [*dict.fromkeys(filter(None, map(folder_of, modules))), ""]:
            lines.append(f"sys.path.insert(0, {literal(folder)})")
        return "\n".join(lines + [f"import {module}" for module in modules])

    def _ending(self, names: Spelling, made: str) -> list[str]:
        """`made` gives the function that should act as `forward` does."""
        subject, evidence = self._subject, self._evidence
        refusal = names.get(_UNSUPPORTED)
        return [
            f"def under_test():\n    return {made}",
            *(_observe_main if evidence["calls"] else _observe)(self._probe, names),
            write_ending(self._probe, evidence, subject.timeout, self._guarded, refusal),
        ]

    def _test(self, names: Spelling, made: str, program: str, compiler: str) -> str:
        listener = names.get(_PRINTED_LINES, "")
        return write_test(
            self._subject, self._evidence, self._test_name, program, compiler, made, listener
        )

    def _arguments(self) -> tuple[list[str], Mapping[str, str]]:
        subject = self._subject
        given = "on_copies" if subject.pure else "forward"
        examples = "examples" if self._evidence["calls"] else "inputs()"
        return ["Model().eval()" if subject.as_module else given, examples], subject.keywords

    def _call(self, function: str) -> str:
        arguments, keywords = self._arguments()
        for key, value in keywords.items():
            is_plain = key.isascii() and key.isidentifier() and not keyword.iskeyword(key)
            arguments.append(f"{key}={value}" if is_plain else f"**{{{literal(key)}: {value}}}")
        return f"{function}({', '.join(arguments)})"


def _joined(parts: list[str]) -> str:
    return "\n\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"


def _path_edits(copied: Inlined) -> str:
    folders = dict.fromkeys(filter(None, map(folder_of, copied.packages)))
    lines = [f"sys.path.insert(0, {literal(folder)})" for folder in folders]
    note = "import sys\n\n# Where the compiler's files were found. They are not copied here.\n"
    return note + "\n".join(lines) if lines else ""


def _observe(probe: Probe, names: Spelling) -> list[str]:
    lines = ["args = inputs()"]
    if probe.holding:
        lines.append(probe.holding)
    if probe.expression == "lines":
        lines += [f"with {names[_PRINTED_LINES]}() as lines:", "    function(*args)"]
    else:
        lines.append(f"{'outputs = ' if 'outputs' in probe.expression else ''}function(*args)")
    return [_observer(probe, lines)]


def _observe_main(probe: Probe, names: Spelling) -> list[str]:
    lines = run_main(probe, "function") if probe.expression else ["main(function)"]
    if probe.expression == "lines":
        lines = [f"with {names[_PRINTED_LINES]}() as lines:", "    main(function)"]
    return [*main_definitions(probe), _observer(probe, lines)]


def _observer(probe: Probe, lines: list[str]) -> str:
    body = "\n".join([*lines, "return " + (probe.expression or '"returns"')])
    return f"def observe(function):\n{textwrap.indent(body, '    ')}"
