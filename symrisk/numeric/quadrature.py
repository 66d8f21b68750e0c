"""Iterated integrals and sums over a few variables. All the inner integrals of one level are done at once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from sympy import Basic, Expr

from symrisk.model.families.base import Piece
from symrisk.numeric.arrays import Array, CannotTell, log_sum, no_nan, np
from symrisk.numeric.charts import Chart, Place, centred, charts_over, padded, reaching, zeros
from symrisk.numeric.counting import Terms, terms_between
from symrisk.numeric.effort import Effort
from symrisk.numeric.kronrod import Panels, kronrod_rule
from symrisk.numeric.scope import Scope, symbols_in
from symrisk.numeric.variables import Columns, Table, Variable, end_gaps, rows_of

#: The first axis of every result: the integral, the integral of the absolute value, and an estimate of the error.
VALUE, SIZE, ERROR = range(3)
#: Below this weight an undefined or infinite value is put down to rounding, as 1/(x − y) where x − y rounds to 0.
NEGLIGIBLE = 1e-13
_CHUNK = 1500
_MOST_ROUNDS = 30


class Tilt(NamedTuple):
    """A further factor of the weight, such as a likelihood, that depends on the first ``levels`` variables."""

    log: Callable[[Scope], Array]
    levels: int
    #: What was found out about the weight, for the next integral against the same one.
    found: dict[Any, Any]


class Sweep(NamedTuple):
    """One integrand for each of the ``values`` of ``symbol``."""

    expr: Expr
    symbol: Basic
    values: Array

    def __call__(self, scope: Scope) -> Array:
        return scope.binding(self.symbol, self.values[:, None, None], None)(self.expr)


class Quadrature:
    """The integrals of ``integrands`` against the joint law of ``variables``, the first of them outermost.

    With a ``tilt``, the weight is divided by ``exp(self.offset)``, a rough value of its total.
    """

    def __init__(
        self,
        variables: Sequence[Variable | Table],
        integrands: Sequence[Any],
        fixed: Mapping[Any, Any],
        effort: Effort,
        tilt: Tilt | None = None,
    ) -> None:
        self.variables, self.integrands, self.fixed, self.effort, self.tilt = variables, integrands, fixed, effort, tilt
        self.offset = 0.0
        #: Set this to a list to be given the nodes and log-weights of a one-variable rule.
        self.nodes: list[tuple[Array, Array]] | None = None
        #: Whether a density was past the range of doubles, and so taken for zero, beside mass that counts.
        self.met_overflow = False
        self._width = sum(len(one.values) if isinstance(one, Sweep) else 1 for one in integrands)
        self._work = 0
        self._shared: dict[tuple[int, Piece], list[Chart]] = {} if tilt is None else tilt.found
        self._smooth: set[int] = set()

    def totals(self, columns: Columns | None = None) -> Array:
        """Indexed by VALUE, SIZE or ERROR, then by integrand, then by row of ``columns``."""
        columns = columns or {}
        count = max((len(column) for column in columns.values()), default=1)
        if self.tilt is not None:
            if "offset" not in self.tilt.found:
                self.tilt.found["offset"] = float(self._rough_log_mass(0, columns, np.zeros((count, 1))).max())
            self.offset = self.tilt.found["offset"]
            if not np.isfinite(self.offset):
                raise CannotTell("the weight is zero everywhere")
        return self._inner(0, columns, np.full((count, 1), -self.offset))[..., 0]

    def charts(self, level: int, piece: Piece, columns: Columns, count: int) -> list[Chart]:
        """The axes for one piece of a variable's law, in each of ``count`` rows."""
        if not self._is_shared(level, columns):
            return self._charts(level, piece, columns, count)
        if (level, piece) not in self._shared:
            self._shared[level, piece] = self._charts(level, piece, {}, 1)
        return [_repeated(chart, count) for chart in self._shared[level, piece]]

    def _charts(self, level: int, piece: Piece, columns: Columns, count: int) -> list[Chart]:
        density = partial(self._guide, level, piece, columns)
        return [reaching(chart, density, self.effort.depth) for chart in self._centred(level, piece, columns, count)]

    def terms(self, level: int, piece: Piece, columns: Columns, count: int, dense: int) -> Terms:
        """The terms for one range of a discrete variable. Their masses include the tilt."""
        key = self.variables[level].keys[0]

        def log_mass(k: Array) -> Array:
            self._spend(k.size)
            at = {**columns, key: k}
            return self._rough_log_mass(level + 1, at, self._scope(at).log_abs(piece.weight) + 0 * k)

        lower, upper = (end[:, None] for end in self._ends(piece, columns, count))
        return terms_between(lower, upper, log_mass, self.effort.depth, dense)

    def log_density(self, level: int, piece: Piece, columns: Columns, chart: Chart, place: Place) -> Array:
        return self._scope(self._placed(level, piece, columns, chart, place)).log_abs(piece.weight)

    def _inner(self, level: int, columns: Columns, log_weight: Array) -> Array:
        """The totals over the variables from ``level`` on, times the weight, at each entry of a matrix of nodes."""
        if level == len(self.variables):
            return self._weighted_integrands(columns, log_weight)
        totals = np.zeros((3, self._width, log_weight.size))
        for rows, batch in _batches(columns, log_weight):
            totals[..., rows] = self._over_variable(level, batch, log_weight.reshape(-1, 1)[rows])
        return totals.reshape(3, -1, *log_weight.shape)

    def _weighted_integrands(self, columns: Columns, log_weight: Array) -> Array:
        self._spend(log_weight.size)
        scope = self._scope(columns)
        weight = np.exp(log_weight if self.tilt is None else no_nan(log_weight + self.tilt.log(scope)))
        totals = np.zeros((3, self._width, *weight.shape))
        place = 0
        for integrand in self.integrands:
            width = len(integrand.values) if isinstance(integrand, Sweep) else 1
            totals[VALUE, place : place + width] = scope(integrand) * weight
            place += width
        if not (sound := np.isfinite(totals[VALUE])).all():
            totals[VALUE][~sound & (weight < NEGLIGIBLE)] = 0
        np.abs(totals[VALUE], out=totals[SIZE])
        return totals

    def _over_variable(self, level: int, columns: Columns, log_weight: Array) -> Array:
        variable = self.variables[level]
        if isinstance(variable, Table):
            return self._over_table(level, variable, columns, log_weight)
        over = {"point": self._over_point, "integers": self._over_integers, "interval": self._over_interval}
        return sum(over[piece.kind](level, piece, columns, log_weight) for piece in variable.pieces)

    def _over_table(self, level: int, table: Table, columns: Columns, log_weight: Array) -> Array:
        totals, step = 0.0, max(40 * _CHUNK // len(log_weight), 1)
        for start in range(0, len(table.log_weights), step):
            part = np.s_[None, start : start + step]
            at = {**columns, **rows_of(table.columns, part)}
            totals += self._inner(level + 1, at, log_weight + table.log_weights[part]).sum(axis=-1)
        return totals

    def _over_point(self, level: int, piece: Piece, columns: Columns, log_weight: Array) -> Array:
        at, log_mass = self._at_point(level, piece, columns, len(log_weight))
        if self.nodes is not None:
            self.nodes.append((at[self.variables[level].keys[0]], log_mass))
        return self._inner(level + 1, at, log_weight + log_mass)[..., 0]

    def _over_integers(self, level: int, piece: Piece, columns: Columns, log_weight: Array) -> Array:
        count = len(log_weight)
        is_last = level == len(self.variables) - 1
        dense = int(np.clip(self.effort.budget // 8 // count, 50, 8000 if is_last else 150))
        shared = self._is_shared(level, columns)
        terms = self.terms(level, piece, {} if shared else columns, 1 if shared else count, dense)
        at = {**columns, self.variables[level].keys[0]: terms.k}
        log_mass = terms.log_mass
        if self._tilt_at(level):
            log_mass = np.where(log_mass > -np.inf, self._scope(at).log_abs(piece.weight), -np.inf)
        if self.nodes is not None:
            self.nodes.append((terms.k, log_mass + np.log(terms.spans)))
        each = self._inner(level + 1, at, log_weight + log_mass)
        totals = (each * terms.spans).sum(axis=-1)
        totals[ERROR] += np.abs((each[VALUE] * terms.changes).sum(axis=-1)) + (each[SIZE] * terms.cut).sum(axis=-1)
        return totals

    def _over_interval(self, level: int, piece: Piece, columns: Columns, log_weight: Array) -> Array:
        totals = np.zeros((3, self._width, len(log_weight)))
        for chart in self.charts(level, piece, columns, len(log_weight)):
            totals += _by_row(self._adaptive(level, piece, columns, log_weight, chart), chart.rows, len(log_weight))
        return totals

    def _adaptive(self, level: int, piece: Piece, columns: Columns, log_weight: Array, chart: Chart) -> Array:
        """Gauss–Kronrod quadrature on each axis of the chart, halving the panels on which the two rules differ."""
        panels = self._first_panels(level, piece, columns, chart)
        # A jump that involves an inner variable cannot be located in advance.
        rule = kronrod_rule(with_probes=level not in self._smooth and level < len(self.variables) - 1)
        totals, most = np.zeros((3, self._width, len(chart))), 4 * len(panels.owner) + 20
        for rounds in range(_MOST_ROUNDS):
            part = chart.take(panels.owner)
            place = part.at(panels.nodes(rule))
            at = self._placed(level, piece, columns, part, place)
            log_density = self._scope(at).log_abs(piece.weight) + place.log_slope
            self.met_overflow |= not np.all(log_density < np.inf)
            log_density = no_nan(log_density)
            heights = self._inner(level + 1, at, log_weight[part.rows] + log_density)
            half = (panels.right - panels.left) / 2
            if (half < 1e-6).any():  # so near a pole that rounding can hit it
                heights[:, ~np.isfinite(heights[VALUE]) & (half < 1e-6)[:, None]] = 0
            sums = heights @ rule.weights * half
            gap = np.abs(heights[VALUE] @ rule.nulls).sum(axis=-1) * half
            sizes = totals[SIZE] + _by_row(sums[SIZE], panels.owner, len(chart))
            allowed = self.effort.accuracy * np.maximum(sizes, sizes.mean(axis=1, keepdims=True))
            rough = (gap > allowed[:, panels.owner] + sums[ERROR]).any(axis=0)
            if rounds == _MOST_ROUNDS - 1 or rough.sum() > most:
                rough[:] = False
            beyond = heights[SIZE, ..., 0] * (panels.left == part.start[:, 0])
            beyond += heights[SIZE, ..., -1] * (panels.right == part.stop[:, 0])
            sums[ERROR] += gap + 3 * beyond
            totals += _by_row(sums[..., ~rough], panels.owner[~rough], len(chart))
            if self.nodes is not None:
                self.nodes.append((place.x[~rough], (log_density + np.log(half[:, None] * rule.weights))[~rough]))
            if not rough.any():
                break
            panels = panels.take(rough).halved()
        return totals

    def _first_panels(self, level: int, piece: Piece, columns: Columns, chart: Chart) -> Panels:
        """The standard cuts of each axis, and one more at every kink, jump and pole of the integrands."""
        cuts = np.concatenate([chart.start, np.clip(self.effort.cuts, chart.start, chart.stop), chart.stop], axis=1)

        def switches(owners: Array, t: Array) -> Array:
            part = chart.take(owners)
            found = self._switches(level, self._placed(level, piece, columns, part, part.at(t)), self.integrands)
            if not found:
                self._smooth.add(level)
            return _stacked(found, t.shape)

        if level not in self._smooth:
            rounds = 5 if len(chart) < 20 else 3
            inside = cuts[:, :-1, None] + np.diff(cuts)[:, :, None] * np.linspace(0, 1, 5, endpoint=False)
            owners, found = zeros(
                switches, np.concatenate([inside.reshape(len(chart), -1), chart.stop], axis=1), rounds
            )
            cuts = np.sort(np.concatenate([cuts, padded(owners, found, chart.stop)], axis=1), axis=1)
        owner, place = np.nonzero(np.diff(cuts) > 0)
        return Panels(owner, cuts[owner, place], cuts[owner, place + 1])

    def _centred(self, level: int, piece: Piece, columns: Columns, count: int) -> Iterator[Chart]:
        """The piece cut where its density or the tilt has a kink or a jump, with the mode of each part."""
        density = partial(self._guide, level, piece, columns)
        for entire in charts_over(np.arange(count), *self._ends(piece, columns, count)):

            def switches(owners: Array, s: Array, entire: Chart = entire) -> Array:
                part = entire.take(owners)
                at = self._placed(level, piece, columns, part, part.stretched(s))
                return _stacked(
                    self._switches(level, at, [lambda scope: scope.log_abs(piece.weight), self._tilt_at(level)]),
                    s.shape,
                )

            owners, found = zeros(switches, entire.scan(), 6)
            parts = [entire]
            if len(owners):
                inside = padded(owners, entire.take(owners).stretched(found[:, None]).x[:, 0], entire.upper)
                cuts = np.sort(np.concatenate([entire.lower, inside, entire.upper], axis=1), axis=1)
                lower, upper = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
                is_sliver = upper - lower < 1e-12 * np.abs(lower)
                parts = charts_over(np.repeat(entire.rows, cuts.shape[1] - 1), lower, np.where(is_sliver, lower, upper))
                if not self._tilt_at(level + 1):
                    parts = [part.take(_has_mass(part, density)) for part in parts]
            yield from filter(len, (centred(part, density) for part in parts if len(part)))

    def _guide(self, level: int, piece: Piece, columns: Columns, chart: Chart, place: Place) -> Array:
        """The log-density by which a variable's mass is found: its own, and roughly the tilt's share."""
        self._spend(place.x.size // 4)
        at = self._placed(level, piece, columns, chart, place)
        return self._rough_log_mass(level + 1, at, self._scope(at).log_abs(piece.weight) + np.zeros(place.x.shape))

    def _rough_log_mass(self, level: int, columns: Columns, log_weight: Array) -> Array:
        """``log_weight`` plus the log of the tilt's integral over the variables from ``level`` on: height × width."""
        if self.tilt is None or level > self.tilt.levels:
            return log_weight
        if level == self.tilt.levels:
            return no_nan(log_weight + self.tilt.log(self._scope(columns)))
        variable, masses = self.variables[level], np.full(log_weight.size, -np.inf)
        assert isinstance(variable, Variable)
        for rows, batch in _batches(columns, log_weight):
            for piece in variable.pieces:
                if piece.kind == "interval":
                    for chart in self._centred(level, piece, batch, len(rows)):
                        np.logaddexp.at(masses, rows[chart.rows], (chart.peak + np.log(2.5 * chart.width))[:, 0])
                elif piece.kind == "integers":
                    np.logaddexp.at(masses, rows, log_sum(self.terms(level, piece, batch, len(rows), 50).log_mass))
                else:
                    mass = self._rough_log_mass(level + 1, *self._at_point(level, piece, batch, len(rows)))
                    np.logaddexp.at(masses, rows, mass[:, 0])
        return no_nan(log_weight + masses.reshape(log_weight.shape))

    def _at_point(self, level: int, piece: Piece, columns: Columns, count: int) -> tuple[Columns, Array]:
        at = {**columns, self.variables[level].keys[0]: self._ends(piece, columns, count)[0][:, None]}
        return at, no_nan(self._scope(at).log_abs(piece.weight)) + np.zeros((count, 1))

    def _placed(self, level: int, piece: Piece, columns: Columns, chart: Chart, place: Place) -> Columns:
        (key,) = self.variables[level].keys
        at = rows_of(columns, chart.rows)
        for gap, end in end_gaps(key, piece):
            at[gap] = place.gaps[end] + np.abs((chart.lower, chart.upper)[end] - self._scope(at)(piece[1 + end]))
        return at | {key: place.x}

    def _switches(self, level: int, columns: Columns, functions: Sequence[Any]) -> dict[Hashable, Array]:
        """Those that depend on an inner variable come out as nan, and so never change sign."""
        inner = {key: np.full((1, 1), np.nan) for variable in self.variables[level + 1 :] for key in variable.keys}
        found: dict[Hashable, Array] = {}
        scope = Scope({**self.fixed, **columns, **inner}, found)
        for function in functions:
            scope(function)
        return found

    def _is_shared(self, level: int, columns: Columns) -> bool:
        variable = self.variables[level]
        assert isinstance(variable, Variable)
        return not columns or not (self._tilt_at(level) or variable.needs & _symbols_of(columns))

    def _tilt_at(self, level: int) -> Callable[[Scope], Array] | None:
        return self.tilt.log if self.tilt is not None and level < self.tilt.levels else None

    def _ends(self, piece: Piece, columns: Columns, count: int) -> tuple[Array, Array]:
        scope = self._scope(columns)
        return (scope(piece.lower) + np.zeros((count, 1)))[:, 0], (scope(piece.upper) + np.zeros((count, 1)))[:, 0]

    def _scope(self, columns: Columns) -> Scope:
        return Scope({**self.fixed, **columns})

    def _spend(self, evaluations: int) -> None:
        self._work += evaluations
        if self._work > 8 * self.effort.budget:
            raise CannotTell("the quadrature needs too many points")


def _symbols_of(columns: Columns) -> frozenset[Basic]:
    return frozenset().union(*map(symbols_in, columns))


def _batches(columns: Columns, log_weight: Array) -> Iterator[tuple[Array, Columns]]:
    """The entries of a matrix of nodes that have any weight, as columns of a manageable length."""
    flat = {key: np.broadcast_to(column, log_weight.shape).reshape(-1, 1) for key, column in columns.items()}
    (live,) = np.nonzero(log_weight.ravel() > -np.inf)
    for start in range(0, len(live), _CHUNK):
        yield live[start : start + _CHUNK], rows_of(flat, live[start : start + _CHUNK])


def _by_row(values: Array, rows: Array, count: int) -> Array:
    """Adds up the entries of the last axis that belong to the same row."""
    if count == 1:
        return values.sum(axis=-1, keepdims=True)
    lines = values.reshape(int(np.prod(values.shape[:-1])), len(rows))
    return np.array([np.bincount(rows, line, count) for line in lines]).reshape(*values.shape[:-1], count)


def _repeated(chart: Chart, count: int) -> Chart:
    copies = chart.take(np.tile(np.arange(len(chart)), count))
    return Chart(np.repeat(np.arange(count), len(chart)), *list(vars(copies).values())[1:])


def _stacked(switches: Mapping[Hashable, Array], shape: tuple[int, int]) -> Array:
    layers = (np.broadcast_to(value, value.shape[:-2] + shape).reshape(-1, *shape) for value in switches.values())
    return np.concatenate([np.empty((0, *shape)), *layers])


def _has_mass(chart: Chart, log_density: Callable[[Chart, Place], Array]) -> Array:
    """Between two cuts a density is zero throughout or nowhere."""
    return log_density(chart, chart.stretched(np.zeros((len(chart), 1))))[:, 0] > -np.inf
