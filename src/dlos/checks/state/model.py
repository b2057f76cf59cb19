"""Loads a state model, and refuses one that is broken."""

import copy
import itertools
import math
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from dlos.checks.state import verbs
from dlos.checks.state.network import Array, Network, Node, Parent
from dlos.checks.state.phrases import Phrases
from dlos.checks.state.schema import ModelFile, Table, Variable, key_of
from dlos.errors import ConfigError, describe, unknown
from dlos.settings import read_table
from dlos.settings.policy import Tables

ANY_ACTION = "any"
EXPECTED = "_expected"
"""The key of a state that holds the variables that nobody has observed."""

_BUILT_IN = Path(__file__).with_name("customer_service.toml")
_PREVIOUS = "previous."
_MAX_STATES = 2048


class StateModel:
    """The networks, slots, actions and tools of one or more files. A later file's entry replaces an earlier one."""

    def __init__(self, *files: ModelFile) -> None:
        self.variables = {name: entry for file in files for name, entry in file.variables.items()}
        self.slots = {name: entry for file in files for name, entry in file.slots.items()}
        self.tools = {name: entry for file in files for name, entry in file.tools.items()}
        actions = {name: entry for file in files for name, entry in file.actions.items()}
        known = sorted({*verbs.NAMES, *actions})
        for name, tool in self.tools.items():
            _require(f"tools.{name}.does", "action", tool.does, [*known, "lookup"])
        for name in (self.variables.keys() & self.slots.keys()) | ({*self.variables, *self.slots} & {EXPECTED}):
            raise ValueError(f"the name {name!r} is taken")
        self.nodes = {name: _node(name, self.variables, [*known, ANY_ACTION]) for name in self.variables}
        self.networks = _networks(list(self.nodes.values()))
        self.deeds = Phrases((phrase, name) for name, action in actions.items() for phrase in action.phrases)
        self.cues = {name: Phrases((phrase, name) for phrase in slot.phrases) for name, slot in self.slots.items()}
        self.asserting = self._phrases("phrases")
        self.telling = self._phrases("phrases", "user_phrases")
        self.implying = self._phrases("implied_by")

    def with_tables(self, tables: Mapping[str, Tables]) -> "StateModel":
        """A copy with other tables for some variables, or a `ConfigError` if they do not fit."""
        model = copy.copy(self)
        try:
            model.nodes = self.nodes | {name: self._retabled(name, entry) for name, entry in tables.items()}
        except ValueError as error:
            raise ConfigError(str(error)) from None
        model.networks = _networks(list(model.nodes.values()))
        return model

    def with_learned(self, tables: Mapping[str, Tables], given: Collection[str]) -> "StateModel":
        """A copy with those learned tables that still fit a variable that may be learned and is not `given`."""
        model = self
        for name in tables.keys() & self.learnable(given):
            with suppress(ConfigError):
                model = model.with_tables({name: tables[name]})
        return model

    def learnable(self, given: Collection[str]) -> list[str]:
        """The variables whose tables may be learned, apart from those that the user's settings give."""
        return [name for name, variable in self.variables.items() if variable.learn and name not in given]

    def written(self, node: Node) -> Tables:
        """A node's tables, in the form that `with_tables` reads."""
        keys = [", ".join(row) or "*" for row in itertools.product(*self._axes(node))]

        def rows(table: Array) -> dict[str, list[float]]:
            return dict(zip(keys, table.reshape(len(keys), -1).round(4).tolist(), strict=True))

        after = {action: rows(table) for action, table in node.after.items()}
        return Tables(values=list(node.values), parents=_parents(node), table=rows(node.table), after=after)

    def _retabled(self, name: str, tables: Tables) -> Node:
        _require("state_tables", "variable", [name], self.nodes)
        node, where = self.nodes[name], f"state_tables.{name}"
        if (tables.values, tables.parents) != (list(node.values), _parents(node)):
            raise ValueError(f"{where}: expected the values {list(node.values)} and the parents {_parents(node)}")
        _require(f"{where}.after", "action", tables.after, node.after)
        axes, size = self._axes(node), len(node.values)
        after = {action: _table(f"{where}.after.{action}", rows, axes, size) for action, rows in tables.after.items()}
        return replace(node, table=_table(f"{where}.table", tables.table, axes, size), after={**node.after, **after})

    def _axes(self, node: Node) -> list[list[str]]:
        return [self.variables[parent.name].values for parent in node.parents]

    def _phrases(self, *keys: str) -> dict[str, Phrases[int]]:
        """For each variable, the phrases under these keys. They mean the position of a value."""
        return {
            name: Phrases(
                (phrase, variable.values.index(value))
                for key in keys
                for value, phrases in getattr(variable, key).items()
                for phrase in phrases
            )
            for name, variable in self.variables.items()
        }


