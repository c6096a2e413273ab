"""Each type, layout and shape of a multiplication, by a warp, a warpgroup and a block."""

import itertools
import re
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "tf32": np.float32,
    "f32": np.float32,
    "f64": np.float64,
    "f8_e4m3": ml_dtypes.float8_e4m3fn,
    "f8_e5m2": ml_dtypes.float8_e5m2,
    "s8": np.int8,
    "u8": np.uint8,
    "s32": np.int32,
}
LAYOUTS = ["row.row", "row.col", "col.row", "col.col"]
LEVELS = {"warp": "parallel g by 1 : group", "warpgroup": "parallel g by 1 : group-4", "block": ""}
TYPES = ["f16 f16 f32", "bf16 bf16 f32", "tf32 tf32 f32", "s8 s8 s32"]
FP8 = "f8_e4m3 f8_e4m3 f32"
RARE_TYPES = ["f16 f16 f16", "u8 u8 s32", "s8 u8 s32", "u8 s8 s32"]
RARE_FP8 = ["f8_e5m2 f8_e5m2 f32", "f8_e4m3 f8_e5m2 f32", "f8_e5m2 f8_e4m3 f16"]


def integers(rng, shape, name):
    """Small enough that every type holds them, and their sums of products, exactly."""
    values = rng.integers(0 if name == "u8" else -3, 4, shape)
    return (values * (60 if name == "u8" else 1)).astype(DTYPES[name])


@dataclass
class Product:
    """An operand is in `shared` or `global` memory, or in a `frag` loaded from shared memory."""

    level: str
    shape: tuple[int, int, int]
    types: str = "f16 f16 f32"
    layout: str = "row.row"
    places: str = "shared shared"
    swizzle: str = ""
    attribute: str = ""

    def operand_shapes(self):
        m, n, k = self.shape
        pairs = zip([m, n], self.layout.split("."), strict=True)
        return [[outer, k] if major == "row" else [k, outer] for outer, major in pairs]

    def source(self, name):
        (a, b, c), (a_shape, b_shape) = self.types.split(), self.operand_shapes()
        forms = {"shared": "s{0}.data", "global": "{0}", "frag": "f{0}"}
        places = dict(zip("ab", self.places.split(), strict=True))
        copies = [f"s{x} = dma.copy{self.swizzle} {x} => shared;" for x in places]
        loads = [f"f{x} = mma.load s{x}.data;" for x in places if places[x] == "frag"]
        return f"""
__co__ void {name}(global {a} {a_shape} a, global {b} {b_shape} b,
                   global {c} {list(self.shape[:2])} c) {{
  parallel p by 1 : block {{
    {" ".join(c for c, x in zip(copies, places, strict=True) if places[x] != "global")}
    {LEVELS[self.level]} {{
      acc = mma.fill.{c} 1;
      {" ".join(loads)}
      {self.attribute} mma.{self.layout} acc, {", ".join(forms[places[x]].format(x) for x in "ab")};
      mma.store acc, c;
    }}
  }}
}}"""

    def check(self, function, rng):
        types = self.types.split()
        a, b = map(integers, [rng] * 2, self.operand_shapes(), types)
        c = np.zeros(self.shape[:2], DTYPES[types[2]])
        function(a, b, c)
        a = a if self.layout.startswith("row") else a.T
        b = b.T if self.layout.endswith("row") else b
        np.testing.assert_array_equal(c, 1 + a.astype(np.float64) @ b.astype(np.float64), str(self))


def check_products(build, arch, products):
    """Returns each product with its PTX."""
    kernels = build("\n".join(p.source(f"case{i}") for i, p in enumerate(products)), arch)
    rng = np.random.default_rng(0)
    for i, product in enumerate(products):
        product.check(getattr(kernels, f"case{i}"), rng)
    # Here ptxas would say that it serialised wgmma.
    assert "C75" not in (kernels.program.emit("shared").parent / "stderr").read_text()
    return zip(products, kernels.ptx.split(".entry")[1:], strict=True)


def test_types_and_layouts_of_a_warp(build):
    products = [
        Product("warp", (32, 16, 32), types, layout, "frag frag")
        for types in [*TYPES, FP8, "f64 f64 f64"]
        for layout in LAYOUTS
    ]
    products += [Product("warp", (16, 16, 32), types) for types in RARE_TYPES + RARE_FP8]
    for product, ptx in check_products(build, "sm_89", products):
        assert "mma.sync" in ptx
        is_16_bit = "16" in product.types.split()[0]
        if is_16_bit or (product.layout == "row.row" and "f64" not in product.types):
            assert "ldmatrix" in ptx, product
            assert "ld.shared" not in ptx, product


