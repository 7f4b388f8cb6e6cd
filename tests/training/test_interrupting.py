"""Ctrl-C reaches the caller while a native trainer is still at work."""

import _thread
import queue
import signal
import threading

import pytest

from hf_tokplug import ByteTokenizer, train_tokenizer
from hf_tokplug.training import merging, unigram
from hf_tokplug.training.word_counts import repeated

TEXTS = ["the ferry left", "the ferry leaves"]


class Interrupter:
    """Presses Ctrl-C from inside a trainer's call, and holds the trainer there until the caller has got it."""

    def __init__(self):
        self.has_arrived = threading.Event()
        self.outcomes = queue.Queue()

    def feed(self, lines):
        yield from lines
        _thread.interrupt_main()
        self.outcomes.put(self.has_arrived.wait(20))

    def check(self, train):
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores the signal
        try:
            with pytest.raises(KeyboardInterrupt):
                train()
        finally:
            signal.signal(signal.SIGINT, previous)
        self.has_arrived.set()
        assert self.outcomes.get(timeout=20)


@pytest.mark.parametrize(("algorithm", "module"), [("unigram", unigram), ("bpe", merging)])
def test_training(algorithm, module, monkeypatch):
    interrupter = Interrupter()
    monkeypatch.setattr(module, "repeated", lambda words: interrupter.feed(repeated(words)))
    interrupter.check(lambda: train_tokenizer(algorithm, TEXTS, 40))


def test_retraining():
    interrupter = Interrupter()
    interrupter.check(lambda: ByteTokenizer().train_new_from_iterator(interrupter.feed(TEXTS), 300))
