"""The pairs of slots that a traversal of two BVHs has yet to visit, the least key first.

The children of a node go on a stack, in order. A traversal that moves them on to the heap goes best
first. Once the heap is full they stay, and it goes depth first, which cannot overflow.
"""

import math
from typing import NamedTuple

from carom.bvh.build import MAX_DEPTH
from carom.bvh.sketches import LANE_NUMBERS
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import int64, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, least, load, where

# Each level of either tree leaves at most seven siblings behind.
STACK_ENTRIES = 2 * MAX_DEPTH * (WIDTH - 1) + WIDTH
HEAP_ENTRIES = 1 + WIDTH * 512  # an entry has eight children, which are compared in SIMD lanes


class Entries(NamedTuple):
    keys: Float64Array
    slots: Int64Array  # both slots of a pair, in one number


@inline
def entry(entries: Entries, place: int) -> tuple[float, int, int]:
    slot_a, slot_b = key_rows(entries.slots[place])
    return entries.keys[place], slot_a, slot_b


@inline
def push_in_order(
    stack: Entries, first: int, depth: int, key: float, slot_a: int, slot_b: int
) -> int:
    """Insert among the entries from `first` on, so that the least is on top. Returns the depth."""
    keys, slots, place = stack.keys, stack.slots, depth
    while place > first and keys[place - 1] < key:
        keys[place], slots[place] = keys[place - 1], slots[place - 1]
        place -= 1
    keys[place], slots[place] = key, slot_a << 32 | slot_b
    return depth + 1


@inline
def move_to_heap(stack: Entries, count: int, heap: Entries, size: int) -> int:
    """Copy the lowest `count` entries of the stack into the heap, and return its new size.

    The heap must have room for them.
    """
    keys, slots = heap
    for k in range(count):
        key, place = stack.keys[k], size + k
        while place and keys[(place - 1) >> 3] > key:
            keys[place], slots[place] = keys[(place - 1) >> 3], slots[(place - 1) >> 3]
            place = (place - 1) >> 3
        keys[place], slots[place] = key, stack.slots[k]
    return size + count


@inline
def drop_least(heap: Entries, size: int) -> int:
    """Remove the heap's least entry, which is entry 0, and return the heap's new size."""
    (keys, slots), size, place = heap, size - 1, int64(0)
    while WIDTH * place + 1 < size:
        first = WIDTH * place + 1
        eight = where(load(LANE_NUMBERS, 0) < size - first, load(keys, first), math.inf)
        key = least(eight)
        if not key < keys[size]:
            break
        child = first + lowest_bit(bits(eight == key))
        keys[place], slots[place], place = key, slots[child], child
    keys[place], slots[place] = keys[size], slots[size]
    return size
