"""Runs the arithmetic that the lowering rewrites, on the host and the device."""

import math
import subprocess

import ml_dtypes
import numpy as np

DTYPES = {
    "i8": np.int8,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
}

PROGRAM = """
!in = !tileflow.span<global {source} [N]>
!out = !tileflow.span<global {result} [N]>
!from = memref<?x{source_bits}, 1>
!to = memref<?x{result_bits}, 1>
module attributes {{gpu.container_module, tileflow.stage = "nvgpu"}} {{
  func.func @f(%a: !in, %b: !out {{tileflow.written}}) {{
    %c1 = arith.constant 1 : index
    %n = tileflow.extent %a, 0 : !in
    %from = tileflow.memory %a : !in -> !from
    %to = tileflow.memory %b : !out -> !to
    {host}
    return
  }}
  gpu.module @fast {{
    gpu.func @kernel(%from: !from, %to: !to, %n: index) kernel {{
      {device}
      gpu.return
    }}
  }}
}}
"""
LAUNCH = """gpu.launch_func @fast::@kernel blocks in (%c1, %c1, %c1)
  threads in (%c1, %c1, %c1) args(%from : !from, %to : !to, %n : index)"""
LOOP = """affine.for %i = 0 to %n step {width} {{
  %raw = {load}
  %x = arith.bitcast %raw : {source_bits} to {source}
  %y = {op}
  %bits = arith.bitcast %y : {result} to {result_bits}
  {store}
}}"""


def get_types(source, result, spell="{}"):
    types = {"source": source, "result": result}
    for role, name in list(types.items()):
        types[role + "_bits"] = "i8" if name.startswith("f8") else name
    return {role: spell.format(name) for role, name in types.items()}


def make_loop(op, source, result, width):
    types = get_types(source, result, f"vector<{width}x{{}}>" if width > 1 else "{}")
    load, store = "memref.load %from[%i] : !from", "memref.store %bits, %to[%i] : !to"
    if width > 1:
        load = f"vector.load %from[%i] : !from, {types['source_bits']}"
        store = f"vector.store %bits, %to[%i] : !to, {types['result_bits']}"
    op += " : {source}" if source == result else " : {source} to {result}"
    return LOOP.format(op=op.format(**types), load=load, store=store, width=width, **types)


def check(op, source, result, inputs, expected, host=True, rtol=0.0):
    """`op` computes on %x. The device does so on scalars, and on vectors of 3."""
    np.save("a.npy", np.resize(np.array(inputs).astype(DTYPES[source]), 3 * len(inputs)))
    expected = np.resize(np.array(expected, float), 3 * len(inputs))
    bodies = [(LAUNCH, make_loop(op, source, result, width)) for width in (1, 3)]
    if host:
        bodies.append((make_loop(op, source, result, 1), ""))
    for on_host, on_device in bodies:
        program = PROGRAM.format(host=on_host, device=on_device, **get_types(source, result))
        command = "croq run - --device=sim --arg=arg0=a.npy --save=arg1=b.npy"
        subprocess.run(command.split(), input=program, text=True, check=True)
        actual = np.load("b.npy").view(DTYPES[result]).astype(float)
        np.testing.assert_allclose(actual, expected, rtol=rtol, err_msg=program)


INF, NAN = math.inf, math.nan

for source in ("f16", "bf16", "f32", "f64"):
    inputs = [-INF, -200, -1.75, NAN, 1.75, 200, INF]
    check("arith.fptosi %x", source, "i8", inputs, [-128, -128, -1, 0, 1, 127, 127])
    top = 2**63 - 1
    check("arith.fptosi %x", source, "i64", inputs, [-top, -200, -1, 0, 1, 200, top])
    check("arith.fptoui %x", source, "i32", inputs, [0, 0, 0, 0, 1, 200, -1])

# Ties go to even, and a value just off a tie is not rounded twice.
tie = 1 + 2**-8
check("arith.truncf %x", "f32", "bf16", [tie, tie + 2**-7, NAN, -INF], [1, 1 + 2**-6, NAN, -INF])
inputs = [tie, tie + 2**-40, -tie - 2**-40, tie + 2**-7 - 2**-40, 1e300, NAN]
up = 1 + 2**-7
check("arith.truncf %x", "f64", "bf16", inputs, [1, up, -up, up, INF, NAN])
check("arith.mulf %x, %x", "bf16", "bf16", [3, up], [9, 1 + 2**-6])
check("arith.truncf %x", "f64", "f16", [1 + 2**-11 + 2**-40], [1 + 2**-10])

for fp8, step, largest in (("f8E4M3FN", 2**-3, 448), ("f8E5M2", 2**-2, 57344)):
    tie = 1 + step / 2
    inputs, expected = [tie, tie + 2**-40, -1e9, NAN], [1, 1 + step, -largest, NAN]
    check("arith.truncf %x", "f64", fp8, inputs, expected, host=False)
    check("arith.truncf %x", "f16", fp8, [tie, -3], [1, -3], host=False)
    codes = np.arange(256, dtype=np.uint8).view(DTYPES[fp8]).astype(float)
    for wide in ("f16", "bf16", "f32"):
        check("arith.extf %x", fp8, wide, codes, codes, host=False)
    check("arith.addf %x, %x", fp8, fp8, [1.5, -2], [3, -4], host=False)
    check("arith.sitofp %x", "i32", fp8, [-6, 10**9], [-6, largest], host=False)

small = [1e-10, 0.5, 3.0]
for name in ("erf", "expm1", "log1p", "sqrt", "tanh"):
    expected = [getattr(math, name)(x) for x in small]
    check(f"math.{name} %x", "f32", "f32", small, expected, rtol=1e-6)
check("math.erf %x", "bf16", "bf16", [0.5], [math.erf(0.5)], rtol=2**-8)
check("math.rsqrt %x", "f64", "f64", [4], [0.5], rtol=1e-15)
check("arith.ceildivsi %x, %x", "i32", "i32", [-7, 7], [1, 1])
