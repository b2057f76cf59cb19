"""Follows the state through the record. Only the user, facts and tools move it, never the assistant's words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dlos.checks.state import slots
from dlos.checks.state.model import ANY_ACTION, EXPECTED, StateModel, distribution
from dlos.checks.state.network import Array, Network
from dlos.checks.state.outcomes import Attempt
from dlos.checks.state.schema import key_of
from dlos.checks.state.verbs import spelled
from dlos.checks.state.words import pattern, phrase_around
from dlos.errors import InputError, unknown
from dlos.record import Piece, Record
from dlos.text.script import fold
from dlos.types import Evidence

SURE = 0.9
"""From this chance on, a distribution counts as a value, as it does in the record."""

_CERTAIN = 0.999

Event = Piece | Attempt


class Sighting(NamedTuple):
    """The last thing seen of a variable. `turn` is -1 for facts and `prev_state`."""

    value: str
    evidence: Evidence
    turn: int


@dataclass(slots=True)
class State:
    """The state just before the reply."""

    chances: dict[str, Array] = field(default_factory=dict)
    seen: dict[str, Sighting] = field(default_factory=dict)
    """The variables and slots that were observed."""
    sure: set[str] = field(default_factory=set)
    """The observed variables whose value was all but certain at some point of the last turn."""
    read: set[int] = field(default_factory=set)
    """The positions of the pieces that showed some variable's value."""
    tracked: list[str] = field(default_factory=list)
    """The variables of which anything is known, if only through another."""
    before: dict[str, str] = field(default_factory=dict)
    """The values that were certain when the last turn began."""
    events: list[dict[str, dict[str, str]]] = field(default_factory=list)
    """The last turn in order: `saw` with a variable's value, or `did` with the action that moved each variable."""

    def report(self, model: StateModel) -> dict[str, Any]:
        """As plain data for the next `prev_state`. What was never observed is kept apart, so it stays a guess."""
        shown = {
            name: {v: round(float(p), 6) for v, p in zip(model.variables[name].values, self.chances[name], strict=True)}
            for name in self.tracked
        }
        state = {name: shown.get(name, seen.value) for name, seen in sorted(self.seen.items())}
        expected = {name: chances for name, chances in shown.items() if name not in state}
        return state | ({EXPECTED: expected} if expected else {})


def track(model: StateModel, record: Record, attempts: Sequence[Attempt]) -> State:
    """The state, from `prev_state` and the last turn, or else from the whole history."""
    given = {key_of(name): value for name, value in record.prev_state.items() if value is not None}
    guessed = given.get(EXPECTED, {})
    if not isinstance(guessed, dict):
        raise InputError(f"context.prev_state.{EXPECTED}: expected distributions, as in a verdict's state")
    turns = _turns(record, attempts)
    facts: list[Event] = [piece for piece in record.pieces if piece.role == "fact"]
    whole, last = [facts + turns[0], *turns[1:]], [facts + turns[-1]]
    state = State()
    for network in model.networks:
        start = {
            node.name: _chances(node.name, value, node.values)
            for node in network.nodes
            if (value := given.get(node.name, guessed.get(node.name))) is not None
        }
        for name in (name for name in start if name in given):
            value = model.variables[name].values[int(start[name].argmax())]
            state.seen[name] = Sighting(value, Evidence(f"prev_state.{name}", f"{name}: {value}"), -1)
        _filter(model, network, start, last if start else whole, state)
    for name in model.slots:
        if name in given:
            state.seen |= _given_slot(name, model.slots[name].kind, given[name])
        for event in (event for turn in (last if name in given else whole) for event in turn):
            for value, piece in _slot_values(model, name, event):
                state.seen[name] = Sighting(value, piece.evidence, piece.turn)
    return state


def _turns(record: Record, attempts: Sequence[Attempt]) -> list[list[Event]]:
    """What the user said and the tools returned, cut at each of the assistant's texts."""
    timed: list[tuple[int, Event | None]] = [(turn.index, None) for turn in record.turns if turn.role == "assistant"]
    timed += [(piece.turn, piece) for piece in record.pieces if piece.role == "user"]
    timed += [(a.call.result_turn, a) for a in attempts if a.call.result_turn is not None]
    turns: list[list[Event]] = [[]]
    for _, event in sorted(timed, key=lambda entry: entry[0]):
        if event is None:
            turns.append([])
        else:
            turns[-1].append(event)
    return turns


