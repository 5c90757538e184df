"""Each option of each learner, as a flag."""

from collections.abc import Sequence
from typing import Any

import attrs
import click

from treerules.cli.messages import flag_for
from treerules.cli.options import as_labels, as_pair, as_scalar, together
from treerules.errors import TreeRulesError
from treerules.learn.learners import ALGORITHMS
from treerules.learn.plan import Learner

OPTIONS = {name for learner in ALGORITHMS.values() for name in attrs.fields_dict(learner)}

# Values are left as text for the learners to check.
learner_flags = together(
    click.option(
        "--algorithm", type=click.Choice(list(ALGORITHMS), case_sensitive=False), help="[default: cart]"
    ),
    click.option("--criterion", metavar="NAME", help="gini, entropy or squared_error."),
    click.option("--max-depth", metavar="N", help="The most tests on any path."),
    click.option("--min-samples-split", metavar="N|SHARE", help="The fewest rows that a node may split."),
    click.option("--min-samples-leaf", metavar="N|SHARE", help="The fewest rows in a leaf."),
    click.option("--min-weight-fraction-leaf", metavar="SHARE", help="The least share of weight in a leaf."),
    click.option("--max-leaf-nodes", metavar="N", help="The most rules."),
    click.option("--min-impurity-decrease", metavar="X", help="The least that a split must gain."),
    click.option("--class-weight", metavar="CLASS=X|balanced", multiple=True, help="Repeat for each class."),
    click.option("--ccp-alpha", metavar="X|cv", help="How hard to prune; cv picks it by cross-validation."),
    click.option("--max-bins", metavar="N|auto|none", help="Bin numeric columns; none is exact."),
    click.option(
        "--level-penalty",
        metavar="[X]",
        is_flag=False,
        flag_value="true",
        help="Keep columns with many levels from winning by chance.",
    ),
    click.option("--confidence", metavar="X", help="For c45: lower prunes more."),
    click.option("--prune/--no-prune", default=None, help="For c45."),
)


def learner_from(algorithm: str | None, flags: dict[str, Any], *, has_text_classes: bool) -> Learner | None:
    """None, for the library's default, unless a flag was given."""
    if algorithm is None and not flags:
        return None
    learner = ALGORITHMS[algorithm or "cart"]
    for name in sorted(flags.keys() - attrs.fields_dict(learner).keys()):
        owners = [each for each, other in ALGORITHMS.items() if name in attrs.fields_dict(other)]
        raise TreeRulesError(
            f"{flag_for(name)} is for --algorithm {' or '.join(owners)}, not {algorithm or 'cart'}. "
            "Leave it out, or change the algorithm."
        )
    values = {name: _value(flag) for name, flag in flags.items()}
    if "class_weight" in flags:
        values["class_weight"] = _class_weight(flags["class_weight"], has_text_classes)
    return learner(**values)


def _value(flag: Any) -> Any:
    if not isinstance(flag, str):
        return flag
    return None if flag.lower() == "none" else as_scalar(flag)


def _class_weight(texts: Sequence[str], has_text_classes: bool) -> Any:
    if list(texts) == ["balanced"]:
        return "balanced"
    for text in texts:
        as_pair(text, "--class-weight", "yes=2 or balanced")
    labels, _, weights = zip(*(text.rpartition("=") for text in texts))  # a label such as <=50K has its own =
    return dict(zip(as_labels(labels, are_text=has_text_classes), map(as_scalar, weights)))
