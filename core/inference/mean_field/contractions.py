"""A program of tensor operations, in which equal work is done once and every size is known."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple, TypeAlias

from opt_einsum import get_symbol, paths

from structkit.core.inference.mean_field.tensors import Axes, Backend, Tensor, multiply, reduce_to

# Slices save memory, not time: past these totals one message takes more than some seconds.
_SLICED_ELEMENTS = 2**30
_SLICED_PRODUCTS = 2**37
_SLICE_ELEMENTS = 2**23
_Pairing: TypeAlias = tuple[int, int, Axes]


class TooLarge(Exception):
    """A tensor of `elements` is needed, and is more than the memory allows."""

    def __init__(self, elements: int) -> None:
        super().__init__(elements)
        self.elements = elements


class Operand(NamedTuple):
    node: int
    axes: Axes


@dataclass(frozen=True, slots=True)
class TensorNode:
    """`operation(backend, *inputs, *settings)`; with no operation, `settings` names an input.

    A node is `varying` if it must be computed again at each step. `elements` is per example.
    """

    operation: Callable[..., Tensor] | None
    inputs: tuple[int, ...]
    settings: tuple[Any, ...]
    varying: bool
    elements: int


class TensorProgram:
    """Nodes in an order in which they can be computed. None has more than `largest` elements."""

    def __init__(self, largest: int) -> None:
        self.largest = largest
        self.nodes: list[TensorNode] = []
        self._numbers: dict[Hashable, int] = {}

    def source(self, name: Hashable, elements: int, *, varying: bool = False) -> int:
        """Return the number of the node for an input tensor."""
        return self._intern(TensorNode(None, (), (name,), varying, elements))

    def add(
        self, operation: Callable[..., Tensor], inputs: Sequence[int], *settings: Any, elements: int
    ) -> int:
        """Return the number of the node for an operation. Raises TooLarge."""
        varying = any(self.nodes[node].varying for node in inputs)
        return self._intern(TensorNode(operation, tuple(inputs), settings, varying, elements))

    def _intern(self, node: TensorNode) -> int:
        if node.elements > self.largest:
            raise TooLarge(node.elements)
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return number

    def einsum(self, operands: Sequence[Operand], out: Axes, sizes: Mapping[int, int]) -> Operand:
        """Multiply the operands and sum over the axes that are not in `out`.

        The result has those of `out` that some operand has.
        """
        out = tuple(axis for axis in out if any(axis in operand.axes for operand in operands))
        work = self._absorb(operands, out, sizes)
        pairings = list(_pairings(tuple(o.axes for o in work), out, sizes))
        peak = max((_size(axes, sizes) for _, _, axes in pairings), default=0)
        if peak > self.largest >= _size(out, sizes):
            return self._in_slices(work, out, sizes, peak)
        for first, second, axes in pairings:
            work.append(self._multiply(work[first], work[second], axes, sizes))
        return self._reduce(work[-1], out, sizes)

    def _absorb(
        self, operands: Sequence[Operand], out: Axes, sizes: Mapping[int, int]
    ) -> list[Operand]:
        """Sum out private axes, and fold each operand into one that has all its axes.

        That costs no memory, and leaves few operands for the search.
        """
        work = sorted(operands, key=lambda o: (len(o.axes), self.nodes[o.node].varying))
        done: list[Operand] = []
        while work:
            small = work.pop(0)
            needed = set(out).union(*(operand.axes for operand in work + done))
            small = self._reduce(small, tuple(a for a in small.axes if a in needed), sizes)
            varying = self.nodes[small.node].varying
            hosts = [
                host
                for host in work
                if set(small.axes) <= set(host.axes) and self.nodes[host.node].varying >= varying
            ]
            if not hosts:
                done.append(small)
                continue
            place = work.index(hosts[0])
            others = work[:place] + work[place + 1 :] + done
            needed = set(out).union(*(operand.axes for operand in others))
            axes = tuple(axis for axis in hosts[0].axes if axis in needed)
            work[place] = self._multiply(small, hosts[0], axes, sizes)
        return done

    def _reduce(self, operand: Operand, out: Axes, sizes: Mapping[int, int]) -> Operand:
        if operand.axes == out:
            return operand
        names = _renamed(operand.axes, out)
        return Operand(self.add(reduce_to, [operand.node], *names, elements=_size(out, sizes)), out)

    def _multiply(self, a: Operand, b: Operand, out: Axes, sizes: Mapping[int, int]) -> Operand:
        a = self._reduce(a, tuple(x for x in a.axes if x in out or x in b.axes), sizes)
        b = self._reduce(b, tuple(x for x in b.axes if x in out or x in a.axes), sizes)
        # The operands go in a fixed order, so that a * b and b * a are one node.
        if (b.node, _renamed(b.axes, a.axes, out)) < (a.node, _renamed(a.axes, b.axes, out)):
            a, b = b, a
        names = _renamed(a.axes, b.axes, out)
        node = self.add(multiply, [a.node, b.node], *names, elements=_size(out, sizes))
        return Operand(node, out)

    def _in_slices(
        self, work: Sequence[Operand], out: Axes, sizes: Mapping[int, int], peak: int
    ) -> Operand:
        """Return an einsum that is done in slices along the axis that saves the most memory."""
        shapes = tuple(operand.axes for operand in work)
        choices = []
        for axis in {axis for axes in shapes for axis in axes}:
            thin = {**sizes, axis: 1}
            pairings = tuple(_pairings(shapes, out, thin))
            choices.append((max(_size(axes, thin) for _, _, axes in pairings), axis, pairings))
        each, axis, pairings = min(choices)
        every = [*shapes, *(axes for _, _, axes in pairings)]
        spans = (tuple({*every[first], *every[second]} - {axis}) for first, second, _ in pairings)
        products = sizes[axis] * sum(_size(span, sizes) for span in spans)
        too_slow = each * sizes[axis] > _SLICED_ELEMENTS or products > _SLICED_PRODUCTS
        if each > self.largest or too_slow:
            raise TooLarge(peak)
        width = max(1, min(self.largest, _SLICE_ELEMENTS) // each)
        settings = (shapes, pairings, out, axis, sizes[axis], width)
        nodes = [operand.node for operand in work]
        return Operand(self.add(_sliced, nodes, settings, elements=_size(out, sizes)), out)


def _size(axes: Axes, sizes: Mapping[int, int]) -> int:
    return prod(sizes[axis] for axis in axes)


def _renamed(*groups: Axes) -> tuple[Axes, ...]:
    """Name axes by first appearance, so that equal work is seen to be equal."""
    names: dict[int, int] = {}
    return tuple(tuple(names.setdefault(axis, len(names)) for axis in axes) for axes in groups)


def _pairings(shapes: tuple[Axes, ...], out: Axes, sizes: Mapping[int, int]) -> Iterator[_Pairing]:
    """Yield which two operands to multiply next, and the result's axes; it joins the operands."""
    every, left = list(shapes), list(range(len(shapes)))
    used = tuple((axis, max(1, sizes[axis])) for axis in sorted(set().union(*shapes)))
    for step in _path(shapes, out, used) if len(shapes) > 1 else ():
        first, *others = [left.pop(place) for place in sorted(step, reverse=True)]
        while others:
            second = others.pop()
            needed = set(out).union(*(every[n] for n in left + others))
            axes = tuple(a for a in dict.fromkeys(every[second] + every[first]) if a in needed)
            every.append(axes if left or others else out)
            yield first, second, every[-1]
            first = len(every) - 1
        left.append(first)


