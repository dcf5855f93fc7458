"""`search.reuse`: refitting the choices of a saved model."""

from foldwise.core.params import FeatureParams, Params
from foldwise.inference.spec import ModelSpec


def with_spec(params: Params, spec: ModelSpec | None) -> Params:
    """The params as the stages act on them: a reused model brings its own columns and feature steps."""
    if spec is None:
        return params
    columns = [name for name in params.data.features or spec.columns if name not in params.data.ignore]
    ignored = [name for name in params.data.ignore if name not in spec.columns]  # those may be gone
    data = params.data.model_copy(update={"features": columns, "ignore": ignored})
    return params.model_copy(update={"data": data, "features": FeatureParams(**spec.features)})
