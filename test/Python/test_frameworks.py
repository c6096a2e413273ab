"""PyTorch, CuPy and JAX, where they are installed: on the GPU if there is one, else on the CPU."""

import os
import subprocess
import sys

import numpy as np
import pytest

import croq

X = np.arange(24, dtype=np.float32).reshape(4, 6)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def place(torch, context):
    return "cuda" if torch.cuda.is_available() and not context.is_simulator else "cpu"


def test_torch_views_and_results(torch, place, basics):
    x = torch.tensor(X, device=place)
    out = torch.zeros(4, 12, device=place).T[1::2]
    basics.add(x.T, x[0, :4].expand(6, 4), out)
    assert torch.equal(out, x.T + x[0, :4])
    for row in (x[1], x[:, 2], x[0, :0], torch.nn.Parameter(x[2])):
        result = basics.squares(row, 2)
        assert result.device == x.device
        assert torch.equal(result, row * row + 2)
    with pytest.raises(TypeError, match="'x' must have elements of f32, but has torch.complex64"):
        basics.count(x[0].to(torch.complex64))
    with pytest.raises((TypeError, ValueError), match="parameter 'x'"):
        basics.count(x[0].to("meta"))


def test_torch_small_floats(torch, widen):
    x = torch.tensor([0.5, -3, 12])
    result = widen(x.to(torch.float8_e4m3fn), x.to(torch.float8_e5m2), 2)
    assert result.dtype == torch.bfloat16
    assert result.tolist() == [2, -12, 48]


def test_torch_operators(torch, place, basics):
    add = croq.register_torch_op("croq_test::add", basics.add)
    squares = croq.register_torch_op("croq_test::squares", basics.squares)
    x = torch.tensor(X, device=place)
    torch.library.opcheck(add, (x, x + 1, torch.zeros_like(x)))
    torch.library.opcheck(squares, (x[0], 3))

    @torch.compile(fullgraph=True, dynamic=True, backend="aot_eager")
    def model(x):
        out = torch.empty_like(x)
        torch.ops.croq_test.add(x, x * 2, out)
        return squares(out.flatten(), x.shape[0]) - 1

    for rows in (4, 3):
        assert torch.equal(model(x[:rows]), (3 * x[:rows].flatten()) ** 2 + rows - 1)


def test_torch_streams_and_graphs(torch, place, basics):
    if place != "cuda":
        pytest.skip("needs PyTorch on a GPU")
    x = torch.ones(8, device=place)
    basics.squares(x, 0)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = basics.squares(x + 1, 5)
    x.fill_(2)
    graph.replay()
    assert result.tolist() == [14] * 8


RANK = """
import sys, croq, torch, torch.distributed as dist
path, store, rank = sys.argv[1], sys.argv[2], int(sys.argv[3])
dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
squares = croq.register_torch_op("croq_test::squares", croq.load(path).squares)

@torch.compile(backend="aot_eager")
def step(x):
    y = squares(x, 1)
    dist.all_reduce(y)
    return squares(y, 0)

print(step(torch.arange(3.0) + rank).tolist())
dist.destroy_process_group()
"""


def test_torch_distributed(torch, library, tmp_path):
    if not (torch.distributed.is_available() and torch.distributed.is_gloo_available()):
        pytest.skip("needs gloo")
    command = [sys.executable, "-c", RANK, library(), tmp_path / "store"]
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen([*command, rank], env=os.environ | settings, stdout=subprocess.PIPE)
        for rank in "01"
    ]
    assert [rank.communicate()[0] for rank in ranks] == [b"[9.0, 49.0, 225.0]\n"] * 2


def test_torch_arrays_for_host_spans(torch, place, basics):
    doubled = croq.register_torch_op("croq_test::doubled", basics.doubled)
    x = torch.tensor(X, device=place)
    torch.library.opcheck(doubled, (x, torch.zeros_like(x)))
    assert torch.equal(doubled(x, torch.zeros_like(x)), 2 * x)


def test_cupy(context, basics):
    cupy = pytest.importorskip("cupy")
    if context.is_simulator:
        pytest.skip("CuPy needs a GPU")
    with cupy.cuda.Stream(non_blocking=True):
        result = basics.squares(cupy.asarray(X)[::-1, 1], 1)
        assert isinstance(result, cupy.ndarray)
        np.testing.assert_array_equal(result.get(), X[::-1, 1] ** 2 + 1)


def test_jax(context, basics, widen):
    jax = pytest.importorskip("jax")
    x = jax.device_put(X, jax.devices("cpu" if context.is_simulator else None)[0])
    result = basics.squares(x[1], 1)
    assert isinstance(result, jax.Array)
    np.testing.assert_array_equal(result, X[1] ** 2 + 1)
    with pytest.raises(ValueError, match="'out' must be writable"):
        basics.add(x, x, x + 1)
    small = x[0].astype("float8_e4m3fn"), x[0].astype("float8_e5m2")
    on_host = jax.device_put(small, jax.devices("cpu")[0])
    assert widen(*on_host, 1).tolist() == (2 * X[0]).tolist()
