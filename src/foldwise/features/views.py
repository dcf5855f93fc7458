"""The recipes that families choose from with their `features` hyperparameter."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from foldwise.core.modules import import_all
from foldwise.core.params import FeatureParams
from foldwise.features import selection
from foldwise.features.categories import count_encode, number_levels, one_hot, rank_levels, target_encode
from foldwise.features.codes import find_codes
from foldwise.features.neighbours import fit_neighbours, neighbour_work
from foldwise.features.rows import Rows
from foldwise.features.scaling import fit_scaler, is_flag, sparing
from foldwise.features.smooth import fit_smoother, smoother_work
from foldwise.features.splines import fit_monomials, fit_splines
from foldwise.inference.recipe import Copy, Encoded, Encoder, Keep, Recipe, Transform

_STEPS = import_all("foldwise.features.steps")
_FEW_LEVELS = 12
_MAX_FLAGS = 256  # for one column
_MAX_KEPT = 120  # features of a wide table that the richer views build on
_MAX_SPLINED = 24
_BATCH_ROWS = 50_000
_MAX_EMBEDDED = 1000  # levels of one column


@dataclass
class Draft:
    """A recipe being fitted, with the training features that it makes so far."""

    rows: Rows
    encoders: list[Encoder]
    features: np.ndarray
    monotone: np.ndarray  # for each feature, until a transform mixes them
    transforms: list[Transform] = field(default_factory=list)

    @classmethod
    def of(cls, rows: Rows, encoded: list[Encoded]) -> Draft:
        """Every recipe starts with the numbers as they are."""
        numbers = Copy(np.array(rows.encoder.of_kind("number"), dtype=np.intp))
        encoders = [numbers, *(encoder for encoder, _ in encoded)]
        start = len(numbers.inputs)
        features = np.empty((start + sum(len(lines) for _, lines in encoded), len(rows)), np.float32)
        while encoded:  # emptied as it is copied, so that a large table's features are not held twice
            lines = encoded.pop(0)[1]
            features[start : (start := start + len(lines))] = lines
        for line, index in zip(features, numbers.inputs, strict=False):
            line[:] = rows.matrix.values[index]
        monotone = np.zeros(len(features), dtype=int)
        monotone[: len(numbers.inputs)] = [rows.encoder.inputs[index].monotone for index in numbers.inputs]
        return cls(rows, encoders, features, monotone)

    @property
    def free(self) -> np.ndarray:
        """The features to derive others from. A monotone one could move those against its constraint."""
        return np.flatnonzero(self.monotone == 0)

    def then(self, transform: Transform, held_out: np.ndarray | None = None) -> Draft:
        """A transform that learnt from the targets brings its own training features."""
        self.transforms.append(transform)
        self.features = _in_batches(transform, self.features) if held_out is None else held_out
        self.monotone = np.pad(self.monotone, (0, len(self.features) - len(self.monotone)))
        return self

    def sample(self) -> tuple[np.ndarray, Rows]:
        positions = self.rows.sample_positions(selection.SAMPLE_ROWS)
        return self.features[:, positions], self.rows.take(positions)

    def narrowed(self) -> Draft:
        return self.keep(self.strongest())

    def strongest(self) -> np.ndarray:
        if len(self.features) <= _MAX_KEPT:
            return np.arange(len(self.features))
        return np.sort(selection.ranking(selection.gains(*self.sample()))[:_MAX_KEPT])

    def keep(self, kept: np.ndarray) -> Draft:
        if len(kept) == len(self.features):
            return self
        self.monotone = self.monotone[kept]
        return self.then(Keep(kept))

    def with_unsupervised(self, params: FeatureParams) -> Draft:
        if not (len(self.free) and (params.kmeans or params.mixture or params.autoencoder)):
            return self
        from foldwise.features.unsupervised import fit_unsupervised  # scikit-learn is slow to import

        return self.then(fit_unsupervised(self.features, self.free, self.rows, params))

    def recipe(self, key: str) -> Recipe:
        return Recipe(key, self.encoders, self.transforms)


def _in_batches(transform: Transform, features: np.ndarray) -> np.ndarray:
    """A transform's working copies are many times its result."""
    first = transform.apply(features[:, :_BATCH_ROWS])
    if features.shape[1] <= _BATCH_ROWS:
        return first
    made = np.empty((len(first), features.shape[1]), np.float32)
    made[:, :_BATCH_ROWS] = first
    for start in range(_BATCH_ROWS, features.shape[1], _BATCH_ROWS):
        made[:, start : start + _BATCH_ROWS] = transform.apply(features[:, start : start + _BATCH_ROWS])
    return made


