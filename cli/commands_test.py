"""`run`, `functionalize`, `check`, `generate` and `list`, as a user calls them."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BINARY = os.environ["VIEWSMITH_BINARY"]

TEMPLATE = """\
import torch

aten = torch.ops.aten


def inputs():
    pool = torch.tensor([1, 2, 3, 4], dtype=torch.float32)
    x = aten.view.default(pool, [2, 2])
    return (x,)


def forward(x):
    {}
"""
WRITES_A_ROW = "top = aten.select.int(x, 0, 0)\n    aten.add_.Tensor(top, 10)\n    return (top,)"
RAISES = "aten.view.default(x, [3])"
UNDEFINED = "return aten.empty([2])"


def viewsmith(*arguments, **options):
    options.setdefault("stdout", subprocess.PIPE)
    command = [BINARY, *map(str, arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=120, **options)


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, body):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(body if isinstance(body, bytes) else TEMPLATE.format(body).encode())
        return path

    def expect(self, code, *arguments, **options):
        done = viewsmith(*arguments, **options)
        self.assertEqual(done.returncode, code, done.stderr)
        return done


class Run(CommandTest):
    def test_json_is_the_whole_observation(self):
        path = self.write("a.py", WRITES_A_ROW)
        shared = {"dtype": "float32", "offset": 0, "storage": 0}
        wanted = {
            "status": "ok",
            "inputs": [{**shared, "size": [2, 2], "stride": [2, 1], "values": [11, 12, 3, 4]}],
            "outputs": [{**shared, "size": [2], "stride": [1], "values": [11, 12]}],
            "storages": ["00003041000040410000404000008040"],
        }
        for target in ("reference", "cpu", "functional", "functional-copy"):
            done = self.expect(0, "run", "--json", "--target", target, path)
            self.assertEqual(records(done), [wanted], target)

    def test_json_values_are_exact(self):
        body = (
            "a = torch.tensor([0.1, torch.nan, -torch.inf]); b = torch.tensor(True); "
            "c = torch.tensor([9223372036854775807]); return a, b, c"
        )
        (record,) = records(self.expect(0, "run", "--json", self.write("a.py", body)))
        self.assertEqual(
            [tensor["values"] for tensor in record["outputs"]],
            [[0.10000000149011612, "nan", "-inf"], [True], [2**63 - 1]],
        )

    def test_every_file_gets_its_line_in_order(self):
        bodies = [RAISES, b"\xff", WRITES_A_ROW, UNDEFINED]
        paths = [self.write(f"{i}.py", body) for i, body in enumerate(bodies)]
        for target in ("reference", "functional"):
            done = self.expect(2, "run", "--json", "--target", target, self.folder / "no", *paths)
            statuses = [record["status"] for record in records(done)]
            self.assertEqual(statuses, ["invalid", "error", "invalid", "ok", "undefined"])

    def test_text_names_each_tensor(self):
        source = TEMPLATE.format(WRITES_A_ROW)
        self.assertEqual(
            self.expect(0, "run", "/dev/stdin", input=source).stdout,
            "/dev/stdin: ok\n"
            "  input 0 `x`: float32[2, 2] stride [2, 1] offset 0, storage 0\n"
            "    [[11.0, 12.0], [3.0, 4.0]]\n"
            "  output 0 `top`: float32[2] stride [1] offset 0, storage 0\n"
            "    [11.0, 12.0]\n",
        )

    def test_max_bytes_moves_the_limit(self):
        path = self.write("a.py", "return aten.ones([1000])")
        self.assertIn("--max-bytes", self.expect(2, "run", "--max-bytes", "1K", path).stderr)
        self.assertIn("...", self.expect(0, "run", "--max-bytes", "1M", path).stdout)

    def test_output_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "w") as full:
            done = self.expect(3, "run", self.write("a.py", WRITES_A_ROW), stdout=full)
        self.assertIn("cannot write", done.stderr)


class BadFiles(CommandTest):
    def test_each_gets_exit_2_with_its_place_and_cause(self):
        cases = [
            ("aten.t(x))", ":13:14: expected the end of the line, but found `)`"),
            ("aten.slise(x)", ":13:5: unknown operator `aten.slise`; did you mean `aten.slice`?"),
            ("aten.t(nothing)", ":13:12: unknown name `nothing`"),
            ("aten.select(x, 0)", ":13:5: wrong arguments for `aten.select`"),
            ("aten.ones([1000000, 1000000])", ":13:5: invalid: "),
            ("aten.ones([4611686018427387904, 4])", ":13:5: error: "),
            ("aten.ones([99999999999999999999])", ":13:16: the integer"),
            ("aten.ones(" + "[" * 100000, ":13:78: brackets are nested more than 64 deep"),
            (bytes(range(256)), ":1:1: found a NUL byte"),
            (b"", ":1:1: there is no `def inputs`"),
            (RAISES, ":13:5: error: "),
        ]
        files = [(self.write(f"{i}.py", body), cause) for i, (body, cause) in enumerate(cases)]
        files.append((self.folder / "missing.py", ": cannot read the file: No such file"))
        files.append((Path("/dev/zero"), ":1:1: found a NUL byte"))
        for path, cause in files:
            for command in ("run", "functionalize", "check"):
                with self.subTest(command=command, cause=cause):
                    self.assertIn(f"{path}{cause}", self.expect(2, command, path).stderr)

    def test_an_oversized_file_is_refused_unread(self):
        path = self.write("large.py", b"")
        os.truncate(path, 2**30)
        self.assertIn("larger than the limit", self.expect(2, "run", path).stderr)

    def test_odd_file_names_stay_text(self):
        path = self.write('a "b"\n\x1b.py', WRITES_A_ROW)
        self.assertEqual(records(self.expect(0, "check", "--json", path))[0]["file"], str(path))
        self.assertIn('a "b"\\x0a\\x1b.py: pass', self.expect(0, "check", path).stdout)


class Functionalize(CommandTest):
    def test_the_result_is_pure_and_runs_alike(self):
        path = self.write("a.py", WRITES_A_ROW)
        wanted = self.expect(0, "run", "--json", path).stdout
        for remove in ("mutations", "mutations_and_views"):
            pure = self.expect(0, "functionalize", "--remove", remove, path).stdout
            self.assertNotIn("aten.add_", pure)
            self.assertEqual("select_copy" in pure, remove == "mutations_and_views")
            again = self.expect(0, "run", "--json", "/dev/stdin", input=pure)
            self.assertEqual(again.stdout, wanted)


class Check(CommandTest):
    def test_a_folder_is_checked_in_order(self):
        self.write("b.py", WRITES_A_ROW)
        self.write("a/undefined.py", UNDEFINED)
        self.write("a/repro.py", b"not a program")
        self.write(".hidden/c.py", b"not a program")
        lines = records(self.expect(0, "check", "--json", self.folder))
        self.assertEqual(
            [(Path(line["file"]).name, line["verdict"], line["kinds"]) for line in lines],
            [("undefined.py", "undefined", []), ("b.py", "pass", [])],
        )
        self.assertIn("1 pass, 1 undefined", self.expect(0, "check", self.folder).stdout)
        self.write("c.py", b"not a program")
        self.expect(2, "check", self.folder)

    def test_checking_nothing_is_not_success(self):
        self.assertIn("no *.py file", self.expect(2, "check", self.folder).stderr)
        done = self.expect(2, "check", self.write("a.py", UNDEFINED))
        self.assertIn("no program could be compared", done.stderr)

    def test_a_mismatch_is_explained(self):
        path = self.write("a.py", "low = aten.select(x, 0, -1)\n    aten.neg_(low)")
        arguments = ["--fault", "select-inverse-mirrors", path]
        report = self.expect(1, "check", *arguments).stdout
        self.assertIn("a.py: mismatch (input)\n  input: `x[0,0]` (input 0) is element 0", report)
        self.assertIn("\n    line 14: aten.neg_.default(low)\n", report)
        (line,) = records(self.expect(1, "check", "--json", *arguments))
        self.assertEqual((line["verdict"], line["kinds"]), ("mismatch", ["input"]))
        self.assertIn("expected 1.0, got -3.0", line["mismatches"][0]["explanation"])

    def test_a_crash_or_a_hang_costs_only_its_own_file(self):
        crash = "r = aten.select(x, 0, 1); e = aten.select(r, 0, 1); aten.neg_(e)"
        hang = "d = aten.diagonal(x); a = aten.neg(d); aten.neg_(x); b = aten.neg(d); return a, b"
        paths = [self.write(f"{i}.py", body) for i, body in enumerate([crash, hang, WRITES_A_ROW])]
        faults = ["--fault", "scalar-view-write-crashes", "--fault", "stale-diagonal-hangs"]
        arguments = ["--json", "--target", "functional", "--timeout", "1s", *faults, *paths]
        lines = records(self.expect(1, "check", *arguments))
        self.assertEqual([line["kinds"] for line in lines], [["crash"], ["hang"], []])
        lines = records(self.expect(1, "run", *arguments))
        self.assertEqual([line["status"] for line in lines], ["failed", "failed", "ok"])

    def test_tolerance_is_reported(self):
        path = self.write("a.py", "return aten.div(x, 3)")
        self.assertIn("tolerances", self.expect(0, "check", path).stdout)


class Generate(CommandTest):
    def test_writes_programs_that_run_and_can_be_printed_again(self):
        out = self.folder / "new" / "programs"
        self.expect(0, "generate", "--seed", 7, "--count", 20, "--ops", 5, "--out", out)
        paths = sorted(out.iterdir())
        statuses = [record["status"] for record in records(self.expect(0, "run", "--json", *paths))]
        self.assertEqual(statuses, ["ok"] * 20)
        again = self.expect(0, "generate", "--seed", 7, "--first", 12, "--ops", 5)
        self.assertEqual(again.stdout, paths[12].read_text())

    def test_turns_any_bytes_into_a_program(self):
        sources = [
            self.expect(0, "generate", "--from-bytes", self.write("input", content)).stdout
            for content in (b"", bytes(range(256)))
        ]
        self.assertNotEqual(*sources)
        for source in sources:
            self.expect(0, "run", self.write("a.py", source.encode()))

    def test_bad_usage_names_the_cause(self):
        file = self.write("file", b"")
        for arguments, cause in [
            (["--ops", 0], "--ops"),
            (["--count", 2], "add --out"),
            (["--out", file / "below"], "cannot create the folder"),
            (["--from-bytes", self.folder / "missing"], "missing: No such file"),
            (["--from-bytes", self.folder], "Is a directory"),
            (["--from-bytes", file, "--out", self.folder], "neither --count nor --out"),
        ]:
            with self.subTest(arguments=arguments):
                self.assertIn(cause, self.expect(2, "generate", *arguments).stderr)


class Usage(CommandTest):
    def test_each_command_has_help_with_an_example(self):
        listing = self.expect(0, "--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        commands = [line.split()[0] for line in listing.splitlines() if line[2] != " "]
        self.assertLessEqual({"run", "functionalize", "check", "list"}, set(commands))
        for command in commands:
            examples = self.expect(0, command, "--help").stdout.split("Example")[1]
            self.assertIn(f"viewsmith {command}", examples)

    def test_bad_usage_names_the_cause(self):
        path = self.write("a.py", WRITES_A_ROW)
        for arguments, cause in [
            ([], "no command"),
            (["chekc"], "did you mean `check`?"),
            (["run"], "FILE is required"),
            (["run", "--jsno", path], "--jsno"),
            (["run", "--target", "nowhere", path], "nowhere"),
            (["check", "--fault", "none-such", path], "none-such"),
            (["check", "--timeout", "soon", path], "--timeout: expected a time"),
            (["check", "--max-bytes", "0", path], "--max-bytes: expected a size"),
            (["functionalize", "--remove", "all", path], "mutations|mutations_and_views"),
            (["list", "things"], "ops|opaque|targets|faults"),
        ]:
            with self.subTest(arguments=arguments):
                self.assertIn(cause, self.expect(2, *arguments).stderr)

    def test_list_prints_a_name_first_on_each_line(self):
        def listed(what):
            return dict(
                line.split(None, 1) for line in self.expect(0, "list", what).stdout.splitlines()
            )

        self.assertEqual(listed("ops")["t.default"], "t(Tensor(a) self) -> Tensor(a)")
        self.assertNotIn("tensor.default", listed("ops"))
        self.assertIn("functional", listed("targets"))
        self.assertGreaterEqual(len(listed("faults")), 25)


if __name__ == "__main__":
    unittest.main()
