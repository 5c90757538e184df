"""The worked examples at the top of the source files run, and print what they show."""

import doctest
import importlib

import pytest


@pytest.mark.parametrize("module", ["learn.id3", "learn.c45", "learn.cart", "model.program"])
def test_the_worked_example(module):
    failed, tried = doctest.testmod(importlib.import_module(f"treerules.{module}"))
    assert (failed, bool(tried)) == (0, True)
