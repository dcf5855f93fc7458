"""Search one family's hyperparameters by cross-validation."""

from foldwise.core import archive, paths
from foldwise.core.files import read_json
from foldwise.features.rows import TrainingSet
from foldwise.stages.stamps import stage_params
from foldwise.tuning.results import save_search
from foldwise.tuning.tune import tune


def run(family: str) -> None:
    params, reused = stage_params()
    training = archive.load(paths.TRAINING_SET, TrainingSet)
    code = read_json(paths.stamp(f"tune-{family}"))["code"]
    context = archive.digest([archive.saved_digest(paths.TRAINING_SET), code])
    save_search(*tune(family, params, training, paths.trial_store(), context, reused))
