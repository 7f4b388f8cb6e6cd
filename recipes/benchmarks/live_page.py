"""How soon the page of `tokplug show --serve` follows a keystroke, in Chromium.

    python recipes/benchmarks/live_page.py TEXT_FILE [-t SPEC]...

The page holds the file's first 10,000 characters. A delay runs from the key's event to the end of the first frame that
shows the new tokens. It needs playwright, and chromium on the PATH.
"""

import shutil
import statistics
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer
from playwright.sync_api import sync_playwright

from hf_tokplug.showing.server import PageServer
from hf_tokplug.showing.view import open_views

USUAL = ["trigram", "openai-community/gpt2", "FacebookAI/xlm-roberta-base"]
TYPED = "and the quick brown fox jumps over the lazy dog once again, "
WATCH_NEXT_KEY = """() => {
  window.delay = new Promise((resolve) => addEventListener("keydown", (key) => {
    const afterFrame = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - key.timeStamp)));
    const observer = new MutationObserver(() => { observer.disconnect(); afterFrame(); });
    observer.observe(document.querySelector(".tokplug-columns"), { childList: true, subtree: true });
  }, { once: true }));
}"""


def main(
    text_file: Annotated[Path, typer.Argument(exists=True)],
    specs: Annotated[list[str], typer.Option("--tokenizer", "-t")] = USUAL,
    characters: int = 10_000,
) -> None:
    text = text_file.read_text("utf-8")[:characters]
    with PageServer(open_views(specs), text) as server, sync_playwright() as playwright:
        Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(server.url)
        page.wait_for_selector("span")
        # Typing at the start is the slow case: the tokens that change are in view.
        page.evaluate("document.querySelector('textarea').setSelectionRange(0, 0)")
        delays = []
        for letter in TYPED:
            page.evaluate(WATCH_NEXT_KEY)
            page.keyboard.press(letter)
            delays.append(page.evaluate("window.delay"))
        server.shutdown()
    slow = statistics.quantiles(delays, n=10)[-1]
    print(f"{len(text):,} characters: median {statistics.median(delays):.0f} ms, 90th percentile {slow:.0f} ms")


if __name__ == "__main__":
    typer.run(main)
