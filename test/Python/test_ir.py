"""Scripting the compiler with croq.ir."""

import contextlib
import gc
import itertools
import pathlib
import random

import numpy as np
import pytest

import croq
from croq import ir

ROOT = pathlib.Path(__file__).parents[2]
ADD = """
__co__ void add(s32 [N] x) {
  parallel i by N : block
    x.at(i) = x.at(i) + STEP;
}
"""


@pytest.fixture
def add():
    return ir.import_co(ADD, {"STEP": 5})


def run_add(module):
    x = np.arange(4, dtype=np.int32)
    croq.compile(module, device="sim").add(x)
    return x.tolist()


def test_text_and_bytecode_round_trip(add, tmp_path):
    (tmp_path / "add.mlirbc").write_bytes(add.to_bytecode())
    for source in (str(add), add.to_bytecode(), tmp_path / "add.mlirbc"):
        assert str(ir.parse(source)) == str(add)


def test_walking(add):
    assert [op.name for op in add.walk()][:2] == ["builtin.module", "func.func"]
    (function,), (load,) = add.walk("func.func"), add.walk("tileflow.load")
    (x,) = function.regions[0][0].arguments
    assert function.attributes["sym_name"].value == "add"
    assert (x.op, x.type, x.type.shape) == (None, ir.span("host", "i32", ["N"]), (None,))
    assert load.operands[0] == x
    assert load in x.users
    assert load.results[0].op == load
    assert load.block.parent.name == "tileflow.parallel"
    assert ":4:" in load.location


def test_rewriting(add):
    original = add.clone()
    (old,) = add.walk("arith.addi")
    old.results[0].replace_all_uses_with(ir.Builder(old).arith("muli", *old.operands))
    old.erase()
    assert run_add(add) == [0, 5, 10, 15]
    assert run_add(original) == [5, 6, 7, 8]


@pytest.mark.parametrize(
    ("pipeline", "made"),
    [
        ("builtin.module(func.func(tileflow-form-launches), cse)", "tileflow.launch"),
        ("func.func(tileflow-form-launches)", "tileflow.launch"),
        ("tileflow-lower-to-nvgpu{arch=sm_80}", "gpu.func"),
    ],
)
def test_pipelines(add, pipeline, made):
    add.run(pipeline)
    assert add.walk(made)
    assert run_add(add) == [5, 6, 7, 8]


@pytest.mark.parametrize("pipeline", ["no-such-pass", "cse{bogus=1}", "func.func(", "a(" * 9999])
def test_bad_pipelines(add, pipeline):
    with pytest.raises(ValueError, match=r"\w"):
        add.run(pipeline)


def test_a_failed_pipeline_changes_nothing():
    module = ir.import_co(ADD.replace("x.at(i) =", "x.at(N) ="), {"STEP": 1})
    text, (store,) = str(module), module.walk("tileflow.store")
    with pytest.raises(croq.CompileError, match="<source>:4:"):
        module.run("tileflow-check")
    assert (str(module), store.name) == (text, "tileflow.store")


def test_the_guide(capsys):
    guide = (ROOT / "docs/python-ir.md").read_text()
    scope = {}
    with contextlib.chdir(ROOT):
        for block in guide.split("```python\n")[1:]:
            exec(block.split("```")[0], scope)
    np.testing.assert_array_equal(scope["y"], scope["x"] * 2)
    assert "(4, 3) (31, 127)" in capsys.readouterr().out


@pytest.mark.parametrize("copy", ["dma.copy", "tma.load"])
def test_building_asynchronous_copies_and_a_result(copy):
    module, vector = ir.Module(), ir.span("host", "f32", [16])
    b = ir.Builder(module)
    with b.function("second_half", {"x": vector}, ir.span("host", "f32", [8])) as (x,):
        result = b.alloc(ir.span("host", "f32", [8]))
        with b.parallel("block", 1):
            buffer = b.alloc(ir.span("shared", "f32", [8]))
            b.wait(b.copy_async(b.tile(b.view(x, ir.tiles(vector, [None]), 8), 1), buffer))
            b.wait(b.copy_async(b.tile(b.view(x, ir.tiles(vector, [8])), 1), buffer, copy))
            b.copy(buffer, result)
        b.return_(result)
    x = np.arange(16, dtype=np.float32)
    np.testing.assert_array_equal(croq.compile(module, device="sim").second_half(x), x[8:])