def test_shapes_of_wmma_and_mma_sync(build):
    wmma = [(16, 16, 16), (32, 8, 16), (8, 32, 16)]
    shapes = {
        "f16 f16 f32": [*wmma, (8, 8, 4), (16, 8, 8), (16, 8, 16), (16, 8, 32)],
        "f16 f16 f16": [(8, 32, 16), (8, 8, 4)],
        "bf16 bf16 f32": [(32, 8, 16), (16, 8, 8)],
        "tf32 tf32 f32": [(16, 16, 8), (16, 8, 8), (16, 8, 4)],
        "s8 s8 s32": [*wmma, (8, 8, 16), (16, 8, 16), (16, 8, 32)],
        "f64 f64 f64": [(8, 8, 4)],
    }
    layouts = itertools.cycle(LAYOUTS)
    places = itertools.cycle(["frag frag", "global global", "shared frag"])
    products = [
        Product("warp", shape, types, next(layouts), next(places))
        for types in shapes
        for shape in shapes[types]
    ]
    for _, ptx in check_products(build, "sm_80", products):
        assert "mma.sync" in ptx


def test_types_and_layouts_of_a_warpgroup(build):
    products = [
        Product("warpgroup", (64, 32, 64), types, layout)
        for types in [*TYPES, FP8]
        for layout in LAYOUTS
    ]
    products += [Product("warpgroup", (64, 16, 32), types) for types in RARE_TYPES + RARE_FP8]
    for product, ptx in check_products(build, "sm_90a", products):
        assert "wgmma.mma_async" in ptx
        # The instruction transposes 16-bit operands itself.
        if product.layout == "row.row" or "16" in product.types.split()[0]:
            assert not re.search(r"(ld|st)\.shared|ldmatrix", ptx), product


def test_warpgroup_takes_a_from_registers(build):
    products = [
        Product("warpgroup", (128, 16, 64), types, layout, "frag shared")
        for types in [*TYPES, FP8]
        for layout in ["row.row", "col.col"]
    ]
    for _, ptx in check_products(build, "sm_90a", products):
        assert re.search(r"wgmma.mma_async\S+ \{[^}]+\}, \{", ptx)


def test_widths_of_wgmma(build):
    widths = {
        ("f16 f16 f32", "row.row"): {8: 8, 40: 40, 136: 136, 248: 248, 256: 256, 264: 88},
        ("f16 f16 f32", "row.col"): {8: 8, 24: 24, 48: 48, 96: 96, 192: 192},
        # Past 32, integers come only in multiples of 16.
        ("s8 s8 s32", "row.row"): {8: 8, 24: 24, 40: 8, 48: 48, 72: 24, 224: 224},
    }
    cases = [(Product("warpgroup", (64, n, 32), *key), widths[key][n]) for key in widths
             for n in widths[key]]  # fmt: skip
    results = check_products(build, "sm_90a", [product for product, _ in cases])
    for (_, width), (_, ptx) in zip(cases, results, strict=True):
        assert f".m64n{width}k" in ptx


def test_swizzles_of_wgmma(build):
    products = [
        Product("warpgroup", (128, 64, 128), layout=layout, swizzle=f".swiz<{width}>")
        for width in (32, 64, 128)
        for layout in ["row.row", "col.col"]
    ]
    # Rows of 80 bytes suit no swizzle.
    products += [Product("warpgroup", (64, 40, 32), layout="col.col")]
    for _, ptx in check_products(build, "sm_90a", products):
        assert "wgmma.mma_async" in ptx


@pytest.mark.parametrize("arch", ["sm_89", "sm_90a"])
def test_types_and_layouts_of_a_block(build, arch):
    layouts = itertools.cycle(LAYOUTS)
    products = [
        Product("block", (64, 48, 32), types, next(layouts))
        for types in [*TYPES, FP8, "f64 f64 f64"]
    ]
    products += [Product("block", (128, 64, 32), layout=layout) for layout in LAYOUTS]
    products += [
        Product("block", (192, 72, 48)),
        Product("block", (64, 64, 32), places="global global"),
        Product("block", (64, 64, 32), places="frag shared"),
    ]
    for product, ptx in check_products(build, arch, products):
        suits_wgmma = arch == "sm_90a" and "f64" not in product.types
        assert ("wgmma.mma_async" if suits_wgmma else "mma.sync") in ptx, product