def _filter(
    model: StateModel, network: Network, start: Mapping[str, Array], turns: list[list[Event]], state: State
) -> None:
    """Each turn is one step, and then its events in order. The priors hold until something is known."""
    belief, running = network.start(start), bool(start)

    def note_sure() -> None:
        state.sure |= {n for n in network.axes if n in state.seen and network.marginal(belief, n).max() >= SURE}

    for turn in turns:
        events = state.events if turn is turns[-1] else []
        if turn is turns[-1]:
            note_sure()
            state.before |= _certain(network, belief) if running else {}
        belief = network.step(belief) if running else belief
        for event in turn:
            if isinstance(event, Attempt) and (moves := _moves(network, event)):
                belief, running = network.act(belief, moves), True
                events.append({"did": moves})
                for name in (name for name, action in moves.items() if action != ANY_ACTION):
                    value = model.variables[name].values[int(network.marginal(belief, name).argmax())]
                    state.seen[name] = Sighting(value, event.evidence, event.call.result_turn or 0)
            for name in network.axes:
                for at, piece in _values(model, name, event):
                    belief, running = network.observe(belief, name, at), True
                    state.read.add(piece.position)
                    events.append({"saw": {name: model.variables[name].values[at]}})
                    state.seen[name] = Sighting(model.variables[name].values[at], piece.evidence, piece.turn)
    note_sure()
    state.chances |= {name: network.marginal(belief, name) for name in network.axes}
    state.tracked += [name for name in network.axes if running]


def _certain(network: Network, belief: Array) -> dict[str, str]:
    chances = ((node, network.marginal(belief, node.name)) for node in network.nodes)
    return {node.name: node.values[int(own.argmax())] for node, own in chances if own.max() >= _CERTAIN}


def _moves(network: Network, attempt: Attempt) -> dict[str, str]:
    """For each variable that a call moves, the action that does it."""
    if attempt.is_lookup or not attempt.worked:
        return {}
    actions = [*sorted(attempt.actions), ANY_ACTION]
    return {node.name: found[0] for node in network.nodes if (found := [a for a in actions if a in node.after])}


def _values(model: StateModel, name: str, event: Event) -> Iterator[tuple[int, Piece]]:
    """The values of a variable that an event shows."""
    variable = model.variables[name]
    if isinstance(event, Piece) and not event.key:
        text = fold(event.text)
        for words, at in (model.telling if event.role == "user" else model.asserting)[name].stated(text):
            bygone = pattern("grammar.bygones").search(
                text, phrase_around(text, words.start, words.end).start, words.start
            )
            if not (bygone or pattern("grammar.contrasts").search(text, words.end)):
                yield at, event
        return
    for text, piece in _fields(event, [name, *variable.fields]):
        shown = key_of(spelled(text))
        for at, value in enumerate(variable.values):
            if shown in map(spelled, [value, *variable.field_values.get(value, ())]):
                yield at, piece


def _slot_values(model: StateModel, name: str, event: Event) -> Iterator[tuple[str, Piece]]:
    slot = model.slots[name]
    if isinstance(event, Piece) and not event.key:
        spans = slots.mentions(slot.kind, model.cues[name], fold(event.text))
        yield from ((event.text[span.start : span.end], event) for span in spans)
        return
    for text, piece in _fields(event, [name, *slot.fields]):
        if text not in ("", "null") and (slot.kind == "text" or slots.values_of(slot.kind, text)):
            yield text, piece


def _fields(event: Event, names: list[str]) -> list[tuple[str, Piece]]:
    """The field with one of the names in a result, or else in the arguments of an action that succeeded."""
    if isinstance(event, Piece):
        sources = [[event]]
    else:
        roles = ["tool", "call"] if event.worked and not event.is_lookup else ["tool"] * (event.outcome != "failed")
        sources = [[piece for piece in event.pieces if piece.role == role] for role in roles]
    endings = tuple(f" {spelled(name)}" for name in names)
    for pieces in sources:
        found = {p.text[len(p.key) + 2 :]: p for p in pieces if p.key and f" {p.key.lower()}".endswith(endings)}
        if found:  # a list of things that differ in this field says nothing of the one at hand
            return list(found.items()) if len(found) == 1 else []
    return []


def _chances(name: str, given: Any, values: Sequence[str]) -> Array:
    where = f"context.prev_state.{name}"
    if isinstance(given, list):
        given = dict(zip(values, given, strict=True)) if len(given) == len(values) else str(given)
    chances = np.zeros(len(values))
    for value, chance in (given if isinstance(given, dict) else {given: 1}).items():
        if key_of(value) not in values:
            raise InputError(f"{where}: {unknown('value', str(value)[:80], values)}")
        if not isinstance(chance, int | float) or not 0 <= chance <= 1:
            raise InputError(f"{where}: the chance of {value!r} should be from 0 to 1, not {chance!r}")
        chances[values.index(key_of(value))] += chance
    try:
        return distribution(where, chances.tolist(), len(values))
    except ValueError as error:
        raise InputError(str(error)) from None


def _given_slot(name: str, kind: str, given: Any) -> dict[str, Sighting]:
    if isinstance(given, dict) and all(isinstance(chance, int | float) for chance in given.values()):
        given = next((value for value, chance in given.items() if chance >= SURE), "")
    if given == "":
        return {}
    if not isinstance(given, str | int | float) or (kind != "text" and not slots.values_of(kind, str(given))):
        raise InputError(f"context.prev_state.{name}: {str(given)[:80]!r} is no {kind}")
    return {name: Sighting(str(given), Evidence(f"prev_state.{name}", f"{name}: {given}"), -1)}
