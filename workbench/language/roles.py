"""Decides, from names alone, what is observed and in which order the statements can be built."""

import ast
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from workbench.data.columns import Column, Wanted
from workbench.errors import InputError, did_you_mean
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.syntax import Kind, Statement

CONSTANTS = ("pi", "inf")


class Outline:
    """Which statement defines each name, and which names depend on which."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = statements
        self.random: dict[str, Statement] = {}
        self.named: dict[str, Statement] = {}
        self.readers: dict[str, list[Statement]] = {}
        for statement in statements:
            for name in statement.reads:
                self.readers.setdefault(name, []).append(statement)
            if statement.kind is Kind.TARGET:
                continue
            table = self.random if statement.kind is Kind.RANDOM else self.named
            if earlier := table.get(statement.name) or self.random.get(statement.name):
                raise InputError(
                    f"`{statement.name}` is defined twice: here and on line {earlier.place.line}.",
                    statement.place,
                )
            table[statement.name] = statement

    @cached_property
    def used(self) -> frozenset[str]:
        return frozenset(name for statement in self.statements for name in statement.uses)

    def children(self, name: str) -> list[Statement]:
        """The `~` and `target +=` statements that read `name`, directly or through named values."""
        found: dict[Statement, None] = {}
        pending = [name]
        while pending:
            for reader in self.readers.get(pending.pop(), ()):
                if reader not in found:
                    found[reader] = None
                    pending += [reader.name] if reader.kind is Kind.NAMED else []
        return [statement for statement in found if statement.kind is not Kind.NAMED]

    def descendants(self, name: str) -> set[str]:
        found: set[str] = set()
        pending = [name]
        while pending:
            fresh = {r.name for r in self.readers.get(pending.pop(), ()) if r.kind is not Kind.TARGET} - found
            found |= fresh
            pending += fresh
        return found

    def is_outcome(self, name: str) -> bool:
        """Whether nothing depends on a random variable, but itself and what it depends on in turn."""
        return all(
            child.kind is Kind.RANDOM and name in self.descendants(child.name) | {child.name}
            for child in self.children(name)
        )

    def wanted(self, observed: Collection[str] | None) -> Wanted:
        defined = self.random.keys() | self.named.keys()
        outcomes = {name for name in self.random.keys() - self.named.keys() if self.is_outcome(name)}
        required = (self.used - defined - set(CONSTANTS)) | (outcomes if observed is None else set(observed))
        return Wanted(frozenset(required), frozenset(defined - required))

    def order(self, data: Collection[str]) -> list[Statement]:
        """The statements, each after those that it uses. Names in `data` need no statement."""
        definitions = {name: s for name, s in self.random.items() if name not in data} | self.named
        needs = {s: [definitions[name] for name in s.uses if name in definitions] for s in self.statements}
        for name in self.random.keys() & self.named.keys():
            needs[self.random[name]].append(self.named[name])
        rank = {statement: number for number, statement in enumerate(self.statements)}
        if all(rank[earlier] < rank[statement] for statement in needs for earlier in needs[statement]):
            return list(self.statements)
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            cycle = error.args[1]
            first = min(cycle, key=rank.__getitem__)
            through = "".join(f", through `{s.name}`" for s in cycle[1:] if s is not first)
            raise InputError(f"`{first.name}` depends on itself{through}.", first.place) from None


def is_literal(statement: Statement) -> bool:
    body = statement.body.operand if isinstance(statement.body, ast.UnaryOp) else statement.body
    return isinstance(body, ast.Constant)


def _is_discrete(statement: Statement) -> bool:
    match statement.body:
        case ast.Call(ast.Name(name)) if name in DISTRIBUTIONS:
            return DISTRIBUTIONS[name].is_discrete
    return False


def overrides(statement: Statement, columns: Mapping[str, Column]) -> bool:
    """Whether the data replaces this named value, as it may a literal."""
    return is_literal(statement) and statement.name in columns and not columns[statement.name].values.ndim


def captured(outline: Outline, columns: Mapping[str, Column], observed: Sequence[str] | None) -> set[str]:
    """The random variables whose values are the data of the same name."""
    if observed is not None:
        return _declared(outline, columns, observed)
    for name, statement in outline.named.items():
        if name in columns and not overrides(statement, columns):
            raise InputError(
                f"`{name}` is defined twice: here and in the data ({columns[name].place}). Rename it, or list "
                "the observed variables with `observed:`, after which the model's own names come first.",
                statement.place,
            )
    names = [name for name in outline.random if name in columns and name not in outline.named]
    for name in names:
        if not _is_discrete(outline.random[name]) and not outline.is_outcome(name):
            others = [other for other in names if other != name]
            raise InputError(
                f"`{name}` is in the data ({columns[name].place}), but other variables depend on it, as on a "
                f"parameter. If it is a parameter, write `observed: [{', '.join(others)}]`. "
                f"If it is observed, write `observed: [{', '.join(names)}]`.",
                outline.random[name].place,
            )
    return set(names)


def _declared(outline: Outline, columns: Mapping[str, Column], observed: Sequence[str]) -> set[str]:
    derived = outline.random.keys() & outline.named.keys()
    for name in observed:
        if name not in outline.random and not derived & outline.descendants(name):
            cause = f"`observed` lists `{name}`, but the model has no `{name} ~ ...`."
            raise InputError(cause + did_you_mean(name, outline.random), key=("observed",))
        if name not in columns and name not in derived:
            cause = f"`{name}` is observed, but is not in the data.{did_you_mean(name, columns)}"
            raise InputError(
                cause, outline.random[name].place if name in outline.random else None, ("observed",)
            )
    return set(observed) & outline.random.keys() - derived


def _is_nearly(name: str, other: str) -> bool:
    """Equal but for case and separators or, unless they are single letters, for one slip or a suffix."""
    a, b = sorted(("".join(filter(str.isalnum, word)).casefold() for word in (name, other)), key=len)
    if a == b:
        return True
    start = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(a))
    a_rest, b_rest = a[start:], b[start:]
    slips = a_rest == b_rest[1:], a_rest[1:] == b_rest[1:], a_rest == b_rest[1::-1] + b_rest[2:]
    return (len(b) > 1 and any(slips)) or (len(a) > 3 and bool(did_you_mean(a, [b])) and start > len(a) // 2)


def check_for_misspelt_outcomes(
    outline: Outline, columns: Mapping[str, Column], observed: Iterable[str]
) -> None:
    unused = [name for name in columns if name not in outline.used and name not in outline.random]
    for name in outline.random.keys() - set(observed) - outline.named.keys() if unused else ():
        if outline.is_outcome(name) and (near := next((c for c in unused if _is_nearly(name, c)), None)):
            raise InputError(
                f"`{name}` is not in the data, so it would be a parameter that nothing depends on. Did you mean "
                f"the column `{near}` ({columns[near].place})? If not, list what is observed with `observed:`.",
                outline.random[name].place,
            )
