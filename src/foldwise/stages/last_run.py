"""Whether this run beat the last, whose model is kept in .foldwise for the purpose."""

from foldwise.core import archive
from foldwise.core.files import read_json, write_json
from foldwise.core.wording import number
from foldwise.inference.storage import load_trusted
from foldwise.monitoring.gate import judge
from foldwise.monitoring.movement import verdict_sentence
from foldwise.project import paths
from foldwise.project.paired_rows import paired_rows


def against_last_run(is_current: bool) -> str | None:
    """A sentence, or None after the first run. A temporary experiment does not become the last run."""
    file, digest = paths.state() / "last_run.json", archive.saved_digest(paths.FINAL)
    last = read_json(file) if file.is_file() else None
    if last and last["digest"] == digest:
        return last["sentence"]
    scores = read_json(paths.METRICS)["cv"]
    sentence = last and _compare(scores, last["scores"])
    if is_current:
        file.unlink(missing_ok=True)  # a kill must not leave it beside another model
        archive.copy(paths.FINAL, paths.state() / "last_model")
        write_json(file, {"digest": digest, "scores": scores, "sentence": sentence})
    return sentence


def _compare(scores: dict[str, float], last_scores: dict[str, float]) -> str:
    model = load_trusted(paths.FINAL)
    metric = model.task.metric
    try:
        verdict = judge(paired_rows(model, load_trusted(paths.state() / "last_model"), None))
    except Exception:  # The last model may run code of the user's that has changed since, in any way.
        now, then = number(scores.get(metric)), number(last_scores.get(metric))
        return (
            f"This run and the last cannot be compared on test rows. Its cross-validated {metric} is {now}, "
            f"and the last one's was {then}."
        )
    return verdict_sentence(verdict, "This run", "the last", metric)
