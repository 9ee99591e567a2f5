"""The program inside a browser's sandbox. It reads one JSON order a line from the host, and answers each with one."""

import base64
import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, BrowserContext, Error, Page, sync_playwright

from biont.sdk.client import connect
from biont.sdk.loopback import use_proxy

MAX_TEXT, MAX_PROFILE = 12_000, 20 << 20
CONTROL_MS, LOAD_MS, SETTLE_MS = 5000, 30_000, 3000
NOWHERE = "http://127.0.0.1:1"
NO_AUTOFILL = "--autofill-server-url=none"  # or each form is reported to Google, through the page's own proxy
OUTLINE = Path(__file__).with_name("outline.js")


def main() -> None:
    use_proxy()
    profile = Path(os.environ["BIONT_ROOT"], "profile/state.json")
    with sync_playwright() as playwright, connect("driver.sock").makefile("rwb") as host:
        # Only the pages are told of the real proxy, so what Chromium asks for on its own account goes nowhere.
        browser = playwright.chromium.launch(executable_path=sys.argv[1], proxy={"server": NOWHERE}, args=[NO_AUTOFILL])
        context = _context(browser, profile)
        for line in host:
            page = context.pages[-1] if context.pages else context.new_page()
            answer = _answer(page, json.loads(line))
            with contextlib.suppress(Error):
                _keep(context, profile)
            if not browser.is_connected():
                return
            host.write(json.dumps(answer).encode() + b"\n")
            host.flush()


def _context(browser: Browser, profile: Path) -> BrowserContext:
    try:
        context = browser.new_context(
            proxy={"server": os.environ["http_proxy"], "bypass": "<-loopback>"},
            storage_state=profile if profile.exists() else None,
            accept_downloads=False,
        )
    except (Error, ValueError):
        profile.unlink()  # a damaged one must not keep the browser from starting
        return _context(browser, profile)
    context.set_default_navigation_timeout(LOAD_MS)
    return context


def _keep(context: BrowserContext, profile: Path) -> None:
    state = json.dumps(context.storage_state())
    if len(state) <= MAX_PROFILE:
        draft = profile.with_suffix(".draft")
        draft.write_text(state)
        draft.replace(profile)


def _answer(page: Page, order: dict[str, Any]) -> dict[str, str]:
    if order["action"] == "screenshot":
        return {"url": page.url[:2000], "image": base64.b64encode(page.screenshot()).decode()}
    try:
        said = _act(page, order)
    except Error as error:
        said = f"That did not work: {error.message[:400]}"
    with contextlib.suppress(Error):
        page.wait_for_timeout(300)  # for a navigation or a new tab to begin
    *older, page = page.context.pages or [page.context.new_page()]
    for each in older[:-2]:
        each.close()
    try:
        with contextlib.suppress(Error):
            page.wait_for_load_state("networkidle", timeout=SETTLE_MS)
        outline = page.evaluate(OUTLINE.read_text())
    except Error as error:
        if "crashed" in error.message:
            raise
        outline = "(The page is still changing. Scroll by 0 to read it again.)"
    text = f"{said}\n\n{outline}".strip()
    return {"url": page.url[:2000], "text": text[:MAX_TEXT] + "\n[Cut. Scroll for more.]" * (len(text) > MAX_TEXT)}


def _act(page: Page, order: dict[str, Any]) -> str:
    action, value = order["action"], order["value"]
    if action == "open":
        response = page.goto(value, wait_until="domcontentloaded")
        return f"HTTP {response.status}" if response and response.status >= 400 else ""
    if action == "evaluate":
        return f"Result: {json.dumps(page.evaluate(value), ensure_ascii=False, default=str)}"
    if action == "scroll":
        page.evaluate("n => scrollBy({top: n * innerHeight, behavior: 'instant'})", value)
        return ""
    control = page.evaluate_handle("n => window.biontControls?.[n - 1]", order["control"]).as_element()
    if not control:
        return f"This page has no control {order['control']}."
    if action == "click":
        control.click(timeout=CONTROL_MS)
    elif action == "select":
        control.select_option(value, timeout=CONTROL_MS)
    else:
        control.fill(value, timeout=CONTROL_MS)
        if action == "submit":
            control.press("Enter", timeout=CONTROL_MS)
    return ""


if __name__ == "__main__":
    main()
