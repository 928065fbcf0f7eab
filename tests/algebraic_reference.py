"""When a vertex and a face, or two edges, first meet: by Gram determinants and Sturm sequences.

The elements meet when a corner, a side or the inside of one meets such a part of the other, at just
one point. That is a linear system, `offset = sum(share * direction)`. It has a solution when the
Gram determinant of the directions and the offset is 0, and Cramer's rule gives the shares.

A polynomial is a list of exact numbers from the constant upwards, and ends in one that is not 0.
"""

import functools
import itertools
import math
from fractions import Fraction

from tests.element_reference import rational

PRECISION = Fraction(1, 2**64)  # relative to a time, and well below its ulp


def plus(*terms):
    total = [sum(column) for column in itertools.zip_longest(*terms, fillvalue=0)]
    while total and not total[-1]:
        total.pop()
    return total


def negated(p):
    return [-x for x in p]


def product(p, q):
    return plus(*([0] * k + [x * y for y in q] for k, x in enumerate(p)))


def derivative(p):
    return [k * x for k, x in enumerate(p)][1:]


def value(p, time):
    return functools.reduce(lambda total, x: total * time + x, reversed(p), 0)


def divided(p, q):
    """The quotient and the remainder."""
    quotient = []
    while len(p) >= len(q):
        term = [0] * (len(p) - len(q)) + [Fraction(p[-1], q[-1])]
        quotient, p = plus(quotient, term), plus(p, negated(product(term, q)))
    return quotient, p


def sturm_chain(p, q):
    chain = [p]
    while q:
        chain.append(q)
        q = negated(divided(*chain[-2:])[1])
    return chain


def sign_changes(chain, time):
    signs = [x > 0 for p in chain if (x := value(p, time))]
    return sum(a != b for a, b in itertools.pairwise(signs))


def isolated_roots(p, chain, low, high):
    """Each root in (low, high], in order, as itself twice or as two non-roots round it."""
    count = sign_changes(chain, low) - sign_changes(chain, high)
    if count == 1 and not value(p, high):
        yield high, high
    elif count == 1 and value(p, low):
        yield low, high
    elif count:
        yield from isolated_roots(p, chain, low, (low + high) / 2)
        yield from isolated_roots(p, chain, (low + high) / 2, high)


def is_positive(q, p, low, high):
    """Whether `q` is above 0 at the one root of `p` in an interval, by the Sturm-Tarski theorem."""
    if low == high:
        return value(q, low) > 0
    chain = sturm_chain(p, product(derivative(p), q))
    return sign_changes(chain, low) > sign_changes(chain, high)


def determinant(rows):
    if not rows:
        return [1]
    minors = (determinant([row[:k] + row[k + 1 :] for row in rows[1:]]) for k in range(len(rows)))
    terms = map(product, rows[0], minors)
    return plus(*(negated(term) if k % 2 else term for k, term in enumerate(terms)))


def gram(left, right):
    return determinant([[plus(*map(product, u, v)) for v in right] for u in left])


def first_root(p, positives):
    """Two times round the first root in [0, 1] at which all of `positives` are above 0, or None.

    If `p` is always 0, any later start of that state is a meeting of smaller parts.
    """
    if not value(p, 0) and all(value(q, 0) > 0 for q in positives):
        return 0, 0
    if len(p) < 2:
        return None
    p = divided(p, sturm_chain(p, derivative(p))[-1])[0]  # without its repeated factors
    for low, high in isolated_roots(p, sturm_chain(p, derivative(p)), Fraction(0), Fraction(1)):
        if all(is_positive(q, p, low, high) for q in positives):
            rising = value(p, high) > 0
            while high - low > PRECISION * low:
                middle = (low + high) / 2
                if not (height := value(p, middle)):
                    return middle, middle
                low, high = (low, middle) if (height > 0) == rising else (middle, high)
            return low, high
    return None


def parts(element):
    return [x for size in (1, 2, 3) for x in itertools.combinations(element, size)]


def first_meeting(start, end, edges):
    """Two fractions, equal or very close, between which the pair first meets, or None."""
    motion = rational([start, end])
    unit = math.lcm(*(x.denominator for x in motion.flat))
    points = [
        [[int(a * unit), int((b - a) * unit)] for a, b in zip(*ends, strict=True)]
        for ends in zip(*motion, strict=True)
    ]

    def arrow(tail, head):
        return [plus(b, negated(a)) for a, b in zip(points[tail], points[head], strict=True)]

    found = []
    for one, other in itertools.product(parts(range(1 + edges)), parts(range(1 + edges, 4))):
        offset = arrow(one[0], other[0])
        directions = [arrow(one[0], k) for k in one[1:]] + [arrow(k, other[0]) for k in other[1:]]
        whole = gram(directions, directions)
        shares = [
            gram(directions, [*directions[:k], offset, *directions[k + 1 :]])
            for k in range(len(directions))
        ]
        of_each = shares[: len(one) - 1], shares[len(one) - 1 :]
        rests = [plus(whole, *map(negated, x)) for x in of_each]
        residual = gram([*directions, offset], [*directions, offset])
        found.append(first_root(residual, [whole, *shares, *rests]))
    return min(filter(None, found), default=None)
