"""How each language is built and run."""

import re
import sys
from collections.abc import Callable
from functools import partial

from attrs import frozen

from treerules.export.code.text import c_bytes


@frozen(kw_only=True)
class Toolchain:
    programs: tuple[str, ...]
    install: str
    declaration: str  # a pattern that finds the name which `to_code` was given
    fields: Callable[[str], list[str]] = lambda code: []  # of the row's struct
    unrun: str  # a pattern for what callers rely on and no driver runs, such as the names of the features
    files: Callable[[str, str, str], dict[str, str]]  # from that name, the code and its driver
    build: tuple[str, ...] = ()
    run: tuple[str, ...]
    encode: Callable[[str], bytes] = lambda text: text.encode(errors="surrogatepass")


def _fields(struct: str, field: str, code: str) -> list[str]:
    return re.findall(field, "".join(re.findall(struct, code, re.DOTALL | re.MULTILINE)), re.MULTILINE)


def _java_files(name: str, code: str, driver: str) -> dict[str, str]:
    """A project adds its own package line."""
    return {f"{name}.java": re.sub(r"(?m)^package [\w.]+;", "", code), "TreerulesDriver.java": driver}


def _go_files(name: str, code: str, driver: str) -> dict[str, str]:
    """The package may be `main`, which could not be imported."""
    package = re.sub(r"(?m)^package \w+", "package model", code, count=1)
    return {"go.mod": "module check\n\ngo 1.17\n", "model/model.go": package, "driver.go": driver}


TOOLCHAINS = {
    "python": Toolchain(
        programs=(),
        install="",
        declaration=r"(?m)^def predict\b(?P<name>)",
        unrun=r"(?ms)^FEATURES = \[.*?\]$",
        files=lambda name, code, driver: {"model.py": code, "driver.py": driver},
        run=(sys.executable, "-E", "driver.py"),
    ),
    "javascript": Toolchain(
        programs=("node",),
        install="Install Node.js 14 or later, as with: apt install nodejs",
        declaration=r"\bexport\b(?P<name>)",
        unrun=r"(?ms)\bFEATURES = Object.*?\);$",
        files=lambda name, code, driver: {"model.mjs": code, "driver.mjs": driver},
        run=("node", "driver.mjs"),
    ),
    "java": Toolchain(
        programs=("javac", "java"),
        install="Install a JDK, 11 or later, as with: apt install default-jdk-headless",
        declaration=r"(?m)^(?:public |final )*class (?P<name>\w+)",
        unrun=r"(?ms)\bFEATURES =\s*List.*?\);$",
        files=_java_files,
        build=(
            "javac",
            "-J-XX:TieredStopAtLevel=1",
            "-encoding",
            "UTF-8",
            "{name}.java",
            "TreerulesDriver.java",
        ),
        run=("java", "-cp", ".", "TreerulesDriver"),
    ),
    "c": Toolchain(
        programs=("gcc",),
        install="Install it, as with: apt install gcc libc6-dev",
        declaration=r"(?m)^} *(?P<name>\w+)_row;",
        fields=partial(
            _fields, r"typedef struct\s*{(.*?)^}\s*\w+_row;", r"^[\w \t]+[ *](\w+);(?! // No column)"
        ),
        unrun=r"(?ms)_ALL_MISSING[\s\\]*{.*?}$|_N_FEATURES \+ 1\] =\s*{.*?};$",
        files=lambda name, code, driver: {"model.c": code, "driver.c": driver},
        build=("gcc", "-std=c99", "-o", "driver", "model.c", "driver.c", "-lm"),
        run=("{folder}/driver",),
        encode=c_bytes,
    ),
    "go": Toolchain(
        programs=("go",),
        install="Install Go 1.17 or later, as with: apt install golang-go",
        declaration=r"(?m)^package (?P<name>\w+)",
        fields=partial(_fields, r"type Row struct {\n(.*?)^}", r"^\s*(\w+) +[*\w]"),
        unrun=r"(?ms)^\t\w+ +[*\w.]+ +`json:[^\n]*?`|^var Features = .*?}$",
        files=_go_files,
        build=("go", "build", "-o", "driver", "driver.go"),
        run=("{folder}/driver",),
    ),
}
