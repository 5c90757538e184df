"""The plain predictor that defines a model's answer: one row, one tree and one step at a time.

It is slow, and only tests call it. `router`, `masks`, `walk` and every export must give what it gives.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treerules.model.formula import Atom, ColumnValue, Formula, LookUp, applied, fold
from treerules.model.impurity import leaf_values
from treerules.model.inputs import input_of
from treerules.model.nodes import Groups, Split, Test, missing_branch
from treerules.model.program import Program
from treerules.model.tree import Tree, outline


def answer(program: Program, row: Mapping[str, Any], output: str) -> Any:
    """`row` has a plain value for each of the program's columns, with None for missing."""
    inputs = {feature.name: _input(formula, row) for feature, formula in program.inputs.items()}
    leaves = [_leaf(tree, inputs) for tree in program.trees]
    reached = _sums(program, leaves, inputs) if program.terms else leaves[0]
    return program.evaluate(output, np.array([reached])).tolist()[0]


def _input(formula: Formula, row: Mapping[str, Any]) -> Any:
    if isinstance(formula, ColumnValue):
        return row[formula.name]

    def number(atom: Atom) -> Any:
        if isinstance(atom, LookUp):
            inputs = {each.name: _input(input_of(each), row) for each in atom.tree.features}
            return leaf_values(atom.tree)[_leaf(atom.tree, inputs)]
        value: Any = row[atom.name] if isinstance(atom, ColumnValue) else atom
        return np.float64(np.nan if value is None else value)

    value = float(fold(formula, number, applied))
    return None if np.isnan(value) else value


def _leaf(tree: Tree, inputs: Mapping[str, Any]) -> int:
    """The rule id, less one."""
    shape, position = outline(tree), 0
    while isinstance(node := shape.nodes[position], Split):
        position = shape.children[position][_branch(node.test, inputs[node.test.feature])]
    return shape.leaves.index(position)


def _branch(test: Test, value: Any) -> int:
    if value is None:
        return missing_branch(test)
    if isinstance(test, Groups):
        return next((branch for branch, group in enumerate(test.groups) if value in group), test.default)
    return 0 if test.is_unbounded or value <= test.at else 1


def _sums(program: Program, leaves: list[int], inputs: Mapping[str, Any]) -> list[float]:
    """Left to right, and rounded to the program's precision after each tree."""
    rounded = np.dtype(program.precision).type
    sums, offset = list(map(rounded, program.start)), program.offset
    if offset and offset.is_first:
        sums[0] = rounded(inputs[offset.feature])
    for term, leaf in zip(program.terms, leaves):
        for score, value in zip(term.scores, term.values[leaf]):
            sums[score] += rounded(value)
    if offset and not offset.is_first:
        sums[0] += inputs[offset.feature]
    return list(map(float, sums))
