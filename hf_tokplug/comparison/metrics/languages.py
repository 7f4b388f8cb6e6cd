"""The names of the languages that groups are called after."""

from collections.abc import Collection

from babel import Locale
from babel.core import get_global, parse_locale

_ENGLISH = Locale("en")


def find_language_names(groups: Collection[str]) -> dict[str, str]:
    """Find the English name of each group that is named by a language code.

    Unless most groups are, the matches are taken for chance and none is given. "src" beside "tgt" is not Sardinian.

    >>> find_language_names(["tha", "pt-BR", "zho_Hant", "other"])
    {'tha': 'Thai', 'pt-BR': 'Portuguese (Brazil)', 'zho_Hant': 'Chinese (Traditional)'}
    """
    names = {group: name for group in groups if (name := _look_up_name(group))}
    return names if 2 * len(names) > len(groups) else {}


def _look_up_name(code: str) -> str | None:
    try:
        language, territory, script, variant, *_ = parse_locale(code.replace("-", "_"))
    except ValueError:
        return None
    usual_code = get_global("language_aliases").get(language, language).partition("_")[0]
    name = _ENGLISH.languages.get(language) or _ENGLISH.languages.get(usual_code)
    details = [_ENGLISH.scripts.get(script, "")] if script else []
    details += [_ENGLISH.territories.get(territory, "")] if territory else []
    if name is None or variant is not None or not all(details):
        return None
    return f"{name} ({', '.join(details)})" if details else name