def test_errors_name_the_python_line():
    module = ir.Module()
    b = ir.Builder(module)
    with b.function("f", {"x": ir.span("global", "f32", [4, 4])}) as (x,):
        b.load(x, 0)
    assert '"tileflow.load"' in str(module)
    for use in (module.verify, module.to_bytecode, lambda: module.run("cse")):
        with pytest.raises(croq.CompileError, match=r"test_ir.py:\d+:.*needs 2 indices") as error:
            use()
        assert "b.load(x, 0)" in str(error.value)


@pytest.mark.parametrize("how", ["erase", "run"])
def test_handles_of_erased_ops_raise(add, how):
    (level,), (load,) = add.walk("tileflow.parallel"), add.walk("tileflow.load")
    block, value, builder = load.block, load.results[0], ir.Builder(load)
    level.erase() if how == "erase" else add.run("cse")
    # New ops may take the addresses of the old.
    fresh = ir.Builder(add.walk("func.return")[0])
    for number in range(50):
        fresh.constant(number)
    assert not load.is_valid
    for use in (
        lambda: load.name,
        lambda: str(load),
        load.erase,
        lambda: value.type,
        lambda: block.arguments,
        lambda: builder.constant(1),
        lambda: fresh.arith("addi", fresh.constant(1), value),
    ):
        with pytest.raises(ReferenceError):
            use()
    add.verify()


def test_a_handle_keeps_its_module():
    (load,) = ir.import_co(ADD, {"STEP": 1}).walk("tileflow.load")
    gc.collect()
    assert load.results[0].type == ir.Type("i32")


def test_misuse(add):
    (load,), (function,) = add.walk("tileflow.load"), add.walk("func.func")
    other = ir.Builder(ir.Module())
    for error, message, use in [
        (ValueError, "still used", load.erase),
        (ValueError, "itself", add.operation.erase),
        (ValueError, "another module", lambda: other.op("tileflow.wait", load.results)),
        (ValueError, "no op", lambda: other.op("tileflow.nothing")),
        (TypeError, "cannot be", lambda: function.set_attribute("sym_name", ir.Attribute("1"))),
        (TypeError, "not a span", lambda: ir.Type("f32").shape),
        (ValueError, "brackets", lambda: ir.Attribute("[" * 100_000)),
        (croq.CompileError, "cannot hold", lambda: ir.span("global", "index", [1])),
        (croq.CompileError, "<source>:1:", lambda: ir.parse("nonsense")),
    ]:
        with pytest.raises(error, match=message):
            use()
    assert run_add(add) == [5, 6, 7, 8]


def test_random_edits_raise_and_never_crash():
    rng = random.Random(0)
    rejected = 0
    for _ in range(60):
        module = ir.import_co(ROOT / "examples/stencil.co")
        ops = module.walk()
        values = [value for op in ops for value in op.operands]
        for _ in range(3):
            op, value, other = rng.choice(ops), rng.choice(values), rng.choice(values)
            with contextlib.suppress(ValueError, ReferenceError):
                match rng.randrange(3):
                    case 0:
                        op.erase()
                    case 1:
                        value.replace_all_uses_with(other)
                    case 2:
                        ir.Builder(op).op(rng.choice(ops).name, [value], [other.type])
        assert "module" in str(module)
        try:
            module.run("canonicalize")
        except croq.CompileError:
            rejected += 1
    assert 0 < rejected < 60


def test_tile_collections_cover_their_base():
    view = ir.tiles(ir.span("global", "f32", [None]), [None], overlap=[None], low=[1], high=[2])
    for extent, tile, overlap in itertools.product(range(9), range(1, 5), range(4)):
        if overlap >= tile:
            with pytest.raises(ValueError, match="overlap"):
                ir.TileCollection(view, [extent], [tile, overlap])
            continue
        expected = [-1]
        while expected[-1] + tile < extent + 2:
            expected.append(expected[-1] + tile - overlap)
        collection = ir.TileCollection(view, [extent], [tile, overlap])
        assert collection.origins() == {(i,): (start,) for i, start in enumerate(expected)}
        assert collection.tile_shape == (tile,)


def test_tile_collection_shapes():
    view = ir.tiles(ir.span("host", "f32", [10, 7]), [2, 4], step=[3, 5], order=[1, 0])
    collection = ir.TileCollection(view)
    assert (collection.grid, collection.origin(2, 1)) == ((3, 2), (5, 6))
    with pytest.raises(ValueError, match="fits"):
        ir.TileCollection(view, [10, 8])
    with pytest.raises(ValueError, match="2 indices"):
        collection.origin(1)