@lru_cache(maxsize=4096)
def _path(shapes: tuple[Axes, ...], out: Axes, sizes: tuple[tuple[int, int], ...]) -> Any:
    inputs = [frozenset(map(get_symbol, axes)) for axes in shapes]
    named = {get_symbol(axis): size for axis, size in sizes}
    return paths.auto(inputs, frozenset(map(get_symbol, out)), named)


def _sliced(backend: Backend, *arguments: Any) -> Tensor:
    *tensors, (shapes, pairings, out, axis, size, width) = arguments

    def one_slice(start: int) -> Tensor:
        part = slice(start, start + width)
        work = [
            (tensor[(slice(None), *(part if a == axis else slice(None) for a in axes))], axes)
            for tensor, axes in zip(tensors, shapes, strict=True)
        ]
        for first, second, axes in pairings:
            (a, a_axes), (b, b_axes) = work[first], work[second]
            a_kept = tuple(x for x in a_axes if x in axes or x in b_axes)
            b_kept = tuple(x for x in b_axes if x in axes or x in a_axes)
            a, b = reduce_to(backend, a, a_axes, a_kept), reduce_to(backend, b, b_axes, b_kept)
            work[first] = work[second] = (None, ())
            work.append((multiply(backend, a, b, a_kept, b_kept, axes), axes))
        return work[-1][0]

    parts = (backend.recompute(one_slice, start) for start in range(0, size, width))
    return backend.xp.concatenate(list(parts), out.index(axis) + 1) if axis in out else sum(parts)
