"""How soon the page of `tokplug show --serve` follows a keystroke, in Chromium.

    python recipes/benchmarks/live_page.py TEXT_FILE [-t SPEC]...

The page holds the file's first 10,000 characters. A delay runs from the key's event to the end of the first frame that
shows the new tokens. It needs playwright, and chromium on the PATH.
"""

import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer
from playwright.sync_api import sync_playwright

USUAL = ["trigram", "openai-community/gpt2", "FacebookAI/xlm-roberta-base"]
TYPED = "and the quick brown fox jumps over the lazy dog once again, "
WATCH_NEXT_KEY = """() => {
  window.delay = new Promise((resolve) => addEventListener("keydown", (key) => {
    const afterFrame = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - key.timeStamp)));
    const observer = new MutationObserver(() => { observer.disconnect(); afterFrame(); });
    observer.observe(document.querySelector(".tokplug-columns"), { childList: true, subtree: true });
  }, { once: true }));
}"""


def measure_delays(url: str) -> list[float]:
    """Type at the start of the text, which is the slow case: the tokens that change are in view."""
    delays = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        page.wait_for_selector("span")
        page.evaluate("document.querySelector('textarea').setSelectionRange(0, 0)")
        for letter in TYPED:
            page.evaluate(WATCH_NEXT_KEY)
            page.keyboard.press(letter)
            delays.append(page.evaluate("window.delay"))
    return delays


def main(
    text_file: Annotated[Path, typer.Argument(exists=True)],
    specs: Annotated[list[str], typer.Option("--tokenizer", "-t")] = USUAL,
    characters: int = 10_000,
) -> None:
    text = text_file.read_text("utf-8")[:characters]
    options = [f"--tokenizer={spec}" for spec in specs]
    command = [sys.executable, "-c", "from hf_tokplug.cli import main; main()", "show", "--serve", *options, "--", text]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            [url] = re.findall(r"http://\S+", server.stdout.readline())
            delays = measure_delays(url)
        finally:
            server.terminate()
    slow = statistics.quantiles(delays, n=10)[-1]
    print(f"{len(text):,} characters: median {statistics.median(delays):.0f} ms, 90th percentile {slow:.0f} ms")


if __name__ == "__main__":
    typer.run(main)