def load_model(path: Path | None) -> StateModel:
    """The model in a file, on top of the built-in one, or a `ConfigError`."""
    if path is None:
        return _built_in()
    try:
        file = ModelFile.model_validate(read_table(path))
        return StateModel(*[ModelFile.model_validate(read_table(_BUILT_IN))] * file.builtin, file)
    except ConfigError:
        raise
    except ValueError as error:
        raise ConfigError(f"{path}: {describe(error) if isinstance(error, ValidationError) else error}") from None


@cache
def _built_in() -> StateModel:
    return StateModel(ModelFile.model_validate(read_table(_BUILT_IN)))


def distribution(where: str, chances: list[float], size: int) -> Array:
    """Chances that add up to 1, give or take rounding, or a `ValueError`."""
    if len(chances) != size:
        raise ValueError(f"{where}: expected {size} chances, one for each value, but found {len(chances)}")
    if not abs(sum(chances) - 1) <= 0.02:
        raise ValueError(f"{where}: the chances add up to {sum(chances):g}, not 1")
    return np.array(chances, np.float64) / sum(chances)


def _require(where: str, what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{where}: {unknown(what, name, known)}")


def _parents(node: Node) -> list[str]:
    return [_PREVIOUS * parent.previous + parent.name for parent in node.parents]


def _node(name: str, variables: Mapping[str, Variable], actions: list[str]) -> Node:
    variable, where = variables[name], f"variables.{name}"
    values, size = variable.values, len(variable.values)
    written = [_PREVIOUS + name] if variable.parents is None else variable.parents
    for key, entries in (("values", values), ("parents", written)):
        if len(set(entries)) < len(entries):
            raise ValueError(f"{where}.{key}: an entry is there twice")
    parents = tuple(Parent(parent.removeprefix(_PREVIOUS), parent.startswith(_PREVIOUS)) for parent in written)
    _require(f"{where}.parents", "variable", (parent.name for parent in parents), variables)
    _require(f"{where}.after", "action", variable.after, actions)
    for key in ("phrases", "user_phrases", "implied_by", "field_values"):
        _require(f"{where}.{key}", "value", getattr(variable, key), values)
    axes = [variables[parent.name].values for parent in parents]
    if math.prod(map(len, axes)) * size > _MAX_STATES**2:
        raise ValueError(f"{where}.parents: the table would be too large")
    if variable.table is None and variable.parents is not None:
        raise ValueError(f"{where}: `parents` needs a `table`")
    table = np.eye(size) if variable.table is None else _table(f"{where}.table", variable.table, axes, size)
    after = {action: _after(f"{where}.after.{action}", item, axes, values) for action, item in variable.after.items()}
    prior = distribution(f"{where}.prior", variable.prior or [1 / size] * size, size)
    return Node(name, tuple(values), prior, parents, table, after)


def _after(where: str, item: Any, axes: list[list[str]], values: list[str]) -> Array:
    """An action leads to one value, or has a table of its own."""
    if isinstance(item, str):
        _require(where, "value", [item], values)
        item = {"*": [float(value == item) for value in values]}
    try:
        return _table(where, TypeAdapter(Table).validate_python(item), axes, len(values))
    except ValidationError as error:
        raise ValueError(f"{where}.{describe(error)}") from None


def _table(where: str, rows: Table, axes: list[list[str]], size: int) -> Array:
    """A row's key lists its parents' values, or `*` for any. The first row that fits counts."""
    table = np.full([*map(len, axes), size], np.nan)
    for key, row in reversed(rows.items()):
        given = ["*"] * len(axes) if key.strip() == "*" else [key_of(part) for part in key.split(",")]
        if len(given) != len(axes):
            raise ValueError(f"{where}: the row {key!r} should name {len(axes)} values, one for each parent")
        for value, axis in zip(given, axes, strict=True):
            _require(where, "value", [value], [*axis, "*"])
        at = tuple(slice(None) if value == "*" else axis.index(value) for value, axis in zip(given, axes, strict=True))
        table[at] = distribution(f"{where}.{key}", row, size)
    for missing in np.argwhere(np.isnan(table))[:1]:
        raise ValueError(
            f"{where}: no row for {', '.join(axis[at] for axis, at in zip(axes, missing, strict=False))!r}"
        )
    return table


def _networks(nodes: list[Node]) -> list[Network]:
    """One network for each group of connected variables, so that unrelated ones cost no more than their sum."""
    by_name = {node.name: node for node in nodes}
    same_turn = {node.name: [parent.name for parent in node.parents if not parent.previous] for node in nodes}
    try:
        order = list(TopologicalSorter(same_turn).static_order())
    except CycleError as error:
        raise ValueError(f"variables: the parents form a circle: {' → '.join(error.args[1])}") from None
    groups: list[set[str]] = []
    for node in nodes:
        linked = {node.name, *(parent.name for parent in node.parents)}
        groups = [*(g for g in groups if not g & linked), linked.union(*(g for g in groups if g & linked))]
    for group in groups:
        if (states := math.prod(len(by_name[name].values) for name in group)) > _MAX_STATES:
            raise ValueError(f"variables: {', '.join(sorted(group))} have {states} joint states; {_MAX_STATES} fit")
    return [Network([by_name[name] for name in order if name in group]) for group in groups]
