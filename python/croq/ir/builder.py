"""Builds ops one by one. Each op's location is the Python line that asked for it."""

import contextlib
import inspect
from collections.abc import Iterator, Mapping, Sequence

from croq._compiler.ir import Attribute, Block, Module, Operation, Type, Value

AttributeLike = Attribute | Type | bool | int | float | str
# A Python integer becomes a constant of type `index`.
Index = Value | int

_LEVELS = ("auto", "cluster", "block", "group4", "group", "thread")
_ENGINES = {"dma.copy": "dma", "tma.load": "tma_load", "tma.store": "tma_store"}


def _as_type(value: Type | str) -> Type:
    return value if isinstance(value, Type) else Type(value)


def _as_attribute(value: AttributeLike) -> Attribute:
    if isinstance(value, Attribute):
        return value
    if isinstance(value, str):
        return Attribute.string(value)
    if isinstance(value, float):
        return _number(value, Type("f64"))
    return Attribute(str(value).lower() if isinstance(value, bool) else str(value))


def _number(value: float, type: Type) -> Attribute:
    if not str(type).startswith(("f", "bf")):
        return Attribute(f"{int(value) if isinstance(value, bool) else value} : {type}")
    text = f"{value:.17e}"
    if text.lstrip("-") in ("inf", "nan"):
        raise ValueError(f"give {value} as an Attribute of its bits, such as '0x7F800000 : f32'")
    return Attribute(f"{text} : {type}")


def _segments(*counts: int) -> dict[str, AttributeLike]:
    return {"operandSegmentSizes": Attribute(f"array<i32: {', '.join(map(str, counts))}>")}


def _caller() -> tuple[str, int, int]:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") in (__name__, "contextlib"):
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno, 1) if frame else ("<python>", 0, 0)


class Builder:
    """Adds ops at the end of a module or a block, or before an op."""

    def __init__(self, where: Module | Block | Operation) -> None:
        self._before = where if isinstance(where, Operation) else None
        block = where.body if isinstance(where, Module) else where
        parent = block.block if isinstance(block, Operation) else block
        if parent is None:
            raise ValueError("nothing can stand before a module")
        self._block = parent

    def op(
        self,
        name: str,
        operands: Sequence[Index] = (),
        results: Sequence[Type | str] = (),
        attributes: Mapping[str, AttributeLike] | None = None,
        regions: Sequence[Sequence[Type | str]] = (),
    ) -> Operation:
        """Any op, as MLIR's generic form gives it. A region is its block's argument types."""
        return self._block.insert(
            name,
            [value if isinstance(value, Value) else self.constant(value) for value in operands],
            [_as_type(result) for result in results],
            {key: _as_attribute(value) for key, value in (attributes or {}).items()},
            [[_as_type(argument) for argument in region] for region in regions],
            _caller(),
            self._before,
        )

    def _value(
        self,
        name: str,
        operands: Sequence[Index],
        result: Type | str,
        attributes: Mapping[str, AttributeLike] | None = None,
    ) -> Value:
        return self.op(name, operands, [result], attributes).results[0]

    @contextlib.contextmanager
    def inside(self, op: Operation, region: int = 0) -> Iterator[list[Value]]:
        """Adds to the end of a region of `op` for a while, and gives the region's arguments."""
        saved = self._block, self._before
        self._block, self._before = op.regions[region][0], None
        try:
            yield self._block.arguments
        finally:
            self._block, self._before = saved

    @contextlib.contextmanager
    def function(
        self, name: str, parameters: Mapping[str, Type | str], result: Type | str | None = None
    ) -> Iterator[list[Value]]:
        """Gives the parameters. A function with a result must end with `return_`."""
        types = [_as_type(type) for type in parameters.values()]
        names = (f"{{tileflow.name = {Attribute.string(key)}}}" for key in parameters)
        attributes: dict[str, AttributeLike] = {
            "sym_name": name,
            "function_type": Type(f"({', '.join(map(str, types))}) -> ({result or ''})"),
            "arg_attrs": Attribute(f"[{', '.join(names)}]"),
        }
        with self.inside(self.op("func.func", attributes=attributes, regions=[types])) as values:
            yield values
            if result is None:
                self.op("func.return")

    def return_(self, value: Value) -> None:
        self.op("func.return", [value])

    def parallel(
        self, level: str, *bounds: Index
    ) -> contextlib.AbstractContextManager[list[Value]]:
        """Gives an index for each bound."""
        if level not in _LEVELS:
            raise ValueError(f"a level is one of {', '.join(_LEVELS)}, not '{level}'")
        attributes = {"level": Attribute(f"{_LEVELS.index(level)} : i32")}
        indices = ["index"] * len(bounds)
        return self.inside(self.op("tileflow.parallel", bounds, (), attributes, [indices]))

    def foreach(
        self, *bounds: Index, pipeline: int | None = None
    ) -> contextlib.AbstractContextManager[list[Value]]:
        """Gives an index for each bound. `pipeline` is a number of buffers."""
        attributes = _segments(len(bounds), 0, 0)
        if pipeline is not None:
            attributes["pipeline"] = Attribute(f"#tileflow.pipeline<ring, {pipeline}>")
        indices = ["index"] * len(bounds)
        return self.inside(self.op("tileflow.foreach", bounds, (), attributes, [indices]))

    def constant(self, value: float, type: Type | str = "index") -> Value:
        return self._value("arith.constant", (), type, {"value": _number(value, _as_type(type))})

    def arith(self, name: str, first: Value, *rest: Index) -> Value:
        """An op of `arith` that gives its first operand's type, such as "addf"."""
        return self._value(f"arith.{name}", [first, *rest], first.type)

    def extent(self, span: Value, dim: int) -> Value:
        return self._value("tileflow.extent", [span], "index", {"dim": dim})

    def alloc(self, type: Type, *extents: Index, implicit: bool = False) -> Value:
        """A buffer. A pipelined loop multiplies the `implicit` ones that it copies into."""
        attributes = _segments(len(extents), 0)
        if implicit:
            attributes["implicit"] = Attribute("unit")
        return self._value("tileflow.alloc", extents, type, attributes)

    def view(self, base: Value, type: Type, *parameters: Index) -> Value:
        return self._value("tileflow.view", [base, *parameters], type)

    def grid(self, view: Value, dim: int) -> Value:
        return self._value("tileflow.grid", [view], "index", {"dim": dim})

    def tile(self, view: Value, *index: Index) -> Value:
        return self._value("tileflow.tile", [view, *index], view.type.tile_type)

    def load(self, span: Value, *index: Index) -> Value:
        return self._value("tileflow.load", [span, *index], span.type.scalar_type)

    def store(self, value: Value, span: Value, *index: Index) -> None:
        self.op("tileflow.store", [value, span, *index])

    def fill(self, value: Value, span: Value) -> None:
        self.op("tileflow.fill", [value, span])

    def copy(self, source: Value, dest: Value, op: str = "dma.copy") -> None:
        """`op` may also be "tma.load" or "tma.store"."""
        self.op(f"tileflow.{op}", [source, dest])

    def copy_async(self, source: Value, dest: Value, op: str = "dma.copy") -> Value:
        """As `copy`, but gives a future for `wait`."""
        if op not in _ENGINES:
            raise ValueError(f"a copy is one of {', '.join(_ENGINES)}, not '{op}'")
        future = f"!tileflow.future<{_ENGINES[op]}, {dest.type}>"
        return self._value(f"tileflow.{op}", [source, dest], future)

    def wait(self, *futures: Value) -> None:
        self.op("tileflow.wait", futures)
