"""croq.compile and its cache."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import croq
from croq import _cache, _compiler, _toolchain
from croq._capi import PREFIX

GEMM = Path(__file__).parents[2] / "examples" / "gemm_hopper.co"
CONSTANT = "__co__ s32 f() { return VALUE; }"
FILL = """
__co__ void fill(global s32 [N] x) {
  parallel i by cdiv(N, THREADS) : block, t by THREADS : thread
    if (i # t < N) x.at(i # t) = THREADS;
}
"""


@pytest.fixture
def compiles(monkeypatch):
    """Grows by one each time that a source is compiled."""
    return record_calls(monkeypatch, "compile_kernels")


def record_calls(monkeypatch, *names):
    calls = []
    for name in names:

        def record(*arguments, name=name, real=getattr(_compiler, name)):  # noqa: B008
            calls.append(name)
            return real(*arguments)

        monkeypatch.setattr(_compiler, name, record)
    return calls


def value_of(source=CONSTANT, **options):
    return croq.compile(source, device="sim", **options).f()


def start(code):
    environment = os.environ | {"PYTHONPATH": str(PREFIX / "python")}
    command = [sys.executable, "-c", f"import croq, os, sys\nSOURCE = {CONSTANT!r}\n{code}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=environment, **pipes)


def test_the_gemm_and_its_outputs():
    kernels = croq.compile(GEMM, device="sim")
    a = np.random.default_rng(0).integers(-3, 4, (24, 64)).astype(np.float16)
    c = np.full((24, 24), np.nan, np.float16)
    kernels.gemm(a, a, c)
    np.testing.assert_array_equal(c, a @ a.T)
    assert "tileflow." in kernels.mlir
    assert "wgmma.mma_async" in kernels.ptx
    assert kernels.cubin.startswith(b"\x7fELF")
    with pytest.raises(ValueError, match="TMA cannot take 'b'"):
        kernels.gemm(a, np.asfortranarray(a), c)


def test_mlir_as_text_file_and_bytecode(tmp_path):
    text = croq.compile(CONSTANT, defines={"VALUE": 7}, device="sim").mlir
    path = tmp_path / "f.mlir"
    path.write_text(text)
    bytecode = subprocess.check_output([PREFIX / "bin" / "croq-opt", "--emit-bytecode", path])
    assert [value_of(text, language="mlir"), value_of(path), value_of(bytecode)] == [7] * 3


def test_diagnostics(cache):
    with pytest.raises(croq.CompileError, match="<source>:1:25: error: .*VALUE") as failure:
        value_of()
    assert CONSTANT in failure.value.diagnostics
    with pytest.raises(croq.CompileError, match="sm_12"):
        value_of(defines={"VALUE": 1}, arch="sm_12")
    with pytest.raises(TypeError, match=r"pass Path\('gemm.co'\)"):
        croq.compile("gemm.co")
    assert not cache.exists()


def test_other_threads_run_during_a_compile(tmp_path, monkeypatch):
    # This stand-in for ptxas ends only once Python has answered it.
    os.mkfifo(tmp_path / "pipe")
    ptxas = tmp_path / "ptxas"
    real = _compiler.find_tools()["CROQ_PTXAS"]
    ptxas.write_text(f'#!/bin/sh\ncat "$(dirname "$0")/pipe" >/dev/null\nexec {real} "$@"\n')
    ptxas.chmod(0o755)
    monkeypatch.setenv("CROQ_PTXAS", str(ptxas))
    threading.Thread(target=(tmp_path / "pipe").write_text, args=["go"], daemon=True).start()
    assert croq.compile(FILL, defines={"THREADS": 32}, device="sim").cubin


def test_each_step_runs_when_first_needed_and_with_no_c_compiler(monkeypatch):
    monkeypatch.setenv("CROQ_CC", "/no/such/compiler")
    steps = record_calls(monkeypatch, "compile_kernels", "compile_host", "compile_variant")
    x = np.zeros(100, np.int32)
    kernels = croq.compile(FILL, defines={"THREADS": 32}, device="sim")
    assert kernels.cubin
    assert steps == ["compile_kernels"]
    kernels.fill(x[:10])
    assert steps == ["compile_kernels", "compile_host"]
    for _ in range(2):
        croq.compile(FILL, defines={"THREADS": 32}, device="sim").fill(x[50::2])
        assert steps == ["compile_kernels", "compile_host", "compile_variant"]
    assert x.tolist() == [32] * 10 + [0] * 40 + [32, 0] * 25


@pytest.mark.parametrize("example", ["gemm_hopper", "gemm_plain", "softmax", "stencil"])
def test_the_first_step_gives_the_kernels_that_the_host_code_launches(example):
    program = croq.compile(GEMM.with_stem(example), device="sim")._program
    whole = _compiler.compile_variant(program.kernels["bytecode"], program.options, "fast", b"")
    assert whole["ptx"] == program.kernels["ptx"]


def test_later_steps_see_the_includes_of_the_first(tmp_path):
    (tmp_path / "main.co").write_text(f'#include "value.h"\n{CONSTANT}')
    (tmp_path / "value.h").write_text("#define VALUE 1")
    kernels = croq.compile(tmp_path / "main.co", device="sim")
    (tmp_path / "value.h").write_text("#define VALUE 2")
    assert (kernels.f(), value_of(tmp_path / "main.co")) == (1, 2)


def test_headers_that_only_clang_reads_are_followed(tmp_path, compiles):
    source = """#include <value.h>
    __device__ int get() { return kValue; }
    __co__ void fill(global s32 [N] x) { parallel i by N x.at(i) = call get(); }"""
    fills = []
    for value in [1, 1, 2]:
        (tmp_path / "value.h").write_text(f"constexpr int kValue = {value};")
        fills.append(croq.compile(source, include_dirs=[tmp_path], device="sim").fill)
    assert len(compiles) == 2
    # The general variant is compiled only now.
    x = np.zeros((2, 3), np.int32)
    for column, fill in enumerate(fills):
        fill(x[:, column])
    assert x.tolist() == [[1, 1, 2]] * 2


def test_a_later_step_that_fails_raises_and_may_be_tried_again(monkeypatch):
    fill = croq.compile(FILL, defines={"THREADS": 32}, device="sim").fill
    x = np.zeros(4, np.int32)
    with monkeypatch.context() as patch:
        patch.setenv("CROQ_PTXAS", "/no/such/ptxas")
        with pytest.raises(croq.Error, match="(?s)the general variant.*cannot find ptxas"):
            fill(x[::2])
    fill(x[::2])
    assert x.tolist() == [32, 0, 32, 0]


def test_the_entries_used_longest_ago_are_evicted(cache, monkeypatch):
    monkeypatch.setenv("CROQ_CACHE_SIZE", "0.035")
    directory, blobs = cache / "kernels", {"data": bytes(10_000)}
    for age, key in enumerate("abc"):
        _cache.write("kernels", key, None, blobs)
        os.utime(_cache._get_path("kernels", key), (age, age))
    for name in ("partial-old", "partial-new", "other"):
        (directory / name).mkdir()
    for name in ("partial-old", "other"):
        os.utime(directory / name, (0, 0))
    assert _cache.read("kernels", "a")
    _cache.write("kernels", "d", None, blobs)
    assert [key for key in "abcd" if _cache.read("kernels", key)] == ["a", "c", "d"]
    assert {path.name for path in directory.iterdir() if path.is_dir()} == {"partial-new", "other"}
    monkeypatch.setenv("CROQ_CACHE_SIZE", "lots")
    with pytest.raises(ValueError, match="CROQ_CACHE_SIZE must be a number of MiB"):
        value_of(defines={"VALUE": 1})


def test_the_cache_key(compiles, monkeypatch):
    for _ in range(2):
        assert value_of(defines={"VALUE": 1}) == 1
        assert value_of(defines={"VALUE": 2}) == 2
        assert value_of(CONSTANT.replace("VALUE", "-VALUE"), defines={"VALUE": 1}) == -1
        assert croq.compile(CONSTANT, defines={"VALUE": 1}, arch="sm_80").arch == "sm_80"
        assert len(compiles) == 4
    monkeypatch.setattr(_toolchain, "_MODULE", Path(__file__))
    value_of(defines={"VALUE": 1})
    assert len(compiles) == 5


def test_the_cache_follows_includes(tmp_path, compiles):
    main, far = tmp_path / "main.co", tmp_path / "far"
    far.mkdir()
    main.write_text(f'#define VALUE 1\n#include "value.h"\n{CONSTANT}')
    for _ in range(2):
        with pytest.warns(croq.CompileWarning, match="cannot find 'value.h'"):
            assert value_of(main, include_dirs=[far]) == 1
    # The file appears, changes, and is hidden by a nearer one.
    for value, directory in [(2, far), (3, far), (4, tmp_path)]:
        (directory / "value.h").write_text(f"#undef VALUE\n#define VALUE {value}\n")
        assert [value_of(main, include_dirs=[far]) for _ in range(2)] == [value] * 2
        assert len(compiles) == value


@pytest.mark.parametrize("damage", [lambda d: b"", lambda d: d[:-100], lambda d: d[:-1] + b"?"])
def test_a_damaged_entry_is_replaced(cache, compiles, damage):
    value_of(defines={"VALUE": 5})
    for entry in (cache / "kernels").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert [value_of(defines={"VALUE": 5}) for _ in range(2)] == [5, 5]
    assert len(compiles) == 2


def test_without_a_cache(cache, compiles, monkeypatch):
    monkeypatch.setenv("CROQ_CACHE", "0")
    value_of(defines={"VALUE": 5})
    assert not cache.exists()
    monkeypatch.delenv("CROQ_CACHE")
    cache.write_text("a file is in the way")
    assert value_of(defines={"VALUE": 5}) == 5
    assert len(compiles) == 2


def test_processes_share_the_cache_and_a_hit_loads_little():
    compile_and_call = "print(croq.compile(SOURCE, defines={'VALUE': 8}, device='sim').f())"
    killed = start(
        "import pathlib\n"
        "def die(path, data):\n"
        "    path.open('wb', 0).write(data[:100])\n"
        "    os.kill(os.getpid(), 9)\n"
        f"pathlib.Path.write_bytes = die\n{compile_and_call}"
    )
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    for process in [start(compile_and_call) for _ in range(3)]:
        assert process.communicate() == ("8\n", "")
    hit = start(
        "croq.compile(SOURCE, defines={'VALUE': 8}, device='sim')\n"
        "print({'numpy', 'croq._compiler'} & set(sys.modules))"
    )
    assert hit.communicate() == ("set()\n", "")


def test_the_simulator_is_announced_once():
    process = start("for v in (1, 2): print(croq.compile(SOURCE, defines={'VALUE': v}).f())")
    output, notices = process.communicate()
    assert output == "1\n2\n"
    assert notices.count("simulator") == croq.Context().is_simulator


def test_autotune_over_macros(compiles):
    def tune():
        timer = lambda variant, run: run() or 1 / variant.config["THREADS"]  # noqa: E731
        return croq.autotune(FILL, {"THREADS": [4096, 32, 128, 64]}, device="sim", timer=timer)

    tuned, x = tune(), np.zeros(100, np.int32)
    tuned.fill(x)
    assert x.tolist() == [128] * 100
    assert "1024" in tuned.fill.trials[0].error
    assert len(compiles) == 4
    again = tune()
    assert again.fill.best(x) == {"THREADS": 128}
    assert not again.fill.trials
    with pytest.raises(croq.Error, match="(?s)no variant is valid.*4096.*2048"):
        croq.autotune(FILL, [{"THREADS": 4096}, {"THREADS": 2048}], device="sim")


def test_levels_of_run_time_checks():
    source = """__co__ void f(global s32 [1] a, int n) {
      assert(n > 0, "on the host");
      parallel by 1 assert(a.at(0) > 0, "on the device");
    }"""

    def find_failure(level, n):
        kernels = croq.compile(source, runtime_check=level, device=croq.Context("sim"))
        try:
            kernels.f(kernels.context.upload(np.int32([0])), n)
            kernels.context.synchronize()
        except croq.Error as error:
            return str(error).rpartition("on the ")[2]

    assert [find_failure(level, 0) for level in ("none", "entry")] == [None, "host"]
    assert [find_failure(level, 1) for level in ("entry", None)] == [None, "device"]
    with pytest.raises(croq.CompileError, match="unknown level of run-time checks 'some'"):
        croq.compile(source, runtime_check="some")


def test_the_cache_follows_the_headers_of_device_code(tmp_path):
    (tmp_path / "main.co").write_text("""
    #include <value.h>
    __device__ void put(int *p) { *p = VALUE; }
    __co__ void f(global s32 [1] x) { parallel by 1 call put(x); }
    """)
    x = np.zeros(1, np.int32)
    for value in (3, 4):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}")
        croq.compile(tmp_path / "main.co", include_dirs=[tmp_path], device="sim").f(x)
        assert x == value


def test_later_steps_do_not_fork():
    """A copy of a process that holds a large model is slow to make, and may inherit a lock."""
    script = """
import ctypes, numpy, croq
forks = []
note = ctypes.CFUNCTYPE(None)(lambda: forks.append(1))
getattr(ctypes.CDLL(None), "__register_atfork")(note, None, None, None)
kernels = croq.compile("__co__ void f(s32 [N] x) { parallel t by 1 x.at(0) = 7; }", device="sim")
x = numpy.zeros(4, numpy.int32)
kernels.f(x[::2])
print(x[0], len(forks))
"""
    environment = os.environ | {"CROQ_CACHE": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert result == "7 0\n"