def plain(rows: Rows, params: FeatureParams) -> Draft:
    """For trees: numbers as they are, with blanks, and encoded categories and text."""
    return Draft.of(rows, _encode(rows, params)).with_unsupervised(params)


def engineered(rows: Rows, params: FeatureParams) -> Draft:
    """For trees: the strongest plain features, and the useful arithmetic, crosses and value encodings."""
    draft = Draft.of(rows, _encode(rows, params) + selection.engineer(rows, params))
    return draft.narrowed().with_unsupervised(params)


def neighbours(rows: Rows, params: FeatureParams) -> Draft:
    """For trees: the strongest plain features, and what the most similar training rows say."""
    draft = plain(rows, params).narrowed()
    if not len(draft.free):
        return draft
    gains = selection.gains(*draft.sample())
    transform, added = fit_neighbours(draft.features, draft.free, gains, rows)
    return draft.then(transform, np.concatenate([draft.features, added]))


def smooth(rows: Rows, params: FeatureParams) -> Draft:
    """For trees: the strongest plain features, and a smooth estimate of the target from them."""
    draft = plain(rows, params)
    # It sees only the numbers and flags, which come first. Target means would carry in the held-out targets.
    usable = sum(len(encoder.names(rows.encoder.inputs)) for encoder in draft.encoders[:2])
    kept = draft.strongest()
    sources = np.intersect1d(draft.keep(kept).free, np.flatnonzero(kept < usable))
    if not len(sources):
        return draft
    transform, added = fit_smoother(draft.features, sources, rows)
    return draft.then(transform, np.concatenate([draft.features, added]))


def scaled(rows: Rows, params: FeatureParams) -> Draft:
    """The plain features, imputed and standardised."""
    draft = plain(rows, params)
    return draft.then(fit_scaler(draft.features, squash=False))


def squashed(rows: Rows, params: FeatureParams) -> Draft:
    """The plain features, imputed and standardised after their long tails are drawn in."""
    draft = plain(rows, params)
    return draft.then(fit_scaler(draft.features, squash=True))


def embedded(rows: Rows, params: FeatureParams) -> Draft:
    """For the network: the strongest squashed features, and the ranks of levels too many for flags."""
    ranks = [rank_levels(rows, index, _MAX_EMBEDDED) for index in _categories(rows)[1]]
    draft = Draft.of(rows, _encode(rows, params) + ranks)
    is_rank = np.arange(len(draft.features)) >= len(draft.features) - len(ranks)
    kept = draft.strongest()
    draft.keep(kept).with_unsupervised(params)
    return draft.then(sparing(fit_scaler(draft.features, squash=True), np.flatnonzero(is_rank[kept])))


def enriched(rows: Rows, params: FeatureParams) -> Draft:
    """For the network: the engineered features, squashed."""
    draft = engineered(rows, params)
    return draft.then(fit_scaler(draft.features, squash=True))


def polynomial(rows: Rows, params: FeatureParams) -> Draft:
    """The strongest scaled features, with splines and the useful polynomial terms."""
    draft = plain(rows, params).narrowed()
    draft.then(fit_scaler(draft.features, squash=False))
    if params.polynomial.degree == 1:
        return draft
    features, sample = draft.sample()
    leading = [at for at in selection.ranking(selection.gains(features, sample)) if not draft.monotone[at]]
    flags = is_flag(features)
    splines = fit_splines(draft.features, [index for index in leading if not flags[index]][:_MAX_SPLINED])
    degree, most = params.polynomial.degree, params.polynomial.max_terms
    return draft.then(splines).then(fit_monomials(splines.apply(features), sample, leading, degree, most))


