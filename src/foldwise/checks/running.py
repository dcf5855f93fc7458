"""Runs the checks before training. Each finding says what to do, and clean data has none."""

from collections.abc import Sequence
from dataclasses import replace

from foldwise.checks.context import Context
from foldwise.core.findings import Finding
from foldwise.core.modules import import_all
from foldwise.core.params import Params
from foldwise.schema.columns import Schema
from foldwise.schema.table import Table
from foldwise.splitting.plan import Plan
from foldwise.splitting.probe.choosing import Discovery

_SEVERITIES = ("error", "warning", "note")


def run_checks(
    table: Table,
    plan: Plan,
    params: Params,
    champion: Schema | None = None,
    discoveries: Sequence[Discovery] = (),
) -> list[Finding]:
    """The findings, gravest first. Those in `checks.fail_on` are errors."""
    checks = import_all("foldwise.checks.catalogue")
    context = Context(plan.applied_to(table), plan, params, champion, list(discoveries))
    findings = [finding for check in checks for finding in check.run(context)]
    findings = [_as_error(each) if each.check in params.checks.fail_on else each for each in findings]
    return sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))


def _as_error(finding: Finding) -> Finding:
    advice = f"{finding.advice} To train anyway, take {finding.check} out of checks.fail_on."
    return replace(finding, severity="error", advice=advice)
