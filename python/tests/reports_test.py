"""What a campaign writes for people and for CI, read back by real readers of each language."""

import ast
import json
import os
import pty
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

from hostile import PRINTED, PROGRAM, TEXT, UNSEEN, edit_findings, hostile_campaign
from support import BINARY, TESTDATA, CommandTest

FAULT = ("--fault", "slice-inverse-drops-step")
FILES = {"html": "report.html", "junit": "junit.xml", "markdown": "summary.md"}
SVG = "{http://www.w3.org/2000/svg}"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.text, self.tags, self.attributes = "", [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


class Reports(CommandTest):
    def campaign(self, *words, exits, out="out"):
        return self.fuzz(
            "functional", "--runs=300", "--mechanisms=0", "-j1", *words, exits=exits, out=out
        )

    def junit(self, out="out"):
        """The suite's counts, and the tag of each case's result."""
        suite = ElementTree.parse(self.folder / out / "junit.xml").find("testsuite")
        counts = [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")]
        return counts, {case.get("name"): case[0].tag for case in suite.iter("testcase")}

    def test_a_clean_campaign_has_one_passing_case(self):
        self.campaign(exits=0)
        self.assertEqual(self.junit(), ([1, 0, 0, 0], {"campaign": "system-out"}))
        self.assertIn("0 new findings", Page((self.folder / "out/report.html").read_text()).text)

    def test_a_finding_fails_and_is_skipped_once_known(self):
        ids = [finding["id"] for finding in self.campaign(*FAULT, exits=1)["findings"]]
        results = dict.fromkeys(ids, "failure") | {"campaign": "system-out"}
        self.assertEqual(self.junit(), ([len(ids) + 1, len(ids), 0, 0], results))
        page = Page((self.folder / "out/report.html").read_text())
        for part in ("aten.slice.Tensor(", "slice_scatter", "viewsmith check --target"):
            self.assertIn(part, page.text)
        self.assertIn(("class", "wrong"), page.attributes)
        for name, link in page.attributes:
            if name == "href" and not link.startswith("#"):
                self.assertTrue((self.folder / "out" / link).is_file(), link)

        edit_findings(self, self.folder / "out", known=True)
        results |= dict.fromkeys(ids, "skipped")
        self.assertEqual(self.junit(), ([len(ids) + 1, 0, 0, len(ids)], results))

    def test_each_report_gives_the_cause(self):
        self.campaign(*FAULT, exits=1)
        cause = {"layer": "the backend", "pass": "fold_clones", "confirmed": True}
        cause |= {"rewrite": "it drops a copy", "graph_before": "a\nold", "graph_after": "a\nnew"}
        edit_findings(self, self.folder / "out", cause=cause)
        for form in ("text", *FILES):
            printed = self.command(BINARY, "report", "out", "-v", "--format", form, exits=0).stdout
            for part in ("the backend: fold_clones", "fold_clones (confirmed)", "it drops a copy"):
                self.assertIn(part, printed)
        page = (self.folder / "out/report.html").read_text()
        self.assertIn('"line" data-number="1">a\n</span><span class="line writes" data-n', page)

    def test_report_gives_what_the_campaign_wrote(self):
        self.campaign(*FAULT, exits=1)
        written = {form: (self.folder / "out" / name).read_text() for form, name in FILES.items()}
        for form, name in FILES.items():
            (self.folder / "out" / name).unlink()
            printed = self.command(BINARY, "report", "out", "--format", form, exits=0).stdout
            self.assertEqual(printed, written[form])
            self.assertFalse((self.folder / "out" / name).exists())
        self.command(BINARY, "report", "out/", exits=0)
        self.assertEqual((self.folder / "out/report.html").read_text(), written["html"])
        self.assertIn("no summary.json", self.command(BINARY, "report", ".", exits=2).stderr)

    def test_a_killed_campaign_is_an_error_and_no_pass(self):
        summary = self.campaign(exits=0) | {"state": "running"}
        (self.folder / "out/summary.json").write_text(json.dumps(summary))
        self.command(BINARY, "report", "out", exits=0)
        self.assertEqual(self.junit(), ([1, 0, 1, 0], {"campaign": "error"}))
        self.assertIn("was killed", (self.folder / "out/summary.md").read_text())


class HostileText(CommandTest):
    def assert_is_text(self, page, times):
        self.assertFalse({"script", "img"} & set(page.tags))
        for name, value in page.attributes:
            self.assertFalse(name.startswith("on"), name)
            self.assertTrue(name != "href" or value.startswith(("#", "findings/")), value)
        self.assertGreaterEqual(page.text.count(TEXT), times)
        self.assertFalse(set(page.text) & (set(UNSEEN) - set("[2J")))

    def test_in_html_xml_and_markdown(self):
        folder = hostile_campaign(self)
        self.assert_is_text(Page((folder / "report.html").read_text()), times=3)

        failure = ElementTree.parse(folder / "junit.xml").find("testsuite/testcase/failure")
        self.assertEqual(len(failure), 0)
        self.assertIn(TEXT, failure.text)
        self.assertIn(TEXT, failure.get("message"))

        extensions = ("--unsafe", "-e", "table", "-e", "autolink")
        page = Page(self.command("cmark-gfm", *extensions, folder / "summary.md", exits=0).stdout)
        self.assert_is_text(page, times=1)
        counts = {tag: page.tags.count(tag) for tag in ("a", "h1", "td", "pre")}
        self.assertEqual(counts, {"a": 0, "h1": 0, "td": 5, "pre": 3})

    def test_in_the_replay_command(self):
        folder = hostile_campaign(self)
        failure = ElementTree.parse(folder / "junit.xml").find("testsuite/testcase/failure")
        replay = failure.text.rpartition("\nreplay: ")[2]
        script = f'viewsmith() {{ "$VIEWSMITH_BINARY" "$@"; }}\n{replay}'
        self.environment["VIEWSMITH_BINARY"] = BINARY
        self.assertIn("mismatch (exception)", self.command("sh", "-c", script, exits=1).stdout)
        self.assertFalse((self.folder / "pwned").exists())

    def test_in_dot_and_svg(self):
        name = TEXT.replace("/", "") + UNSEEN
        (self.folder / name).write_text(PROGRAM)
        svg = self.command(BINARY, "graph", "--format=svg", name, exits=0).stdout
        labels = [label.text for label in ElementTree.fromstring(svg).iter(f"{SVG}text")]
        self.assertTrue(labels[0].startswith(TEXT.replace("/", "") + r"\x1b[2J"), labels[0])

    def test_in_generated_python(self):
        (self.folder / "p.py").write_text(PROGRAM)
        tree = ast.parse(self.command(BINARY, "functionalize", "p.py", exits=0).stdout)
        texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        self.assertIn(PRINTED, texts)
        self.assertEqual(len(tree.body), 4)
        # These two are written into repro.py.
        for flag in ("--target=torch-compile:os;print(1):f", "--device=cpu');print('"):
            target = [] if flag.startswith("--target") else ["--target=torch-eager"]
            self.command(BINARY, "check", *target, flag, "p.py", exits=2)


class Graph(CommandTest):
    def test_graphviz_reads_the_views_and_writes(self):
        self.command(BINARY, "graph", TESTDATA / "write_row.py", "-o", "row.dot", exits=0)
        graph = json.loads(self.command("dot", "-Tjson0", "row.dot", exits=0).stdout)
        labels = {each["_gvid"]: each["label"].split("\\n") for each in graph["objects"]}
        (edge,) = graph["edges"]
        self.assertEqual(edge["label"].strip(), "select at line 12")
        self.assertEqual(labels[edge["tail"]][0], "x (input 0)")
        self.assertEqual(
            labels[edge["head"]],
            ["row (output 0)", "float32[3]", "stride [1], offset 3", "written by add_ at line 13"],
        )

    def test_writes_through_a_link_and_leaves_it_one(self):
        (self.folder / "link").symlink_to("row.dot")
        self.command(BINARY, "graph", TESTDATA / "write_row.py", "-o", "link", exits=0)
        self.assertTrue((self.folder / "link").is_symlink())
        self.assertIn("digraph", (self.folder / "row.dot").read_text())

    def test_refuses_with_the_cause(self):
        shutil.copy(TESTDATA / "write_row.py", self.folder / "p.py")
        refusal = self.command(BINARY, "graph", "p.py", "-o", "./p.py", exits=2).stderr
        self.assertIn("never overwritten", refusal)
        self.environment["PATH"] = str(self.folder)
        refusal = self.command(BINARY, "graph", "p.py", "-o", "p.svg", exits=2).stderr
        self.assertIn("apt-get install graphviz", refusal)
        self.assertFalse((self.folder / "p.svg").exists())


class Colour(CommandTest):
    def is_coloured(self, on_terminal, **variables):
        reader, writer = pty.openpty() if on_terminal else os.pipe()
        words = [BINARY, "check", TESTDATA / "write_row.py"]
        subprocess.run(words, stdout=writer, env={"TERM": "xterm"} | variables, check=True)
        printed = os.read(reader, 4096)
        os.close(reader)
        os.close(writer)
        self.assertIn(b"pass", printed)
        return b"\x1b[" in printed

    def test_only_a_terminal_that_wants_it_gets_it(self):
        self.assertTrue(self.is_coloured(True))
        self.assertTrue(self.is_coloured(True, NO_COLOR=""))
        self.assertFalse(self.is_coloured(True, NO_COLOR="1"))
        self.assertFalse(self.is_coloured(True, TERM="dumb"))
        self.assertFalse(self.is_coloured(False))
        self.assertTrue(self.is_coloured(False, FORCE_COLOR="1"))
        self.assertFalse(self.is_coloured(False, FORCE_COLOR="1", NO_COLOR="1"))