def levels(rows: Rows, params: FeatureParams) -> Draft:
    """For learners that count: the strongest plain features, but with a single one for each category."""
    encoded = [
        number_levels(rows, index)
        if len(rows.encoder.inputs[index].levels) <= _FEW_LEVELS
        else target_encode(rows, (index,))
        for index in rows.encoder.of_kind("category")
    ]
    return Draft.of(rows, encoded + _encode_others(rows, params)).narrowed().with_unsupervised(params)


VIEWS: dict[str, Callable[[Rows, FeatureParams], Draft]] = {
    view.__name__: view
    for view in (
        plain,
        engineered,
        smooth,
        neighbours,
        scaled,
        squashed,
        embedded,
        enriched,
        polynomial,
        levels,
    )
}
TREE_VIEWS = ("plain", "engineered")  # these make no scaled copy of the features
BENT_VIEWS = ("polynomial", "smooth", "neighbours")  # searched only from features.polynomial.degree 2


def estimate_width(view: str, rows: Rows, codes: int = 0) -> int:
    """About how many features a view makes, known before it is fitted. `codes` counts `find_codes`."""
    signals = len(rows.signal_names)
    widths = {"number": 1, "category": 1 + signals, "text": 32 + signals, "original": 4}
    width = codes * widths["category"] + sum(
        max(len(item.levels) - 1, 1) if 0 < len(item.levels) <= _FEW_LEVELS else widths[item.kind]
        for item in rows.encoder.inputs
    )
    if view in ("engineered", "enriched"):
        return min(width + 24 + 4 * signals, _MAX_KEPT)
    if view == "smooth":
        return min(width, _MAX_KEPT) + signals
    if view == "neighbours":
        return min(width, _MAX_KEPT) + 1 + 3 * (rows.task.width if rows.task.width > 2 else 1)
    if view in ("levels", "embedded"):
        return min(width, _MAX_KEPT)
    if view == "polynomial":
        return min(width, _MAX_KEPT) + 24 + 6 * min(len(rows.encoder.of_kind("number")), _MAX_SPLINED)
    return width


def estimate_work(view: str, rows: int, width: int, outputs: int) -> float:
    """About the seconds that a view takes on one fold, whose plain features are `width` in number."""
    sampled = 8e-8 * min(rows, selection.SAMPLE_ROWS) * min(outputs, 4)  # for each feature
    if view in ("engineered", "enriched"):
        encoding = 1.5e-6 * rows + 4e-6 * min(rows, selection.ENCODED_ROWS) * (rows > selection.LONG_TABLE)
        return sampled * (2 * width + 30 * min(width, 6) + 30 * min(outputs, 8)) + encoding
    if view == "smooth":
        return smoother_work(rows)
    return sampled * width + neighbour_work(rows) if view == "neighbours" else 0


def _categories(rows: Rows) -> tuple[list[int], list[int]]:
    """The inputs with few levels, and those with many. Numbers that act as codes are among the latter."""
    categories = rows.encoder.of_kind("category")
    few = [index for index in categories if len(rows.encoder.inputs[index].levels) <= _FEW_LEVELS]
    return few, [index for index in categories if index not in few] + find_codes(rows)


def _encode(rows: Rows, params: FeatureParams) -> list[Encoded]:
    encoding = params.categorical.encoding
    categories, (few, many) = rows.encoder.of_kind("category"), _categories(rows)
    flagged, counted, averaged = {
        "auto": (few, many, many),
        "one_hot": (categories, [], []),
        "count": ([], categories, []),
        "target": ([], [], categories),
    }[encoding]
    return [
        one_hot(rows, flagged, _MAX_FLAGS),
        *(count_encode(rows, (index,)) for index in counted),
        *(target_encode(rows, (index,)) for index in averaged),
        *_encode_others(rows, params),
    ]


def _encode_others(rows: Rows, params: FeatureParams) -> list[Encoded]:
    """Free text, the user's own transformers, and any other step."""
    return [encoded for step in _STEPS for encoded in step.encode(rows, params)]
