"""From an action at symbolic n to its saddles at zero temperature."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import sympy as sp


def replica_limit(action: sp.Expr, n: sp.Symbol) -> sp.Expr:
    """Return the limit of action/n as n → 0. Since ⟨Z⁰⟩ = 1, the action must vanish there."""
    if (constant := sp.simplify(action.subs(n, 0))) != 0:
        raise ValueError(f"the action must vanish at n = 0, but it is {constant}")
    return sp.diff(action, n).subs(n, 0)


def saddle_equations(
    free_energy: sp.Expr, order_parameters: Sequence[sp.Symbol]
) -> dict[sp.Symbol, sp.Expr]:
    """Return the derivative with respect to each order parameter; at a saddle all vanish."""
    return {parameter: sp.diff(free_energy, parameter) for parameter in order_parameters}


def solve_saddle(
    equations: Iterable[sp.Expr], unknowns: Sequence[sp.Symbol]
) -> list[dict[sp.Symbol, sp.Expr]]:
    """Return every solution of rational equations, except those that sit on a pole."""
    fractions = [sp.fraction(sp.factor(equation)) for equation in equations]
    solutions = sp.solve([top for top, _ in fractions], unknowns, dict=True, simplify=False)
    return [
        {unknown: sp.factor(value) for unknown, value in solution.items()}
        for solution in solutions
        if all(sp.expand(bottom.subs(solution)) != 0 for _, bottom in fractions)
    ]


def zero_temperature(expression: sp.Expr, beta: sp.Symbol) -> sp.Expr:
    """Return the limit β → ∞."""
    return sp.limit(expression, beta, sp.oo)


def by_terms(expression: sp.Expr) -> sp.Expr:
    """Write a sum with one term for each denominator and logarithm, as people write an action."""
    groups: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in _terms(expression):
        rational, logarithm = term.as_independent(sp.log, as_Add=False)
        top, bottom = sp.fraction(sp.factor(rational))
        groups[bottom, logarithm.replace(sp.log, lambda x: sp.log(sp.factor(x)))] += top
    return sp.Add(*(sp.factor(top) * log / bottom for (bottom, log), top in groups.items()))


def _terms(expression: sp.Expr) -> Iterator[sp.Expr]:
    """Multiply out the numerators only."""
    for term in sp.Add.make_args(expression):
        bracket = next((factor for factor in sp.Mul.make_args(term) if factor.is_Add), None)
        if bracket is None:
            yield term
        else:
            for part in bracket.args:
                yield from _terms(term / bracket * part)
