"""Sends .npy files through `croq run`, and compares with NumPy."""

import io
import pathlib
import subprocess

import ml_dtypes
import numpy as np

TYPES = {
    "i1": np.bool_,
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
}


def encode(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def run(element, *flags):
    program = f"""module attributes {{tileflow.stage = "nvgpu"}} {{
      func.func @f(%a: !tileflow.span<global {element} [A, B, C]> {{tileflow.written}}) {{
        return
      }}
    }}"""
    command = ["croq", "run", "-", "--device=sim", "--save=arg0=out.npy", *flags]
    return subprocess.run(command, input=program, capture_output=True, text=True)


def send(element, content):
    pathlib.Path("in.npy").write_bytes(content)
    return run(element, "--arg=arg0=in.npy")


def check_round_trip(element, array, content):
    result = send(element, content)
    assert result.returncode == 0, result.stderr
    saved = np.load("out.npy")
    assert saved.dtype == array.dtype or saved.dtype.kind == "V"
    assert saved.shape == array.shape
    assert saved.tobytes() == array.tobytes(), element


def check_refused(content, cause):
    result = send("f32", content)
    assert result.returncode == 1, result.stderr
    assert "error: parameter 'arg0': 'in.npy': " in result.stderr
    assert cause in result.stderr, result.stderr


values = np.random.default_rng(0).integers(0, 100, (2, 3, 5))
for element, dtype in TYPES.items():
    array = values.astype(dtype)
    check_round_trip(element, array, encode(array))
    check_round_trip(element, array, encode(np.asfortranarray(array)))

    assert run(element, "--dim=A=4,B=5,C=6").returncode == 0
    random = np.load("out.npy").view(dtype).astype(float)
    assert -8 <= random.min() < random.max() < 16

array = values.astype("f4")
check_round_trip("f32", array, encode(array.astype(">f4")))
check_round_trip("f32", array, encode(array, (2, 0)))
check_round_trip("f32", array, encode(array, (3, 0)))
check_round_trip("f32", array[:, :0], encode(array[:, :0]))
halves = values.astype(ml_dtypes.bfloat16)
check_round_trip("bf16", halves, encode(halves.view("u2")))

good = encode(array)
check_refused(b"", "not a .npy file")
check_refused(good[:7], "cut short")
check_refused(good[:40], "cut short")
check_refused(good[:-1], "needs 120 bytes of data, but the file has 119")
check_refused(good + b"\0", "but the file has 121")
check_refused(encode(array, (2, 0)).replace(b"NUMPY\2", b"NUMPY\7"), "version 7")
check_refused(good.replace(b"(2, 3", b"(2,-3"), "malformed")
check_refused(good.replace(b"shape", b"shope"), "malformed")
check_refused(good.replace(b"5), }" + b" " * 18, b"5" + b"0" * 18 + b"), }"), "large")
check_refused(encode(np.zeros(2, [("x", "f4")])), "structured")
check_refused(encode(np.array([None])), "NumPy type 'O'")
check_refused(encode(np.zeros((1,) * 9, "f4")), "rank 9")
