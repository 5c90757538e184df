"""The fast predictors give what the plain one gives, on rows at the edge of every test."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.languages import hostile_ensembles, hostile_trees
from treerules.model.outputs import outputs_of
from treerules.model.program import lower
from treerules.probes import boundary_rows
from treerules.scoring import reference
from treerules.scoring.predict import answers


@settings(max_examples=60)
@given(st.one_of(hostile_trees(), hostile_ensembles()))
@pytest.mark.slow
def test_every_way_to_predict_equals_the_reference(model):
    rows = list(boundary_rows(model, limit=60))
    rows = rows * (1 + 9 // len(rows))  # more than the few that are walked
    for output in outputs_of(model):
        expected = [reference.answer(lower(model), row, output.name) for row in rows]
        walked = [answers(model, [row], output).tolist()[0] for row in rows]
        for found in (answers(model, rows, output).tolist(), walked):
            if output.tolerance(model):  # NumPy's exp may round one number otherwise than many
                assert np.array(found) == pytest.approx(np.array(expected), rel=1e-14)
            else:
                assert found == expected
