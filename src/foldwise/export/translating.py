"""What the ONNX and SQL exports share: the model as a program, or the reason why it cannot be one."""

from foldwise.core.errors import FoldwiseError, listing
from foldwise.inference.model import Model
from foldwise.inference.tracing.model import TracedModel, trace
from foldwise.inference.tracing.program import Untraceable


def traced_for(language: str, model: Model) -> TracedModel:
    try:
        if model.schema.table_names:
            names = listing(model.schema.table_names)
            raise Untraceable(f"the features of the tables {names}", "Remove data.related and forecast")
        if derived := [column.name for column in model.schema.features if column.expression]:
            fix = "Compute them in your table, and remove features.derived"
            raise Untraceable(f"the derived features {listing(derived)}", fix)
        return trace(model)
    except Untraceable as error:
        raise refusal(language, error.what, error.fix) from error


def refusal(language: str, what: str, fix: str) -> FoldwiseError:
    return FoldwiseError(
        f"The {language} export cannot express {what}. {fix}, and train again. Or use --format package, "
        "which holds any model."
    )
