"""The query that aggregates the events before each row's time, in training and in prediction.

The events of one key at one time are a *moment*. The moments are sorted, and each carries running totals.
A window is then two places in that order, and its sum is the difference of two totals, so the work does not
grow with the window. The totals are exact, in whole tiny units, so no other event shows in a result.

It reads three tables, and gives a line for each row and window:

    events(key, time, ...)     rows(row, key, cutoff)     windows(number, span, latest, is_scanned)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from string.templatelib import Template

from foldwise.schema.related.description import Statistic

LARGEST = 1e17  # so that a total fits 128 bits
_UNITS = t"pow(2, 40)"  # in 1


@dataclass(frozen=True)
class Measure:
    """What to compute in every window. A category's values and `code` are whole numbers."""

    statistic: Statistic
    column: str | None = None
    code: int | None = None


def aggregation(measures: Sequence[Measure]) -> Template:
    parts = _Parts()
    results = [t"({parts.formula(measure)})::DOUBLE" for measure in measures]
    return t"""
        WITH moments AS MATERIALIZED (
            SELECT row_number() OVER () AS place, key, time, {list(parts.running.values())}
            FROM (
                SELECT key, time, {list(parts.grouped.values())}
                FROM (
                    SELECT *, 1 AS event FROM events
                    -- Every key starts with an empty moment, so each window has one before it.
                    UNION ALL BY NAME SELECT DISTINCT key, '-inf'::DOUBLE AS time FROM rows
                    {sum(parts.first_sights.values(), t"")}
                )
                GROUP BY key, time ORDER BY key, time
            )
            WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)
        ), ends AS (
            SELECT rows.*, place AS last FROM rows
            ASOF JOIN moments ON rows.key = moments.key AND cutoff > time
        ), frames AS MATERIALIZED (
            SELECT spans.*, greatest(place, last - latest) AS skipped
            FROM (SELECT *, greatest(cutoff - span, -1e300) AS start FROM ends, windows) AS spans
            ASOF JOIN moments ON spans.key = moments.key AND start > time
        ), scanned AS (
            SELECT {[t"row", t"number", *parts.scanned.values()]}
            FROM (
                SELECT row, number, unnest(range(skipped + 1, last + 1)) AS place FROM frames WHERE is_scanned
            )
            JOIN moments USING (place) GROUP BY row, number
        )
        SELECT frames.row, frames.number, {results}
        FROM frames
        JOIN moments AS now ON now.place = last
        JOIN moments AS before ON before.place = skipped
        JOIN moments AS oldest ON oldest.place = least(skipped + 1, last)
        JOIN (FROM moments WHERE isinf(time)) AS birth ON birth.key = frames.key
        LEFT JOIN scanned ON scanned.row = frames.row AND scanned.number = frames.number
    """


class _Parts:
    """Collects the columns that the formulas need at each stage of the query, each once."""

    def __init__(self) -> None:
        self.first_sights: dict[str, Template] = {}
        self.grouped: dict[str, Template] = {}
        self.running: dict[str, Template] = {}
        self.scanned: dict[str, Template] = {}
        self._count = self._total("events", t"count(event)")

    def formula(self, measure: Measure) -> Template:
        column, times = str(measure.column), t"nullif(last - skipped, 0)"
        gap = t"(now.time - oldest.time) / nullif({times} - 1, 0)"
        match measure.statistic:
            case "count":
                return self._count
            case "times":
                return t"last - skipped"
            case "recency":
                return t"CASE WHEN last > skipped THEN cutoff - now.time END"
            case "age":
                return t"CASE WHEN last > skipped THEN cutoff - oldest.time END"
            case "gap":
                return gap
            case "overdue":
                return t"(cutoff - now.time) / ({gap})"
            case "sum":
                return self._sum(column)
            case "mean":
                return self._mean(column)
            case "trend":
                return t"{self._mean(column)} - {self._mean(column, since='birth')}"
            case "lowest":
                return t"-{self._highest(f'lowest {column}', t'max(-{column:name})')}"
            case "highest":
                return self._highest(f"highest {column}", t"max({column:name})")
            case "last":
                name = f"last {column}"
                self.grouped[name] = t"max({column:name}) AS {name:name}"
                self.running[name] = t"{name:name}"
                return t"now.{name:name}"
            case "distinct":
                name = f"first {column}"
                self.first_sights[name] = t"""
                    UNION ALL BY NAME SELECT key, min(time) AS time, 1 AS {name:name} FROM events
                    WHERE {column:name} IS NOT NULL GROUP BY key, {column:name} """
                return self._total(f"distinct {column}", t"count({name:name})")
            case "share":
                is_level = t"count(CASE WHEN {column:name} = {measure.code} THEN 1 END)"
                return t"{self._total(f'share {column} {measure.code}', is_level)} / nullif({self._count}, 0)"

    def _total(
        self, name: str, of_moment: Template, since: str = "before", kind: Template = t"INTEGER"
    ) -> Template:
        self.grouped[name] = t"{of_moment} AS {name:name}"
        self.running[name] = t"(sum({name:name}) OVER so_far)::{kind} AS {name:name}"
        return t"(now.{name:name} - {since:name}.{name:name})::DOUBLE"

    def _sum(self, column: str, since: str = "before") -> Template:
        whole = t"coalesce(sum(({column:name} * {_UNITS})::HUGEINT), 0)"
        return t"({self._total(f'sum {column}', whole, since, t'HUGEINT')} / {_UNITS})"

    def _mean(self, column: str, since: str = "before") -> Template:
        filled = self._total(f"filled {column}", t"count({column:name})", since)
        return t"({self._sum(column, since)} / nullif({filled}, 0))"

    def _highest(self, name: str, of_moment: Template) -> Template:
        """A short window is scanned. The whole past has a running maximum, over all keys at once.

        Each key's values are raised above those of the keys before it. A partitioned window is far slower.
        """
        ever, floor = f"{name} ever", t"key * 1e30::HUGEINT"
        self.grouped[name] = t"{of_moment} AS {name:name}"
        raised = t"{floor} + ({name:name} * {_UNITS})::HUGEINT"
        self.running[name] = (
            t"{name:name}, ((max({raised}) OVER so_far) - {floor})::DOUBLE / {_UNITS} AS {ever:name}"
        )
        self.scanned[name] = t"max({name:name}) AS {name:name}"
        own = t"CASE WHEN now.{ever:name} > -2e17 THEN now.{ever:name} END"  # else it is an earlier key's
        return t"(CASE WHEN is_scanned THEN scanned.{name:name} ELSE {own} END)"
