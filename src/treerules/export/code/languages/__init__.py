"""The languages. Each is a record here, and a template in `templates/code/`."""

from pathlib import PurePath

from treerules.errors import Option, TreeRulesError, check_choice, listing
from treerules.export.code.language import Language
from treerules.export.code.languages.c import C
from treerules.export.code.languages.go import GO
from treerules.export.code.languages.java import JAVA
from treerules.export.code.languages.javascript import JAVASCRIPT
from treerules.export.code.languages.python import PYTHON

LANGUAGES = {language.name: language for language in (PYTHON, JAVASCRIPT, JAVA, C, GO)}
ENDINGS = {ending: language for language in LANGUAGES.values() for ending in language.endings}


def language_named(name: str) -> Language:
    check_choice("language", name, LANGUAGES)
    return LANGUAGES[name]


def language_of(path: PurePath) -> Language:
    if path.suffix.lower() not in ENDINGS:
        raise TreeRulesError(
            f"Cannot tell the language of {path.name!r}, which ends in none of {listing(ENDINGS)}. Give ",
            Option("language"),
            ".",
        )
    return ENDINGS[path.suffix.lower()]
