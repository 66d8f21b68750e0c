"""Writes an expression as a textbook would: factored, each factor positive, and short."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import lcm

import sympy as sp
from sympy import Add, Basic, Expr, Mul, Piecewise, S, Symbol

from symrisk.algebra.bounds import Bounds, by_name
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import collected, factors_of, generators
from symrisk.algebra.gammas import align_gammas, as_gammas, gains_a_pole, lifts_a_pole
from symrisk.algebra.lengths import is_root_of_symbol, length
from symrisk.algebra.powers import in_basic_powers, join_powers, merge_powers, split_logs
from symrisk.algebra.rewriting import replaced

_GAMMA_LIKE = (sp.gamma, sp.beta, sp.factorial, sp.binomial, sp.rf, sp.polygamma, sp.harmonic)
#: A polynomial with more terms than this is not searched for its best grouping.
_MOST_TERMS_TO_GROUP = 16
#: A longer product is not tried as a sum.
_LONGEST_TO_REARRANGE = 200
#: A longer factor is oriented by its terms' signs, not by a proof.
_LONGEST_TO_ORIENT = 18


def tidy(expr: Basic, domain: Domain, prefer: Iterable[Expr] = ()) -> Basic:
    """The shortest of several equal forms of ``expr``. A denominator in ``prefer`` is kept as it is written."""
    return _Tidier(domain, tuple(prefer)).tidy(_with_one_index(domain.refine(S(expr)), domain))


def factored(expr: Expr, domain: Domain) -> Expr:
    """``expr`` as one product, however long."""
    return _Tidier(domain, ())._factored(expr)


def is_zero(expr: Expr, domain: Domain) -> bool:
    """Whether ``expr`` is proved to vanish throughout the domain."""
    return tidy(expr, domain) == 0


@dataclass(frozen=True)
class _Tidier:
    domain: Domain
    prefer: tuple[Expr, ...]

    def tidy(self, expr: Basic) -> Basic:
        return _remembered(self, expr) if isinstance(expr, Expr) and expr.args else self._tidy(expr)

    def _tidy(self, expr: Basic) -> Basic:
        check_deadline()
        if isinstance(expr, sp.MatrixBase):
            return expr.applyfunc(self.tidy)
        if not isinstance(expr, Expr) or not expr.args or expr.is_Matrix or isinstance(expr, sp.Indexed):
            return expr
        if isinstance(expr, Piecewise):
            return Piecewise(*((self.tidy(value), condition) for value, condition in expr.args))
        if expr.has(S.Infinity, S.NegativeInfinity, S.NaN, S.ComplexInfinity) or not expr.is_commutative:
            return expr
        if expr.is_Function:
            return self._inside(expr)
        if not (expr.is_Add or expr.is_Mul or expr.is_Pow):
            return expr
        plain, *others = dict.fromkeys(self._variants(expr))
        forms = [form for variant in (plain, *others) for form in self._forms(variant)]
        if not all(part.as_base_exp()[1].is_number for part in generators(expr)):
            forms += self._by_basic_powers(min(forms, key=length))
        # One product is easier to read, and to use, than a sum that is barely shorter.
        forms.sort(key=lambda form: length(form) * (1.08 if form.is_Add else 1) + form.is_Add)
        return self._preferred(next((form for form in forms if not lifts_a_pole(plain, form, self.domain)), plain))

    def _inside(self, part: Expr) -> Expr:
        """A generator with tidy arguments."""
        if part.is_Pow:
            return _Tidier(self.domain, ()).tidy(part.base) ** self.tidy(part.exp)
        return part.func(*map(self.tidy, part.args)) if part.is_Function and not isinstance(part, sp.hyper) else part

    def _variants(self, expr: Expr) -> Iterator[Expr]:
        """Equal expressions in different generators."""
        parts = {part for part in generators(expr) if part.args}
        expr = replaced(expr, {part: self.tidy(part) if part.is_Function else self._inside(part) for part in parts})
        variants = [expr]
        if parts and expr.has(sp.log):
            variants.append(split_logs(expr, self.domain))
        if parts and len(expr.atoms(*_GAMMA_LIKE)) > 1:
            spelled = as_gammas(variants[-1])
            lowered = align_gammas(spelled)
            variants += [] if gains_a_pole(spelled, lowered, self.domain) else [lowered]
            variants.append(align_gammas(spelled, upward=True))
        yield from variants
        if any(isinstance(part, sp.exp) or (part.is_Pow and not is_root_of_symbol(part)) for part in parts):
            for variant in variants:
                yield self._retouched(merge_powers(variant, self.domain))
            if expr.has(Add) and length(expr) < 150:
                yield self._retouched(merge_powers(_distributed(variants[-1]), self.domain))

    def _by_basic_powers(self, expr: Expr) -> Iterator[Expr]:
        """Forms in which powers whose exponents differ by a number, or by a factor, have been collected."""
        plain, restore = in_basic_powers(expr, self.domain)
        if not restore or length(expr) > _LONGEST_TO_REARRANGE:
            return
        plain, restore = _with_decays(plain, restore)
        forms = [self._factored(plain)]
        if plain.has(Add) and len(restore) <= 6:
            groups: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
            for term in Add.make_args(_distributed(plain, lambda part: part in restore)):
                coefficient, marked = term.as_independent(*restore, as_Add=False)
                groups[marked] += coefficient
            forms.append(Add(*(self._factored(part, is_term=True, times=marked) for marked, part in groups.items())))
        for form in forms:
            merged = self._retouched(merge_powers(form.xreplace(restore), self.domain))
            yield from (
                merged,
                join_powers(merged, self.domain),
                join_powers(self._retouched(form.xreplace(restore)), self.domain),
            )

    def _retouched(self, expr: Expr) -> Expr:
        powers = {part for part in generators(expr) if isinstance(part, sp.exp) or part.is_Pow}
        return replaced(expr, {part: part.as_base_exp()[0] ** self.tidy(part.as_base_exp()[1]) for part in powers})

    def _forms(self, expr: Expr) -> Iterator[Expr]:
        whole = self._factored(expr)
        yield whole
        if length(whole) <= 6:
            return
        # Many terms with nothing but powers in them are a polynomial multiplied out, which is never the shorter.
        is_multiplied_out = len(expr.args) > 4 and not any(term.has(Add, sp.Function) for term in expr.args)
        if expr.is_Add and len(expr.args) <= _MOST_TERMS_TO_GROUP and not is_multiplied_out:
            terms = [self._factored(term, is_term=True) for term in expr.args]
            yield Add(*terms)
            powers = [term.as_powers_dict() for term in terms]
            shared = {base: [one.get(base, S.Zero) for one in powers] for base in powers[0] if not base.is_number}
            common = Mul(
                *(b ** min(ks, key=abs) for b, ks in shared.items() if all(k.is_Rational and k * ks[0] > 0 for k in ks))
            )
            if common != 1:
                yield common * Add(*(term / common for term in terms))
        elif expr.is_Mul and any(factor.is_Add for factor in expr.args) and length(whole) <= _LONGEST_TO_REARRANGE:
            termwise = Mul(*(Add(*map(self._factored, Add.make_args(factor))) for factor in expr.args))
            if length(termwise) < length(whole) - 1.5:  # its factors are neither split nor oriented
                yield termwise
        if length(whole) > _LONGEST_TO_REARRANGE:
            return
        sums = [factor for factor in Mul.make_args(whole) if factor.is_Add]
        rest = Mul(*(factor for factor in Mul.make_args(whole) if not factor.is_Add))
        if len(sums) == 1 and len(sums[0].args) <= 6 and not rest.is_number:
            yield Add(*(self._factored(term * rest, is_term=True) for term in sums[0].args))
        if any(map(_is_special, generators(expr))):
            groups: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
            for term in Add.make_args(_distributed(expr)):
                marked = Mul(*(factor for factor in Mul.make_args(term) if _is_special(factor)))
                groups[marked] += term / marked
            yield Add(*(self._factored(part, is_term=True, times=marked) for marked, part in groups.items()))
            # e^(a + b) − e^a is e^a (e^b − 1).
            marks = [marked for marked in sorted(groups, key=sp.default_sort_key) if marked.has(sp.exp, sp.Pow)]
            for taken in marks if 2 <= len(marks) == len(groups) <= 3 else ():
                quotients = (
                    part * self._retouched(merge_powers(one / taken, self.domain)) for one, part in groups.items()
                )
                yield self._factored(Add(*quotients), times=taken)

    def _factored(self, expr: Expr, depth: int = 0, *, is_term: bool = False, times: Expr = S.One) -> Expr:
        """As one product. A term of a sum may keep a leading minus, which a whole answer is better without."""
        rational, restore = _rationalised(expr)
        constant, factors = factors_of(rational)
        restored = collected((factor.xreplace(restore), power) for factor, power in factors.items())
        found: list[tuple[Expr, int]] = []
        unsigned = {}  # each of these factors can take up a leading minus
        for factor, power in restored.items():
            if factor.is_Add:
                signs = self._signs_of(factor)
                if signs <= {-1, 0} or (not signs <= {0, 1} and _reads_backward(factor)):
                    factor, constant = -factor, constant * (-1) ** (power % 2)
                if {-1, 1} <= signs and power % 2 and any(term.could_extract_minus_sign() for term in factor.args):
                    unsigned[factor] = len(found)
            found.append((factor, power))
        if constant.p < 0 and unsigned and not is_term:
            free = unsigned[by_name(unsigned)[-1]] if len(unsigned) > 1 else min(unsigned.values())
            constant, found[free] = -constant, (-found[free][0], found[free][1])
        grouped = ((self._grouped(factor, depth), power) for factor, power in _conjugates_joined(found))
        return Mul(constant, times, *(factor if power == 1 else factor**power for factor, power in grouped))

    def _signs_of(self, factor: Expr) -> frozenset[int]:
        """Only the look of the answer depends on this, so a long proof is not worth its time."""
        minus = sum(term.as_coeff_Mul()[0].is_negative for term in factor.args)
        if minus in (0, len(factor.args)):
            return frozenset({-1 if minus else 1})
        symbols = factor.free_symbols
        if (
            len(symbols) == 1
            and (symbol := next(iter(symbols))).is_integer
            and self.domain.bounds(symbol).upper.is_infinite
        ):
            terms = [term.as_coeff_Mul() for term in factor.args]
            if all(rest is S.One or rest == symbol or (is_root_of_symbol(rest)) for _, rest in terms):
                leading, _ = max(terms, key=lambda term: 0 if term[1] is S.One else term[1].as_base_exp()[1])
                return frozenset({-1 if leading < 0 else 1})
        unbounded = any(self.domain.bounds(one) == Bounds() for one in symbols if one.is_Symbol and one in factor.args)
        if unbounded or length(factor) > _LONGEST_TO_ORIENT:
            return frozenset({-1, 1})
        return self.domain.without_search.signs(factor)

    def _grouped(self, polynomial: Expr, depth: int) -> Expr:
        """An irreducible polynomial, collected in whichever variable makes it shortest."""
        if not polynomial.is_Add or not 3 <= len(polynomial.args) <= _MOST_TERMS_TO_GROUP * 200 or depth > 1:
            return polynomial
        forms, is_short = [polynomial], len(polynomial.args) <= _MOST_TERMS_TO_GROUP
        symbols = by_name({part for part in generators(polynomial) if part.is_Symbol})
        parameters = [symbol for symbol in symbols if not symbol.is_integer]
        keys = {tuple(parameters): None} | {(symbol,): None for symbol in symbols if is_short and depth == 0}
        partitions = []
        for kept in keys if len(symbols) > 1 else ():
            groups: dict[Expr, list[Expr]] = defaultdict(list)
            for term in polynomial.args:
                groups[Mul(*(f for f in Mul.make_args(term) if f.as_base_exp()[0] in kept))].append(term)
            partitions.append(list(groups.values()))
        if len(polynomial.args) <= 4 and len(parameters) == len(symbols):
            number, varying = ([term for term in polynomial.args if term.is_number is side] for side in (True, False))
            # 1 + 18θ(1 − θ) is a textbook's form, and 4 − w(8 − 5w) is not.
            if len(set(generators(polynomial))) > 1 or len({abs(term.as_coeff_Mul()[0]) for term in varying}) == 1:
                partitions.append([number, varying])
        for parts in partitions:
            if 1 < sum(map(bool, parts)) < len(polynomial.args):
                forms.append(Add(*(self._factored(Add(*part), depth + 1, is_term=True) for part in parts)))
        return min(forms, key=length) if len(forms) > 1 else polynomial

    def _preferred(self, expr: Expr) -> Expr:
        """Write 1/(1 + √n)² as n/(n + √n)² if n + √n is the estimator's own denominator."""
        for wanted in self.prefer:
            rational, restore = _rationalised(wanted)
            sums = [factor.xreplace(restore) for factor in factors_of(rational)[1] if factor.is_Add]
            if len(sums) != 1 or sums[0] == wanted:
                continue
            scale = self._factored(wanted / sums[0])
            terms = []
            for term in Add.make_args(expr):
                power = term.as_powers_dict().get(sums[0], S.Zero)
                keep = power.is_negative and scale.free_symbols
                terms.append(_times(term / sums[0] ** power, scale**-power, wanted**power) if keep else term)
            expr = Add(*terms)
        return expr


