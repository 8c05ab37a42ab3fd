"""report.html in headless Chromium. ci/browser runs this, and keeps the screenshots."""

import os
import shutil
from pathlib import Path
from typing import Any

from hostile import TEXT, edit_findings, hostile_campaign
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from support import TESTDATA, CommandTest

SCREENSHOTS = Path(os.environ["VIEWSMITH_SCREENSHOTS"])
PAGE_CHECKS = (TESTDATA / "page_checks.js").read_text()

# These show as wrong values, lost aliasing, a wrong layout, an exception and a crash.
FAULTS = (
    "unfold-inverse-zeroes-gaps",
    "unsafe-split-copies",
    "flip-loses-layout",
    "growing-a-view-raises",
    "scalar-view-write-crashes",
)


class Browser(CommandTest):
    browser: Any

    @classmethod
    def setUpClass(cls) -> None:
        options = webdriver.ChromeOptions()
        for flag in ("--headless=new", "--disable-background-networking", "--disable-gpu"):
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # Chromium has none for root, and refuses to start
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(
            options=options, service=Service(shutil.which("chromedriver"))
        )
        cls.addClassCleanup(cls.browser.quit)

    def open(self, report: Path, scheme: str = "light", width: int = 1280) -> None:
        """A copy with nothing beside it, and no network."""
        alone = self.folder / "alone" / "report.html"
        alone.parent.mkdir(exist_ok=True)
        shutil.copy(report, alone)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        screen = {"width": width, "height": 1600, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.browser.get(alone.as_uri())

    def ask(self, expression: str) -> Any:
        return self.browser.execute_script(f"{PAGE_CHECKS}\nreturn {expression}")

    def assert_sound(self) -> None:
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual(self.ask("performance.getEntriesByType('resource').length"), 0)
        self.assertEqual(self.ask("all('script, img, iframe, link, object').length"), 0)
        self.assertEqual(self.ask("layoutFaults()"), [])
        self.assertEqual(self.ask("faintTexts()"), [])

    def faulty_campaign(self) -> Any:
        faults = [f"--fault={fault}" for fault in FAULTS]
        return self.fuzz("functional", *faults, "--runs=3000", "-j1", exits=1)

    def test_every_finding_is_whole_and_legible_in_each_scheme_and_width(self) -> None:
        findings = self.faulty_campaign()["findings"]
        self.assertGreaterEqual(len({finding["kind"] for finding in findings}), 3)
        for scheme, width in (("light", 1280), ("dark", 1280), ("light", 390)):
            with self.subTest(scheme=scheme, width=width):
                self.open(self.folder / "out/report.html", scheme, width)
                self.browser.save_screenshot(str(SCREENSHOTS / f"{scheme}-{width}.png"))
                self.assert_sound()
                self.assertEqual(
                    self.ask("luminance(backdrop(document.body)) < 0.1"), scheme == "dark"
                )
                self.assertEqual(self.ask("all('.timeline circle').length"), len(findings))
                self.assertGreater(self.ask("all('.coverage .heat4').length"), 0)
        for finding in findings:
            parts = [".code", ".tensor", ".command"]
            parts += [".grid .wrong"] if finding["kind"] in ("value", "input", "storage") else []
            for part in parts:
                element = self.browser.find_element(
                    "css selector", f"#finding-{finding['id']} {part}"
                )
                self.assertTrue(element.is_displayed(), (finding["id"], part))

    def test_a_known_finding_is_folded_until_its_link_is_followed(self) -> None:
        self.faulty_campaign()
        edit_findings(self, self.folder / "out", known=True)
        self.open(self.folder / "out/report.html")
        self.assertEqual(self.ask("all('.finding[open]').length"), 0)
        self.browser.find_element("css selector", ".list a").click()
        self.assertEqual(self.ask("all('.finding[open]').length"), 1)

    def test_hostile_text_is_shown_and_not_run(self) -> None:
        self.open(hostile_campaign(self) / "report.html")
        self.browser.save_screenshot(str(SCREENSHOTS / "hostile.png"))
        self.assert_sound()
        self.assertIn(TEXT, self.ask("document.querySelector('.message').innerText"))
        self.assertEqual(self.ask("all('a').filter(a => a.protocol == 'javascript:').length"), 0)
