"""Uses each page in headless Chromium, and prints as JSON what it showed."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# A point may lie under another, where no pointer reaches it.
IS_ON_TOP = """dot => {
    dot.scrollIntoView({block: "center"});
    const box = dot.getBoundingClientRect();
    return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === dot;
}"""


def use(page: Page, path: Path) -> dict[str, Any]:
    problems: list[str] = []
    requests: list[str] = []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())

    seen: dict[str, Any] = {"clicks": [], "roc_curves": page.locator("#roc .series").count()}
    for dot in page.locator("#time circle, #front circle").all():
        if dot.evaluate(IS_ON_TOP):
            dot.click()
            shown = page.locator(".program:visible > pre").all_text_contents()
            plot, program = dot.evaluate("d => [d.closest('figure').id, +d.dataset.program]")
            seen["clicks"].append({"plot": plot, "id": program, "shown": shown})
    for button in page.locator("[data-sort]").all():
        button.click()
        gains = page.locator("#gallery h3 > :last-child").all_text_contents()
        names = page.locator("#gallery .name").all_text_contents()
        seen[button.inner_text()] = {"gains": [float(gain) for gain in gains], "names": names}

    if page.evaluate("[...document.images].some(image => image.naturalWidth === 0)"):
        problems.append("a picture is broken")
    page.set_viewport_size({"width": 360, "height": 740})
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        problems.append("it is wider than a phone")
    problems += [url for url in requests if url != path.as_uri() and not url.startswith("data:")]
    return seen | {"problems": problems}


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        args=FLAGS,
        # Chromium refuses to use its sandbox as root.
        chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
    )
    print(json.dumps([use(browser.new_page(), Path(path)) for path in sys.argv[1:]]))
    browser.close()