def _with_decays(plain: Expr, restore: dict[Expr, Expr]) -> tuple[Expr, dict[Expr, Expr]]:
    """What is a polynomial in e⁻ˣ is written in that, and not as a fraction in eˣ."""
    for name, power in restore.items():
        if isinstance(power, sp.exp) and not power.args[0].could_extract_minus_sign():
            constant, factors = factors_of(plain.xreplace({name: 1 / name}))
            if factors and all(times > 0 for factor, times in factors.items() if factor.has(name)):
                plain = Mul(constant, *(factor**times for factor, times in factors.items()))
                restore = restore | {name: 1 / power}
    return plain, restore


def _times(term: Expr, scale: Expr, divisor: Expr) -> Expr:
    """The product, with ``scale`` taken into the sum in ``term`` if that is shorter: 2np + √n for √n(2√n p + 1)."""
    content, rest = term.as_content_primitive()
    forms = [Mul(content, rest, scale, divisor)]
    if rest.is_Add:
        forms.append(Mul(content, sp.expand_mul(rest * scale), divisor))
    return min(forms, key=length)


@lru_cache(maxsize=1024)
def _remembered(tidier: _Tidier, expr: Expr) -> Basic:
    return tidier._tidy(expr)


def _with_one_index(expr: Basic, domain: Domain) -> Basic:
    """Sums that differ only in the name of their index become one and the same, or the number that it is said to be."""
    totals = expr.atoms(sp.Sum)
    equations = [fact for fact in domain.facts if isinstance(fact, sp.Eq)] if totals else []
    first = {fact.lhs.as_dummy(): fact.rhs for fact in equations if isinstance(fact.lhs, sp.Sum) and fact.rhs.is_number}
    if not first and len({total.variables[0] for total in totals}) < 2:
        return expr
    return expr.xreplace({total: first.setdefault(total.as_dummy(), total) for total in sorted(totals, key=sp.srepr)})


