"""Span and view types, and the geometry of a view's tiles."""

import itertools
from collections.abc import Iterable, Sequence

from croq._compiler.ir import Attribute, Type, ViewEvaluator

# None is a value that is known only at run time.
Sizes = Sequence[int | None]


def _list(sizes: Iterable[object]) -> str:
    return "[" + ", ".join("?" if size is None else str(size) for size in sizes) + "]"


def span(storage: str, element: Type | str, shape: Sequence[int | str | None]) -> Type:
    """span("global", "f16", ["M", 64]). A string in the shape is a symbol."""
    extents = (Attribute.string(size) if isinstance(size, str) else size for size in shape)
    return Type(f"!tileflow.span<{storage} {element} {_list(extents)}>")


def tiles(
    base: Type,
    tile: Sizes,
    *,
    step: Sizes = (),
    overlap: Sizes = (),
    low: Sizes = (),
    high: Sizes = (),
    dilate: Sizes = (),
    order: Sequence[int] = (),
    border: str | None = None,
    fill: Attribute | None = None,
) -> Type:
    """The type of a strided view of the span type `base`. `low` and `high` are the halo."""
    lists = {"step": step, "overlap": overlap, "low": low, "high": high, "dilate": dilate}
    clauses = [str(base), f"tile {_list(tile)}"]
    clauses += [f"{name} {_list(sizes)}" for name, sizes in lists.items() if sizes]
    options = {"order": _list(order) if order else None, "fill": fill, "border": border}
    clauses += [f"{name} {value}" for name, value in options.items() if value is not None]
    return Type(f"!tileflow.strided_view<{', '.join(clauses)}>")


class TileCollection:
    """The tiles of a view type, as the compiler places them.

    `shape` gives the base's extents if the type does not, and `parameters` the
    type's `?` entries, in the order in which they are printed.
    """

    def __init__(
        self, view: Type, shape: Sequence[int] | None = None, parameters: Sequence[int] = ()
    ) -> None:
        declared = view.base_type.shape
        self.shape = (
            tuple(size for size in declared if size is not None) if shape is None else shape
        )
        if len(self.shape) != len(declared) or any(
            size < 0 or fixed not in (None, size)
            for size, fixed in zip(self.shape, declared, strict=True)
        ):
            raise ValueError(f"expected a shape that fits {view.base_type}, but got {shape}")
        self._view = ViewEvaluator(view, parameters)

    @property
    def tile_shape(self) -> tuple[int, ...]:
        return tuple(self._view.tile_shape())

    @property
    def grid(self) -> tuple[int, ...]:
        """The number of tiles along each index."""
        return tuple(self._view.grid(self.shape))

    def origin(self, *index: int) -> tuple[int, ...]:
        """Where a tile's first element is in the base. It may lie outside."""
        return tuple(self._view.origin(index))

    def origins(self) -> dict[tuple[int, ...], tuple[int, ...]]:
        """The origin of each tile of the grid, by index, in row-major order."""
        return {index: self.origin(*index) for index in itertools.product(*map(range, self.grid))}