def test_shapes_that_no_instruction_has(build, arch):
    products = [
        Product("block", (50, 30, 20)),
        Product("block", (1, 100, 64), layout="row.col"),
        Product("block", (33, 1, 7), "tf32 tf32 f32", "col.row", "frag frag"),
        Product("block", (64, 24, 40), "s8 s8 s32", places="global frag"),
        Product("warp", (17, 9, 5), "f64 f64 f64", "col.col"),
    ]
    check_products(build, arch, products)


def test_schedule(build):
    order = "[[schedule(k_tiles(3, 1, 0, 2))]]"
    products = [
        Product("warpgroup", (64, 16, 64), attribute=order),
        Product(
            "warpgroup", (64, 16, 64), "f16 f16 f32", "row.col", "frag shared", attribute=order
        ),
        Product("warp", (16, 16, 64), attribute=order),
    ]
    check_products(build, "sm_90a", products)

    # In f16, 4096 + 1 is 4096: only if the large terms cancel first is the 1 kept.
    schedules = {"0, 2, 1": 1, "0, 1, 2": 0}
    source = "\n".join(
        Product(
            "warpgroup", (64, 8, 48), "f16 f16 f16", attribute=f"[[schedule(k_tiles({order}))]]"
        ).source(f"f{kept}")
        for order, kept in schedules.items()
    )
    kernels = build(source)
    a, b = np.zeros((64, 48), np.float16), np.ones((8, 48), np.float16)
    a[:, ::16] = 4096, 1, -4096
    for kept in schedules.values():
        c = np.full((64, 8), np.nan, np.float16)
        getattr(kernels, f"f{kept}")(a, b, c)
        np.testing.assert_array_equal(c, kept)


STATEMENTS = """
#define OPERANDS global f16 [64, 64] a, global f16 [64, 64] b
#define WARPGROUP parallel p by 1 : block, g by 1 : group-4
#define LOAD sa = dma.copy a => shared; sb = dma.copy b => shared;
#define MULTIPLY LOAD acc = mma.fill 0; mma.row.row acc, sa.data, sb.data;

__co__ void overlapped(OPERANDS, global f32 [64] top, global f32 [64, 64] c) {
  WARPGROUP {
    LOAD
    x = mma.fill 0;
    y = mma.fill 0;
    first = mma.row.row.async x, sa.data, sb.data;
    second = mma.row.col.async y, sa.data, sb.data;
    third = mma.col.row.async y, sa.data, sb.data;
    wait first;
    reduce_max(top, x, 1);
    wait second, third;
    mma.store y, c;
  }
}

__co__ void chained(OPERANDS, global f32 [64, 64] c) {
  WARPGROUP {
    MULTIPLY
    frag f16 [64, 64] narrow;
    copy(narrow, acc);
    out = mma.fill 0;
    done = mma.row.col.async out, narrow, sb.data;
    apply {i, j} in acc.span acc.at(i, j) *= 2;
    wait done;
    apply {i, j} in acc.span out.at(i, j) += acc.at(i, j);
    mma.store out, c;
  }
}

__co__ void scaled(OPERANDS, global f32 [64, 1] rows, f32 factor, global f32 [64, 64] c) {
  WARPGROUP {
    LOAD
    acc = mma.fill 1;
    foreach k in 4
      mma.row.row acc, sa.data.chunkat(_, k), sb.data.chunkat(_, k);
    mma.scale acc, rows, factor;
    mma.row.col.scale acc, sa.data, sb.data, rows, 3.0f;
    mma.store acc, c;
  }
}

#define THROUGH_SHARED(name, statement)                                \\
  __co__ void name(OPERANDS, int rows, int columns, global f16 [64, 64] c) { \\
    WARPGROUP {                                                        \\
      MULTIPLY                                                         \\
      shared f16 [64, 64] tile {7};                                    \\
      statement;                                                       \\
      dma.copy tile => c;                                              \\
    }                                                                  \\
  }
#define AND ,
THROUGH_SHARED(plain, mma.store acc AND tile)
THROUGH_SHARED(transposed, mma.store.transp acc AND tile)
THROUGH_SHARED(masked, mma.store.mask acc AND tile AND rows AND columns)
THROUGH_SHARED(masked_rows, mma.store.mask acc AND tile AND rows)

__co__ void direct(OPERANDS, int rows, int columns, global f16 [64, 64] c, global f16 [M, N] d) {
  WARPGROUP {
    MULTIPLY
    mma.store.mask acc, c, rows, columns;
    mma.store.transp acc, d.subspan(64, 64);
  }
}

__co__ void hinted(OPERANDS, global f32 [64, 64] c) {
  WARPGROUP {
    sa = tma.load.evict_first a => shared;
    sb = tma.load.evict_last b => shared;
    acc = mma.fill 0;
    mma.row.row acc, sa.data, sb.data;
    mma.store acc, c;
  }
}
"""


