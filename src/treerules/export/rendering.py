"""Renders the Jinja templates. Exporters escape all text first, so templates only lay it out."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import jinja2


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2

    package = Path(__file__).parents[1]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([package / "templates", package.parents[1] / "templates"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["capitalize_first"] = lambda text: text[:1].upper() + text[1:]
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def template_text(template: str) -> str:
    """A file among the templates, as it stands."""
    loader = _environment().loader
    assert loader is not None
    return loader.get_source(_environment(), template)[0]
