import numpy as np
import pytest

from tests.projects import Project, make_frame

FIXED = {"linear": {"trials": 1}, "svm": {"trials": 1}, "tree": {"trials": 1}}


@pytest.mark.parametrize(
    "changes", [{"model.calibration": "sigmoid"}, {"search.metric": "f1", "split.folds": 7}]
)
def test_later_outcomes_change_no_earlier_prediction(tmp_path, changes):
    frame = make_frame(rows=480).assign(day=range(480))
    changes = changes | {"families": FIXED, "split.time": "day", "split.test_size": 0, "data.positive": "yes"}
    first, second = (
        Project.bare(tmp_path / name, rows, changes).run("train").validation
        for name, rows in {"a": frame, "b": frame.assign(y=frame.y.mask(frame.day >= 420, "yes"))}.items()
    )
    early = first.rows < 400
    np.testing.assert_array_equal(first.prediction[early], second.prediction[early])
    np.testing.assert_array_equal(first.decided[early], second.decided[early])