class Statements:
    def __init__(self, kernels):
        rng = np.random.default_rng(1)
        self.kernels, self.operands = kernels, [integers(rng, (64, 64), "f16") for _ in "ab"]
        self.a, self.b = (x.astype(np.float64) for x in self.operands)
        self.product = self.a @ self.b.T

    def run(self, name, *arguments, dtype=np.float32):
        c = np.full((64, 64), 7, dtype)
        getattr(self.kernels, name)(*self.operands, *arguments, c)
        return c

    def ptx(self, name):
        return self.kernels.ptx.split(f".entry {name}")[1].split(".entry")[0]


@pytest.fixture
def statements(build):
    return Statements(build(STATEMENTS, seed=1))


def test_wait_depth_is_inferred(statements):
    a, b, top = statements.a, statements.b, np.zeros(64, np.float32)
    np.testing.assert_array_equal(statements.run("overlapped", top), a @ b + a.T @ b.T)
    np.testing.assert_array_equal(top, statements.product.max(1))
    depths = re.findall(r"wgmma.wait_group\S+\s+(\d)", statements.ptx("overlapped"))
    assert (depths[0], depths[-1]) == ("2", "0")


def test_accumulator_becomes_an_operand_in_place(statements):
    product = statements.product
    np.testing.assert_array_equal(statements.run("chained"), product @ statements.b + 2 * product)
    assert not re.search(r"(ld|st)(\.shared|matrix)", statements.ptx("chained"))


def test_scale(statements):
    rows = np.arange(64, dtype=np.float32).reshape(64, 1)
    expected = 1 + rows * (statements.product / 2 + 3 * statements.a @ statements.b)
    np.testing.assert_array_equal(statements.run("scaled", rows, 0.5), expected)


MASKS = [(64, 64), (17, 40), (63, 13), (0, 64), (100, 1), (-1, 5)]


def masked(product, rows, columns):
    return np.where((np.arange(64)[:, None] < rows) & (np.arange(64) < columns), product, 7)


@pytest.mark.parametrize("name", ["plain", "transposed", "masked", "masked_rows"])
def test_stores_through_stmatrix(statements, name):
    product = statements.product
    for rows, columns in MASKS:
        expected = {
            "plain": product,
            "transposed": product.T,
            "masked": masked(product, rows, columns),
            "masked_rows": masked(product, rows, 64),
        }
        actual = statements.run(name, rows, columns, dtype=np.float16)
        np.testing.assert_array_equal(actual, expected[name])
    stores = re.findall(r"stmatrix\S+", statements.ptx(name))
    assert stores
    assert all((".trans" in store) == (name == "transposed") for store in stores)


@pytest.mark.parametrize(("rows", "columns"), MASKS)
def test_masked_and_transposed_stores_to_global_memory(statements, rows, columns):
    c, d = np.full((64, 64), 7, np.float16), np.zeros((abs(rows) % 65, columns), np.float16)
    statements.kernels.direct(*statements.operands, rows, columns, c, d)
    np.testing.assert_array_equal(c, masked(statements.product, rows, columns))
    np.testing.assert_array_equal(d, statements.product.T[: len(d), :columns])


def test_l2_hints(statements):
    np.testing.assert_array_equal(statements.run("hinted"), statements.product)
    assert statements.ptx("hinted").count("L2::cache_hint") == 2


