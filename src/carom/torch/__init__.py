"""Distances and losses that PyTorch can differentiate, on the CPU or a GPU.

carom finds which elements matter, and PyTorch's own operations then measure them. So derivatives of
any order are right wherever the same elements stay the ones that matter.
"""

from carom.torch.distances import contact_distances, signed_distance
from carom.torch.untangling import untangling_loss

__all__ = ["contact_distances", "signed_distance", "untangling_loss"]
