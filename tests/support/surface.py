"""The public surface as plain data.

To record a release, `python -m tests.support.surface` prints the part of it that the manual shows.
"""

import importlib
import inspect
import json
import re

import attrs

from tests.support.shared import ROOT
from treerules.cli.main import treerules as command

MODULES = ("treerules", "treerules.plot", "treerules.sklearn", "treerules.testing")


def parameters(function):
    """Each parameter's position, if it can be given by one, and its default."""
    found = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        is_plain = isinstance(each.default, str | int | float | tuple | None)
        found[each.name] = {
            "position": position if each.kind is each.POSITIONAL_OR_KEYWORD else None,
            "default": repr(each.default) if is_plain else None,
            "required": each.default is each.empty
            and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL),
        }
    return found


def members(kind):
    own = (base for base in kind.__mro__ if base.__module__.startswith("treerules"))
    return sorted({name for base in own for name in vars(base) if not name.startswith("_")})


def surface():
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            is_error = inspect.isclass(value) and issubclass(value, Exception)
            entry = {} if is_error else {"parameters": parameters(value)}
            if inspect.isclass(value) and (attrs.has(value) or module.__name__.endswith("sklearn")):
                entry["members"] = members(value)
            found[f"{module.__name__}.{name}"] = entry
    for name, each in command.commands.items():
        flags = (flag for option in each.params for flag in (*option.opts, *option.secondary_opts))
        found[f"command {name}"] = {"members": sorted(flags)}
    return found


def shown_in_manual(entries):
    pages = "".join(
        path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    )
    words = set(re.findall(r"[\w-]+", " ".join(re.findall(r"(?s)```.*?```|`[^`\n]+`", pages))))

    def kept(entry):
        found = {"members": [each for each in entry.get("members", ()) if each in words]}
        taken = entry.get("parameters", {})
        if "parameters" in entry and all(name in words for name in taken if taken[name]["required"]):
            found["parameters"] = {name: facts for name, facts in taken.items() if name in words}
        return found

    return {name: kept(entry) for name, entry in entries.items() if re.split("[. ]", name)[-1] in words}


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in shown_in_manual(surface()).items())
    print("{\n" + ",\n".join(lines) + "\n}")
