"""Shows proposals and policy versions in a terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dlos.cli.show import plain
from dlos.learn.reports import Comparison, Detail, Difference, Estimate, Figures, Listing, Proposal, TablesReport
from dlos.learn.versions import differences
from dlos.settings.policy import PolicySettings


def show_proposal(proposal: Proposal, source: str) -> None:
    _say(f"Learning from {source}.")
    show_comparison(proposal, "current", "proposed")
    if proposal.budget is not None:
        _say("The proposal's figures come from conversations that it was not fitted on.")
        _say(f"The budget for false blocks is {proposal.budget:.1%} of good replies.")
    _show_tables(proposal.tables, proposal.accepted)
    if not proposal.accepted:
        _say("Refused. Nothing is changed.", "bold red")
    elif proposal.applied:
        _say(f"Version {proposal.version} is now active. `dlos policy rollback` undoes that.", "bold green")
    elif proposal.version:
        _say(f"Stored. `dlos policy activate {proposal.version}` activates it.", "bold green")
    else:
        _say("It passes the gate. Nothing is changed yet: add --apply to activate it.", "bold green")


def show_comparison(comparison: Comparison, before: str, after: str) -> None:
    labelled = f"{comparison.labelled:,} of them labelled, in {comparison.conversations:,} conversations"
    _say(f"{comparison.checks:,} checks, {labelled}.")
    if comparison.labelled and comparison.coverage < 0.95:
        _say(f"The labels stand for {comparison.coverage:.0%} of the checks: review further down the queue for more.")
    if len(comparison.models) > 1:
        _say(f"The scores come from {len(comparison.models)} models. Use --since to leave out the older ones.")
    _show_differences(comparison.differences, before, after)
    if any(difference.setting.startswith("state_tables.") for difference in comparison.differences):
        _say("State tables change the scores themselves, so these figures do not show their effect on verdicts.")
    _show_figures(comparison, before, after)
    shifts = ", ".join(f"{shift.count:,} from {shift.before} to {shift.after}" for shift in comparison.shifts)
    _say(f"Verdicts that would change: {shifts or 'none'}.")
    for change in comparison.changes:  # lines, so that no id is cut on a narrow screen
        label = f", expected {change.expected}" if change.expected else ""
        _say(f"  {change.check_id}  {change.before} → {change.after}{label}  {' '.join(change.codes)}")


def show_listing(listing: Listing) -> None:
    rows = (
        (
            f"{'*' if one.active else ' '} {one.version or 'default'}",
            f"{one.created_at:%Y-%m-%d %H:%M}Z" if one.created_at else "",
            f"{one.gain.value:+.1%}" if one.gain else "",
            one.note,
        )
        for one in listing.versions
    )
    _table(("  version (* active)", "made", "held-out gain", "note"), rows)


def show_detail(detail: Detail) -> None:
    title = f"Version {detail.version}" if detail.version else "The default policy"
    made = f", made {detail.created_at:%Y-%m-%d %H:%M}Z" if detail.created_at else ""
    _say(f"{title}{', active' * detail.active}{made}. Verdicts name it {detail.name}.", "bold")
    if detail.version and detail.note:
        _say(detail.note)
    effective = detail.effective
    weights = ", ".join(f"{name} {share:g}" for name, share in effective.weights)
    _say(f"REWRITE from {effective.rewrite_from:g}, BLOCK from {effective.block_from:g}; weights {weights}.")
    _show_differences(differences(PolicySettings(), effective), "default", "in effect")
    if detail.overridden:
        _say("Your own settings beat these:")
        _show_differences(detail.overridden, "learned", "yours")
    if detail.report:
        _show_figures(detail.report, "before it", "held out")


def _show_figures(comparison: Comparison, before: str, after: str) -> None:
    if not (gain := comparison.gain):
        return
    rows = (
        (name.replace("_", " "), *(_share(getattr(side, name)) for side in (comparison.before, comparison.after)))
        for name in Figures.model_fields
    )
    _table(("with 95% intervals", before, after), rows)
    _say(f"Gain in accuracy: {gain.value:+.1%} ({gain.low:+.1%} to {gain.high:+.1%}), p = {gain.chance:.4f}.")


def _show_tables(tables: TablesReport, included: bool) -> None:
    if not (tables.accepted and tables.gain):
        _say(f"The state tables stay as they are: {tables.reason}.")
        return
    gain = tables.gain
    _say(
        f"State tables from {tables.transitions:,} transitions gain {gain.value:.3f} "
        f"({gain.low:.3f} to {gain.high:.3f}) in held-out log-likelihood for each, p = {gain.chance:.4f}."
    )
    if not included:
        _say("They pass their own gate: --tables-only proposes them alone.")


def _show_differences(found: Sequence[Difference], before: str, after: str) -> None:
    if found:
        _table(("setting", before, after), ((d.setting, _value(d.before), _value(d.after)) for d in found))


def _value(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(f"{chance:.2f}" for chance in value)
    return "default" if value is None else str(value)


def _share(estimate: Estimate | None) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})" if estimate else "–"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for heading in headings:
        table.add_column(plain(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    Console().print(table)


def _say(line: str, style: str = "") -> None:
    Console(highlight=False).print(Text.assemble(plain(line), style=style), soft_wrap=True)
