"""The project's store of finished fits."""

from foldwise.core import archive
from foldwise.core.files import read_json
from foldwise.core.params import Params
from foldwise.project import paths
from foldwise.tuning.executors.store import TrialStore


def open_trial_store(stage: str, params: Params) -> TrialStore:
    """It offers only fits that were made from these rows and features, by this stage's present code."""
    code = sorted(read_json(paths.stamp(stage))["code"].items())
    context = [archive.saved_digest(paths.TRAINING_SET), code, params.features.model_dump()]
    return TrialStore(paths.trial_store(), context)
