"""The CPU time from source to PTX, for sources that grow tenfold in different ways."""

import argparse
import resource
import subprocess
from collections.abc import Callable

from croq.testing.toolchain import TOOLS

PARAMETERS = "global f32 [M, N] a, global f32 [M, N] b, global f16 [M, K] h, int n"
TILE = "subspan(16, 32).at(p, {i})"
COPY = f"t{{i}} = dma.copy a.{TILE} => shared; dma.copy t{{i}}.data => b.{TILE};\n"


def repeat(text: str, count: int) -> str:
    return "".join(text.replace("{i}", str(i)).replace("{j}", str(i + 1)) for i in range(count))


def function(body: str, name: str = "f") -> str:
    return f"__co__ void {name}({PARAMETERS}) {{\n{body}}}\n"


def launch(body: str) -> str:
    return f"parallel p by cdiv(M, 16) : block {{\n{body}}}\n"


def kernel(body: str) -> str:
    return function(launch(body))


def threads(body: str) -> str:
    return kernel(f"parallel t by 128 : thread {{\n{body}}}\n")


def products(count: int) -> str:
    product = "t{i} = dma.copy h.subspan(64, 32).at(p, {i}) => shared; mma.row.row c, t{i}, t{i};\n"
    return kernel(f"c = mma.fill 0; {repeat(product, count)} mma.store c, b.subspan(64, 64);")


def pipelines(count: int) -> str:
    body = COPY.replace("(p, ", "(p, k + n * ")
    return kernel(repeat(f"foreach k in n : pipeline(2) {{ {body} }}", count))


def reductions(count: int) -> str:
    step = "reduce_max(m, v, 1); apply {y, x} in v.span v.at(y, x) -= m.at(y) * {i};\n"
    start = "frag f32 [16, 32] v; frag f32 [16] m; copy(v, a.subspan(16, 32).at(p, 0));\n"
    return kernel(f"{start}{repeat(step, count)}copy(b.subspan(16, 32).at(p, 0), v);")


def live_buffers(count: int) -> str:
    load = "t{i} = dma.copy a.subspan(1, 32).at(p, {i}) => shared;\n"
    store = "dma.copy t{i}.data => b.subspan(1, 32).at(p, {i});\n"
    return kernel(repeat(load, count) + repeat(store, count))


def chain(step: str, count: int) -> str:
    return threads(f"x0 = t + n;\n{repeat(step, count)}b.at(p, t) = a.at(p, x{count});")


# The usual size of each kind, and the source of a size.
KINDS: dict[str, tuple[int, Callable[[int], str]]] = {
    "functions": (10, lambda n: repeat(function(launch(COPY), "copy{i}"), n)),
    "launches": (10, lambda n: function(repeat(launch(COPY), n))),
    "copies": (10, lambda n: kernel(repeat(COPY, n))),
    "live-buffers": (10, live_buffers),
    "pipelines": (4, pipelines),
    "products": (10, products),
    "reductions": (10, reductions),
    "stores": (40, lambda n: threads(repeat("b.at(p, t + 128 * {i}) = a.at(p, t + {i});\n", n))),
    "branches": (40, lambda n: threads(repeat("if (t + n > {i}) b.at(p, t) += {i};\n", n))),
    "sum": (100, lambda n: threads(f"b.at(p, t) = 0{repeat(' + a.at(p, t) * {i}', n)};")),
    "remainders": (40, lambda n: chain("x{j} = (x{i} * 3 + t) % (n + {j});\n", n)),
    "constant-remainders": (40, lambda n: chain("x{j} = (x{i} * 3 + t) % (1000 + {j});\n", n)),
    "unrolling": (50, lambda n: threads(f"foreach k in {n} : unroll b.at(p, t) += a.at(k, t);")),
    "macros": (1000, lambda n: repeat("#define M{i} {i}\n#if M{i}\n#endif\n", n) + chain("", 0)),
}


def measure(source: str, runs: int) -> float:
    """The least CPU time of some runs, which other work on the machine disturbs little."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    samples = []
    for _ in range(runs):
        before = spent()
        command = [str(TOOLS / "croq"), "build", "/dev/stdin", "--arch=sm_90a", "-o", "-"]
        subprocess.run(command, input=source.encode(), stdout=subprocess.DEVNULL, check=True)
        samples.append(spent() - before)
    return min(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=f"some of {', '.join(KINDS)}")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"{'':<22}{'n':>6}{'ms':>9}{'ms at 10 n':>12}{'ratio':>8}")
    for name in options.kinds or KINDS:
        size, write = KINDS[name]
        small, large = (measure(write(n), options.runs) for n in (size, 10 * size))
        print(f"{name:<22}{size:>6}{small * 1e3:>9.0f}{large * 1e3:>12.0f}{large / small:>8.1f}")


if __name__ == "__main__":
    main()
