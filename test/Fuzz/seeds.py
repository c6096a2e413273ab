"""Writes small inputs for the fuzzers, cut from the examples and the tests.

Usage: seeds.py DIRECTORY PTX-FILE...
Each fuzzer NAME gets the directory NAME-seeds and the dictionary NAME.dict.
"""

import hashlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
MAX_BYTES = 4096

KERNEL = """.version 8.7
.target sm_90a
.address_size 64
.extern .shared .align 16 .b8 smem[];
.entry k(.param .b64 p) {{
.reg .pred %p<9>; .reg .b16 %h<9>, %rs<9>; .reg .b32 %r<9>, %t, %i, %s;
.reg .b64 %d<9>, %rd<9>, %a<9>;
{}
}}
"""


def read(*patterns):
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return [path.read_text(errors="replace") for path in paths]


def co_pieces():
    """Each part of a split file, and each function on its own, without comments."""
    for text in read("examples/**/*.co", "test/**/*.co"):
        for part in re.split(r"(?m)^// ?---.*", text):
            part = re.sub(r"\n\s+", "\n", re.sub(r"//.*", "", part))
            yield part
            yield from re.findall(r"(?ms)^__co__.*?(?=^__co__|\Z)", part)


def ptx_pieces(modules):
    """Small modules whole, and a kernel for each kind of instruction."""
    yield from modules
    instruction = r"\b([a-z]\w+(?:\.[\w:]+)+)(\s[^;\"]*)?;"
    text = "\n".join(modules + read("test/Simulator/*.py"))
    for opcode, operands in dict(re.findall(instruction, text)).items():
        operands = re.sub(r"(%[a-z]+)\d*(\d)", lambda m: f"{m[1]}{int(m[2]) % 9}", operands)
        yield KERNEL.format(f"{opcode} {' '.join(operands.split())};")
    yield KERNEL.format("L: @!%p0 bra L; T: .branchtargets L; brx.idx %r0, T; .loc 1 2 3\nret;")
    yield KERNEL.format("{ .param .b32 x; call (x), f, (x); }") + (
        '.file 1 "a\\101" .global .u64 g[2] = {1, generic(g) + 8}; .const .f32 c = 0f3F800000;\n'
        ".func (.param .b32 r) f(.param .b32 x) { .local .b8 l[8]; .shared .b32 s; ret; }"
    )


def write(directory, name, pieces, sources, word):
    seeds = directory / f"{name}-seeds"
    seeds.mkdir(parents=True, exist_ok=True)
    for data in {piece.encode() for piece in pieces if len(piece) <= MAX_BYTES}:
        (seeds / hashlib.sha1(data).hexdigest()).write_bytes(data)
    words = sorted({match for text in sources for match in re.findall(word, text)})
    (directory / f"{name}.dict").write_text("".join(f"{word}\n" for word in words))


def main(directory, *ptx_files):
    directory, pieces = Path(directory), list(co_pieces())
    word = r'"[\w.:#<>=!&|+*/%^-]{2,24}"'
    directives = [piece for piece in pieces if re.search(r"(?m)^\s*#\s*[a-z]{2}", piece)]
    preprocessor = read(*(f"lib/Frontend/{name}*" for name in ("Cond", "Lexer", "Macro", "Pre")))
    write(directory, "preprocessor", directives, preprocessor, word)
    write(directory, "parser", pieces, read("lib/Frontend/*.*"), word)

    modules = read("test/**/*.ptx") + [Path(file).read_text() for file in ptx_files]
    write(directory, "ptx", ptx_pieces(modules), read("lib/Simulator/**/*.cpp"), word)

    for header in ROOT.glob("test/Frontend/Inputs/*.h"):
        (directory / "Inputs").mkdir(exist_ok=True)
        (directory / "Inputs" / header.name).write_bytes(header.read_bytes())


if __name__ == "__main__":
    main(*sys.argv[1:])
