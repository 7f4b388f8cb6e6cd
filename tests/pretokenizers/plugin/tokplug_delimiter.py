"""A whole plug-in: `delimiter` splits at commas, and `delimiter:;` at semicolons."""

import re


class Delimiter:
    def __init__(self, character=","):
        self.character = character

    def spans(self, text):
        return [match.span() for match in re.finditer(f"[^{re.escape(self.character)}]+", text)]

    def settings(self):
        return {"character": self.character}
