"""Reads a SQL CASE into a tree.

1. `parsing.py` finds the expression in the text, and knows where each of its parts stands.
2. `reading.py` turns it into the `Logic` of `logic.py`: WHENs with no NULL left in their predicates.
   It leaves constants to `constants.py`, and the casts and guards that `to_sql` writes to `spellings.py`.
3. `columns.py` gives each column a type, and turns each comparison into a condition on that feature.
4. `unfolding.py` splits the rows until each part takes one arm.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve, frozen

from treerules.data.tables import Columns
from treerules.errors import Option, TreeRulesError, warn
from treerules.export.sql.dialects import dialect_named
from treerules.importers.sql.columns import as_condition, compared_as_text, features_of
from treerules.importers.sql.logic import Arm, Comparison, Logic
from treerules.importers.sql.unfolding import unfolded
from treerules.model.completion import as_features
from treerules.model.ensemble import Model
from treerules.model.nodes import Leaf, assemble
from treerules.model.origin import Origin
from treerules.model.scalars import Label
from treerules.model.schema import Feature, Target
from treerules.model.tree import Tree, TreeModel
from treerules.regions.conditions import Condition
from treerules.words.branches import shortened

Like = Model | Iterable[Feature] | None

_MOST_NOTED = 200
"""Notes head every generated file, so they list the arms only up to this many leaves."""
_MOST_REPORTED = 10


def from_sql(text: str, dialect: str, *, like: Like = None, column: str | None = None) -> Tree:
    """The tree that answers as a CASE expression does. `text` may also be a SELECT or a CREATE VIEW of it.

    `like` is a model, or a list of features, that gives the columns their types; a model names the target
    too. `column` picks one of several computed columns of a SELECT. Arms that no row can reach earn a
    warning, and the origin's notes say which leaves each arm has.
    """
    imported = _imported(text, dialect, like, column)
    if dead := [f"{arm.place} ({arm.sql})" for arm, rule_ids in imported.rule_ids.items() if not rule_ids]:
        arms = "the arm at" if len(dead) == 1 else f"{len(dead):,} arms:"
        warn(
            f"No row can reach {arms} {'; '.join(shortened(dead, _MOST_REPORTED, str))}. Such an arm is "
            "never true, or earlier arms take all its rows. The tree leaves it out."
        )
    return imported.tree


def sql_arms(text: str, dialect: str, *, like: Like = None, column: str | None = None) -> Columns:
    """A table with a row for each THEN or ELSE that gives an answer. The arguments are those of `from_sql`.

    It has the `arm`'s number, its `line`, `column`, `sql` and `answer`, and the `rule_ids` of its leaves in
    the tree. An arm that no row can reach has none.
    """
    rule_ids = _imported(text, dialect, like, column).rule_ids
    return {
        "arm": list(range(1, len(rule_ids) + 1)),
        "line": [arm.place.line for arm in rule_ids],
        "column": [arm.place.column for arm in rule_ids],
        "sql": [arm.sql for arm in rule_ids],
        "answer": [arm.answer for arm in rule_ids],
        "rule_ids": list(rule_ids.values()),
    }


@frozen
class _Imported:
    tree: Tree
    rule_ids: Mapping[Arm, tuple[int, ...]]  # in the order of the text


def _imported(text: str, dialect: str, like: Like, column: str | None) -> _Imported:
    known = like.features if isinstance(like, TreeModel) else _stated_features(like)
    logic = _logic(text, dialect, known, column)
    features = features_of(logic.comparisons, known)
    types = dialect_named(dialect).types
    typed_as_text = {each.name for each in known if types.date == types.text}

    def condition(comparison: Comparison) -> Condition:
        feature = features[comparison.operand.name]
        return as_condition(
            compared_as_text(comparison, feature) if feature.name in typed_as_text else comparison, feature
        )

    nodes = unfolded(logic, condition)

    reached: dict[Arm, list[int]] = defaultdict(list)
    for rule_id, arm in enumerate((node for node in nodes if isinstance(node, Arm)), 1):
        reached[arm].append(rule_id)
    rule_ids = {arm: tuple(reached.get(arm, ())) for arm in logic.arms}

    target, answers = _target(logic, like.target if isinstance(like, TreeModel) else None)
    root = assemble([Leaf(answers[node]) if isinstance(node, Arm) else (node, None) for node in nodes])
    origin = Origin(learner="a CASE expression", library=f"{dialect} SQL", notes=_notes(rule_ids))
    return _Imported(Tree(root, features.values(), target, origin=origin), rule_ids)


def _stated_features(like: Iterable[Feature] | None) -> tuple[Feature, ...]:
    try:
        return as_features(() if like is None else like)
    except TreeRulesError as error:
        raise TreeRulesError(
            Option("like", bare=True), " must be a model, or a list of distinct Feature(name, kind) values."
        ) from error


def _logic(text: str, dialect: str, known: Sequence[Feature], column: str | None) -> Logic:
    try:
        import sqlglot  # noqa: F401
    except ImportError as error:
        raise TreeRulesError("Reading SQL needs sqlglot: pip install 'treerules[sqlglot]'.") from error
    from treerules.importers.sql.parsing import parse
    from treerules.importers.sql.reading import read_logic

    try:
        return read_logic(parse(text, dialect_named(dialect), column), known)
    except RecursionError:
        raise TreeRulesError("The SQL nests too deeply. Write ELSE CASE WHEN as one more WHEN.") from None


def _target(logic: Logic, like: Target | None) -> tuple[Target | str | None, dict[Arm, Label]]:
    """The target, or just its name if the answers are to settle it; and each arm's answer, in one type."""
    first, kinds = logic.arms[0], {type(arm.answer) for arm in logic.arms}
    is_text = isinstance(first.answer, str)
    for arm in (arm for arm in logic.arms if isinstance(arm.answer, str) != is_text):
        raise arm.place.refusal(
            f"the answer {arm.answer!r} is of another type than {first.answer!r}. Give all arms one type."
        )
    kind: type = next(kind for kind in (str, float, int, bool) if kind in kinds)
    answers: dict[Arm, Label] = {arm: kind(arm.answer) for arm in logic.arms}
    if like is None:
        return logic.name, answers
    target = Target(like.name, like.task, like.classes)
    if like.task == "regression" and not is_text:
        return target, {arm: float(answer) for arm, answer in answers.items()}
    classes = {label: label for label in like.classes}  # which finds True by the 1 that SQLite has for it
    if all(answer in classes for answer in answers.values()):
        return target, {arm: classes[answer] for arm, answer in answers.items()}
    if like.classes and type(like.classes[0]) is kind:
        return evolve(target, classes=sorted({*classes, *answers.values()})), answers
    return logic.name, answers


def _notes(rule_ids: Mapping[Arm, tuple[int, ...]]) -> str:
    if sum(map(len, rule_ids.values())) > _MOST_NOTED:
        return f"Read from {len(rule_ids):,} arms, whose rules sql_arms() lists."
    arms = (
        f"arm {number} (line {arm.place.line}) is "
        + (f"rule{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}" if ids else "unreachable")
        for number, (arm, ids) in enumerate(rule_ids.items(), 1)
    )
    return f"As read, {'; '.join(arms)}."