# Each leaves a result in c, from a and b, which are also in shared memory as sa and sb.
INTO_ACC = "acc = mma.fill 0; {} mma.store acc, c;".format
ARRANGEMENTS = {
    "conditional": (
        INTO_ACC("foreach k in 3 if (k != 1) mma.row.row acc, sa, sb;"),
        lambda a, b: 2 * a @ b.T,
    ),
    "filled_again": (
        INTO_ACC("foreach k in 3 { mma.fill acc, 0; mma.row.row acc, sa, sb; }"),
        lambda a, b: a @ b.T,
    ),
    "both_instructions": (
        INTO_ACC(
            "fb = mma.load sb; f = mma.row.row.async acc, sa, sb; mma.row.col acc, sa, fb; wait f;"
        ),
        lambda a, b: a @ b.T + a @ b,
    ),
    "one_fragment_four_ways": (
        INTO_ACC("f = mma.load a; mma.row.row acc, f, f; mma.col.col acc, f, f;"),
        lambda a, b: a @ a.T + a.T @ a,
    ),
    "accumulator_as_operand": (
        "f = mma.load a; mma.row.row f, f, sb; mma.store f, c;",
        lambda a, b: a + a @ b.T,
    ),
    "accumulator_as_both": (
        "f = mma.load a; mma.row.row f, f, f; mma.store f, c;",
        lambda a, b: a + a @ a.T,
    ),
    "off_the_grid": (
        "shared f16 [70, 72] s; v = s.view(64, 64).from(3, 4); dma.copy b => v;"
        + INTO_ACC("mma.row.row acc, sa, v;"),
        lambda a, b: a @ b.T,
    ),
    "overhanging": (
        INTO_ACC(
            "foreach k in 2 mma.row.row acc, sa.subspan(64, 48).at(0, k),"
            " sb.subspan(64, 48).at(0, k);"
        ),
        lambda a, b: a @ b.T,
    ),
    "narrow_columns": (
        "foreach n in 8 { acc = mma.fill 0; mma.col.col acc, sa, sb.chunkat(_, n);"
        " mma.store acc, c.chunkat(_, n); }",
        lambda a, b: a.T @ b,
    ),
    "a_tile_for_each_warp": (
        "acc = mma.fill 0; foreach k in 4 parallel {m, n} by [2, 4] : group"
        " mma.row.row acc, sa.chunkat(m, k), sb.chunkat(n, k);"
        "parallel {m, n} by [2, 4] : group mma.store acc, c.chunkat(m, n);",
        lambda a, b: a @ b.T,
    ),
    "part_of_a_warpgroup": (
        "parallel t by 200 : thread {}" + INTO_ACC("mma.row.row acc, sa, sb;"),
        lambda a, b: a @ b.T,
    ),
    "later_warps": (
        "parallel t by 256 : thread inthreads (t >= 96) {"
        + INTO_ACC("mma.row.row acc, sa, sb;")
        + "}",
        lambda a, b: a @ b.T,
    ),
}


@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_arrangements(build, name):
    source = "\n".join(
        f"__co__ void {function}(global f16 [64, 64] a, global f16 [64, 64] b,"
        " global f32 [64, 64] c) { parallel p by 1 : block { shared f16 [64, 64] sa;"
        f" shared f16 [64, 64] sb; dma.copy a => sa; dma.copy b => sb; {body} }} }}"
        for function, (body, _) in ARRANGEMENTS.items()
    )
    runner = Statements(build(source, seed=1))
    np.testing.assert_array_equal(runner.run(name), ARRANGEMENTS[name][1](runner.a, runner.b))


@pytest.mark.parametrize(
    ("types", "arch", "nearest"),
    [
        ("f16 bf16 f32", "sm_90a", "f16 x f16 into f32 or f16"),
        ("bf16 bf16 bf16", "sm_90a", "bf16 x bf16"),
        ("f64 f64 f32", "sm_80", "f64 x f64 into f64"),
        ("s8 s8 f32", "sm_80", "into s32"),
        ("s32 s32 s32", "sm_80", "s8 and u8"),
        (FP8, "sm_86", "from sm_89"),
    ],
)
def test_unsupported_types_name_the_nearest(compile_error, types, arch, nearest):
    message = compile_error(Product("warp", (16, 8, 32), types).source("f"), arch)
    assert re.search(rf"kernel.co:\d+:\d+: error: {arch} cannot multiply .*{nearest}", message)


def test_schedule_must_name_each_step(compile_error):
    product = Product("warpgroup", (64, 8, 64), attribute="[[schedule(k_tiles(1, 0))]]")
    assert "a permutation of 0 to 3" in compile_error(product.source("f"))


def test_part_of_a_warp_cannot_multiply(compile_error):
    source = Product("warp", (16, 8, 16)).source("f").replace("1 : group", "16 : thread")
    assert "needs whole warps" in compile_error(source)
