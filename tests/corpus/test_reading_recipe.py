"""The recipe that times the reader. No test reads a time."""

import pytest

from hf_tokplug import read_corpus
from hf_tokplug.corpus.reader import SAMPLE

pytest.importorskip("resource")
import reading_speed


@pytest.mark.parametrize("ending", reading_speed.WRITERS)
def test_every_file_holds_the_same_texts(ending, tmp_path):
    path = tmp_path / f"corpus{ending}"
    text_count = reading_speed.write(path, ending, SAMPLE, 5000)
    assert list(read_corpus(path).texts()) == reading_speed.make_texts(list(read_corpus(SAMPLE).texts()), 5000)
    assert (reading_speed.read(path, None)[0], reading_speed.read(path, 2)[0]) == (text_count, 2)
