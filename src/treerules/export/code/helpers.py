"""Picks from a language's file of helpers just those that some code calls, as linters object to the others.

That file is real source. Above its ruler stands what the templates provide, and below it a blank line parts
one helper from the next.
"""

import re

from treerules.export.code.language import Language
from treerules.export.rendering import template_text

_RULER = re.compile(r"-{20,}\n")
# Without possessive repeats, matching a text of tables would keep a way back for each of its characters.
_TEXT = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`[^`]*`"""
_NAME = r"[^\W\d]\w*"


def _names_in(code: str, language: Language) -> set[str]:
    """Texts, comments and members match first, so that the group finds only names that the code uses."""
    comment, member = rf"{language.line_comment}[^\n]*|/\*.*?\*/", rf"(?:\.|->){_NAME}"
    return set(re.findall(rf"(?s){_TEXT}|{comment}|{member}|\b({_NAME})", code))


def helpers_of(language: Language, name: str) -> dict[str, str]:
    """The source of each, by the name that it defines. C's names take the prefix `name`."""
    source = _RULER.split(template_text(f"code/{language.name}/helpers{language.endings[0]}"))[1]
    blocks = re.split(r"\n{2,}", re.sub(r"\bmodel_", f"{name}_", source).strip("\n"))
    found = ((re.search(language.definition, block, re.MULTILINE), block) for block in blocks)
    return {defined[1]: block for defined, block in found if defined}


def needed_by(code: str, helpers: dict[str, str], language: Language) -> tuple[list[str], set[str]]:
    """The helpers that the code needs, in their order; and all names that it and they use."""
    used, taken = _names_in(code, language), set[str]()
    while fresh := (used & helpers.keys()) - taken:
        taken |= fresh
        used = used.union(*(_names_in(helpers[name], language) for name in fresh))
    return [source for name, source in helpers.items() if name in taken], used
