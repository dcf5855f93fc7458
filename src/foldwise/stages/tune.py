"""Search one family's hyperparameters by cross-validation."""

from foldwise.core import archive
from foldwise.core.progress import Console
from foldwise.features.rows import TrainingSet
from foldwise.project import paths, timings
from foldwise.project.searches import save_search
from foldwise.project.trial_store import open_trial_store
from foldwise.stages.stamps import stage_params
from foldwise.tuning.executors.stopwatch import Stopwatch
from foldwise.workflow.tune import tune


def run(family: str) -> None:
    params, reused = stage_params()
    training = archive.load(paths.TRAINING_SET, TrainingSet, is_mapped=True)
    store, stopwatch = open_trial_store(f"tune-{family}", params), Stopwatch()
    save_search(*tune(family, params, training, Console(), reused, store, stopwatch))
    timings.record(f"tune-{family}", "trials", stopwatch.seconds)
