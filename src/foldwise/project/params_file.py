"""Reading a project's params.yaml."""

from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import Params
from foldwise.inference.spec import ModelSpec
from foldwise.project import paths
from foldwise.project.validation import parse_params


def read_params(path: Path = paths.PARAMS) -> Params:
    if not path.is_file():
        raise FoldwiseError(f"There is no {path} here. Go to a project, or make one with `foldwise init`.")
    try:
        content = YAML(typ="safe").load(path)
    except (YAMLError, ValueError) as error:  # the second for a date that no calendar has
        raise FoldwiseError(f"{path} is not valid YAML: {error}") from error
    if isinstance(content, dict) and (others := content.keys() - Params.model_fields.keys()):
        theirs = others & _sections_of_own_stages(path.with_name("dvc.yaml"))
        content = {name: section for name, section in content.items() if name not in theirs}
    return parse_params(content)


def _sections_of_own_stages(pipeline: Path) -> set[str]:
    """What the user's stages list under `params`. Ours list no key."""
    stages = YAML(typ="safe").load(pipeline)["stages"].values() if pipeline.is_file() else []
    keys = [key for stage in stages for key in stage.get("do", stage).get("params", [])]
    return {key.partition(".")[0] for key in keys if isinstance(key, str)}


def reused_spec(params: Params) -> ModelSpec | None:
    if params.search.reuse is None:
        return None
    from foldwise.core import archive  # it imports numpy, which most readers of params.yaml can do without

    folder = Path(params.search.reuse)
    if not (folder / archive.MANIFEST).is_file():
        folder = paths.project_root() / folder  # `dvc exp run --temp` copies no file that git ignores
    if not (folder / archive.MANIFEST).is_file() or archive.saved_tag(folder) != "model":
        raise FoldwiseError(
            f"params.yaml: search.reuse is {params.search.reuse!r}, which holds no saved model."
        )
    spec: ModelSpec = archive.load_field(folder, "blueprint")
    for member in spec.members:
        if member.family not in params.families:
            raise FoldwiseError(
                f"params.yaml: the model in search.reuse has a member of the family {member.family}. "
                f"Add `{member.family}: {{}}` under families."
            )
    return spec