def _reads_backward(factor: Expr) -> bool:
    """3 − n does, and so does −a + b − c."""
    varying = [term for term in factor.args if not term.is_number]
    minus = [term.could_extract_minus_sign() for term in (varying if len(factor.args) == 2 else factor.args)]
    return 2 * sum(minus) > len(minus)


def _is_special(factor: Expr) -> bool:
    base, exponent = factor.as_base_exp()
    return not exponent.is_Rational or base.is_Function or isinstance(base, sp.Sum)


def _distributed(expr: Expr, is_special: Callable[[Expr], bool] = _is_special) -> Expr:
    """Multiply out the sums that hold special functions, and no others."""
    if expr.is_Add:
        return Add(*(_distributed(term, is_special) for term in expr.args))
    terms = [S.One]
    for factor in Mul.make_args(expr):
        base, exponent = factor.as_base_exp()
        if base.is_Add and exponent.is_Integer and 0 < exponent <= 4 and any(map(is_special, generators(base))):
            for _ in range(exponent):
                terms = [term * part for term in terms for part in Add.make_args(_distributed(base, is_special))]
        else:
            terms = [term * factor for term in terms]
    return Add(*terms)


def _rationalised(expr: Expr) -> tuple[Expr, dict[Expr, Expr]]:
    """``expr`` with n = s² wherever √n occurs, and the way back."""
    degrees: dict[Expr, int] = {}
    for part in generators(expr):
        if is_root_of_symbol(part) and part.base.is_nonnegative:
            degrees[part.base] = lcm(degrees.get(part.base, 1), part.exp.q)
    roots = {symbol: Symbol(f"_root{place}", positive=True) for place, symbol in enumerate(by_name(degrees))}

    def rewrite(part: Expr) -> Expr:
        if part in roots:
            return roots[part] ** degrees[part]
        if part.is_Add or part.is_Mul or (part.is_Pow and (part.exp.is_Integer or is_root_of_symbol(part))):
            return part.func(*map(rewrite, part.args))
        return part

    rational = rewrite(expr) if roots else expr
    if any(part.is_Pow and part.base.is_Rational and part.exp.is_Rational for part in generators(rational)):
        rational = _with_reduced_surds(rational)
    return rational, {root: symbol ** sp.Rational(1, degrees[symbol]) for symbol, root in roots.items()}


def _with_reduced_surds(expr: Expr) -> Expr:
    """Factoring takes √10 for a variable. Multiplying the numerator out lets (√10)² become 10."""
    constant, factors = factors_of(expr)
    return Mul(constant, *(factor**power for factor, power in factors.items()))


def _conjugates_joined(factors: list[tuple[Expr, int]]) -> list[tuple[Expr, int]]:
    """(√n − 1)(√n + 1) is n − 1 again, and (N − 1)(N + 1) is N² − 1."""
    joined = list(factors)
    for first, (left, power) in enumerate(factors):
        for second, (right, other_power) in enumerate(factors[:first]):
            pair = left.is_Add and right.is_Add and len(left.args) == len(right.args) == 2 and power == other_power
            if pair and joined[first][1] and joined[second][1]:
                product = sp.expand_mul(left * right)
                if len(product.args) == 2 and length(product) < length(left) + length(right) - 0.5:
                    joined[first], joined[second] = (product, power), (right, 0)
    return joined
