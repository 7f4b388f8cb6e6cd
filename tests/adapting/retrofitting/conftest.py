import pytest

from hf_tokplug.adapting.retrofitting import imitation, target_words


@pytest.fixture(autouse=True, scope="package")
def fewer_words():
    """The tiny teachers know a few dozen words, so that fewer draws cover them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(target_words, "TYPOS", 3000)
        patch.setattr(imitation, "HELD_WORDS", 64)
        yield
