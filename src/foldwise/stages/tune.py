"""Search one family's hyperparameters by cross-validation."""

from foldwise.core import archive
from foldwise.core.files import read_json
from foldwise.core.progress import Console
from foldwise.features.rows import TrainingSet
from foldwise.project import paths, timings
from foldwise.project.searches import save_search
from foldwise.stages.stamps import stage_params
from foldwise.tuning.executors.stopwatch import Stopwatch
from foldwise.tuning.executors.store import TrialStore
from foldwise.workflow.tune import tune


def run(family: str) -> None:
    params, reused = stage_params()
    training = archive.load(paths.TRAINING_SET, TrainingSet)
    code = read_json(paths.stamp(f"tune-{family}"))["code"]
    context = [archive.saved_digest(paths.TRAINING_SET), code, params.features.model_dump()]
    store, stopwatch = TrialStore(paths.trial_store(), context), Stopwatch()
    save_search(*tune(family, params, training, Console(), reused, store, stopwatch))
    timings.record(f"tune-{family}", "trials", stopwatch.seconds)
