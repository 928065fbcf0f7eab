"""Distances that carom has measured, as smooth functions of the vertices.

Two closest points slide within their elements as the vertices move. Weights that are held constant
miss that, which leaves the first derivative right and the second wrong. So the gap is projected off
the directions in which its ends can slide: what is left is the distance between the elements' lines
or planes, to every order.
"""

from carom.torch.tensors import Tensor, pytorch

# A weight this small is rounding: the closest point is on the border of its element.
_LEAST_WEIGHT = 2.0**-40
# At a smaller sine, two directions span no plane whose normal has half of float64's digits.
_LEAST_SINE = 2.0**-26
_LEAST_SIZE = 2.0**-1000  # of a vector whose reciprocal is still finite


def _row_sums(vectors: Tensor) -> Tensor:
    """(k, 1). PyTorch takes several times as long to reduce so short an axis."""
    return vectors @ vectors.new_ones(3, 1)


def dot(a: Tensor, b: Tensor) -> Tensor:
    return _row_sums(a * b)


def unit_or(vectors: Tensor, otherwise: Tensor | float) -> Tensor:
    """The vectors at unit length, at any scale. Those of no length give no NaN in a derivative."""
    torch, sizes = pytorch(), _row_sums(vectors.detach().abs())
    has_length = sizes > _LEAST_SIZE
    vectors = torch.where(has_length, vectors / torch.where(has_length, sizes, 1.0), 1.0)
    return torch.where(has_length, vectors * dot(vectors, vectors).rsqrt(), otherwise)


def with_value(value: Tensor, smooth: Tensor) -> Tensor:
    """Exactly the first's numbers, with the derivatives of the second, which rounds otherwise."""
    return value + (smooth - smooth.detach())


def gap_lengths(
    points: Tensor, fours: Tensor, weights: Tensor, lengths: Tensor, rising: Tensor | None = None
) -> Tensor:
    """(k,): `lengths`, differentiable in the (n, 3) points.

    `fours` and `weights` are as the `vertices` and `weights` of `Contacts`. For lengths that have a
    sign, `rising` is the unit vector along which each gap grows. Without it a gap of no length has
    no direction, and no gradient.
    """
    torch, lengths = pytorch(), lengths[:, None]
    # In order of weight, the first and the last corner are the heaviest of the two elements.
    weights, order = weights.sort(dim=1)
    first, second, third, last = (points[column] for column in fours.gather(1, order).T)
    gap, slides = last - first, []
    for corner, weight in ((second, weights[:, 1:2]), (third, weights[:, 2:3])):
        slide = corner - torch.where(weight < 0, first, last)
        gap = gap + weight * slide
        slides.append(unit_or(slide * (weight.abs() > _LEAST_WEIGHT), 0.0))
    if rising is None:
        rising = unit_or(gap.detach(), 0.0) * (lengths > 0)
    gap = with_value(lengths * rising, gap)

    normal = torch.linalg.cross(*slides)
    is_plane = dot(normal.detach(), normal.detach()) > _LEAST_SINE**2
    line = torch.where(_row_sums(slides[0].detach().abs()) > 0, *slides)
    across = torch.where(is_plane, normal, gap - line * dot(line, gap))
    direction = unit_or(across, rising)
    side = dot(direction.detach(), rising).sign()
    return with_value(lengths, side * dot(direction, gap))[:, 0]
