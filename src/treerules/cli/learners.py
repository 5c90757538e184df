"""Each option of each learner, as a flag."""

import contextlib
import datetime as dt
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import click

from treerules.cli.messages import flag_for
from treerules.cli.options import as_labels, as_pair, as_scalar, items_in, together
from treerules.errors import TreeRulesError
from treerules.learn.learners import ALGORITHMS
from treerules.learn.plan import Learner
from treerules.model.criteria import CRITERIA

OPTIONS = {name for learner in ALGORITHMS.values() for name in attrs.fields_dict(learner)}

# Values are left as text for the learners to check.
student_flags = together(
    click.option("--max-leaf-nodes", metavar="N", help="The most rules."),
    click.option(
        "--monotone",
        metavar="COLUMN=increasing|decreasing",
        multiple=True,
        help="How the value, or the probability of --label, moves with it. Repeatable.",
    ),
    click.option(
        "--thresholds",
        metavar="COLUMN=STEP|A,B,C",
        multiple=True,
        help="Cut it only at multiples of a step, or at these values. Repeatable.",
    ),
    click.option("--seed", metavar="N", help="For forests and distilled trees.  [default: 0]"),
)
card_flags = together(
    click.option("--n-rules", metavar="N", help="For scorecard.  [default: 8]"),
    click.option("--max-conditions", metavar="N", help="For scorecard: the most in a rule.  [default: 3]"),
    click.option(
        "--one-sided", is_flag=True, default=None, help="For scorecard: every rule speaks for --label."
    ),
)
learner_flags = together(
    click.option(
        "--algorithm", type=click.Choice(list(ALGORITHMS), case_sensitive=False), help="[default: cart]"
    ),
    click.option("--criterion", metavar="NAME", help=", ".join(CRITERIA) + "."),
    click.option("--max-depth", metavar="N", help="The most tests on any path."),
    click.option("--min-samples-split", metavar="N|SHARE", help="The fewest rows that a node may split."),
    click.option("--min-samples-leaf", metavar="N|SHARE", help="The fewest rows in a leaf."),
    click.option("--min-weight-fraction-leaf", metavar="SHARE", help="The least share of weight in a leaf."),
    click.option("--min-impurity-decrease", metavar="X", help="The least that a split must gain."),
    click.option("--class-weight", metavar="CLASS=X|balanced", multiple=True, help="Repeat for each class."),
    click.option("--ccp-alpha", metavar="X|cv", help="How hard to prune; cv picks it by cross-validation."),
    click.option("--max-bins", metavar="N|auto|none", help="Bin numeric columns; none is exact."),
    click.option(
        "--level-penalty",
        metavar="[X]",
        is_flag=False,
        flag_value="true",
        help="Keep columns with many levels from winning by chance; false turns it off.  [default: true]",
    ),
    student_flags,
    click.option("--confidence", metavar="X", help="For c45: lower prunes more."),
    click.option("--prune/--no-prune", default=None, help="For c45."),
    card_flags,
    click.option("--n-trees", metavar="N", help="For forest.  [default: 100]"),
    click.option(
        "--max-features", metavar="N|SHARE|sqrt|log2|none", help="For forest: those that a node may test."
    ),
)


def learner_from(
    algorithm: str | None, flags: dict[str, Any], has_text_classes: Callable[[], bool]
) -> Learner | None:
    """None, for the library's default, unless a flag was given."""
    values = learner_options(flags, has_text_classes, takes_label=algorithm == "scorecard")
    if algorithm is None and not values:
        return None
    learner = ALGORITHMS[algorithm or "cart"]
    for name in sorted(values.keys() - attrs.fields_dict(learner).keys()):
        owners = [each for each, other in ALGORITHMS.items() if name in attrs.fields_dict(other)]
        raise TreeRulesError(
            f"{flag_for(name)} is for --algorithm {' or '.join(owners)}, not {algorithm or 'cart'}. "
            "Leave it out, or change the algorithm."
        )
    return learner(**values)


def learner_options(
    flags: dict[str, Any], has_text_classes: Callable[[], bool], *, takes_label: bool = False
) -> dict[str, Any]:
    """`--label` counts with `--monotone`, or if the learner `takes_label`. Else it only picks figures."""

    def as_classes(texts: Sequence[str]) -> list[Any]:
        return as_labels(texts, are_text=has_text_classes())

    readers: dict[str, Callable[[Any], Any]] = {
        "class_weight": lambda texts: _class_weight(texts, as_classes),
        "label": lambda text: as_classes([text])[0],
        "monotone": lambda texts: dict(as_pair(text, "--monotone", "Income=decreasing") for text in texts),
        "thresholds": lambda texts: dict(map(_thresholds, texts)),
    }
    names = [
        name for name in flags if name in OPTIONS and (name != "label" or takes_label or "monotone" in flags)
    ]
    return {name: readers.get(name, _value)(flags[name]) for name in names}


def _value(flag: Any) -> Any:
    if not isinstance(flag, str):
        return flag
    return None if flag.lower() == "none" else as_scalar(flag)


def _class_weight(texts: Sequence[str], as_classes: Callable[[Sequence[str]], list[Any]]) -> Any:
    if list(texts) == ["balanced"]:
        return "balanced"
    for text in texts:
        as_pair(text, "--class-weight", "yes=2 or balanced")
    labels, _, weights = zip(*(text.rpartition("=") for text in texts))  # a label such as <=50K has its own =
    return dict(zip(as_classes(labels), map(as_scalar, weights)))


def _thresholds(text: str) -> tuple[str, Any]:
    """One number is a step, unless a comma follows it."""
    name, listed = as_pair(text, "--thresholds", "Income=10 or Age=25,40,65")
    cuts = [_cut(item) for item in items_in(listed) if item]
    return name, cuts[0] if "," not in listed and cuts and not isinstance(cuts[0], dt.date) else cuts


def _cut(text: str) -> Any:
    for moment in (dt.date, dt.datetime) if isinstance(as_scalar(text), str) else ():
        with contextlib.suppress(ValueError):
            return moment.fromisoformat(text)
    return as_scalar(text)
