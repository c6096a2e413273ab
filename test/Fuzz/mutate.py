"""Damages IR, bytecode, .npy files and source, and gives them to the tools.

A tool must exit with 0 and no error, or with 1 and an error.
"""

import argparse
import functools
import io
import os
import random
import re
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from croq.testing.toolchain import TOOLS

ROOT = Path(__file__).parents[2]
EXAMPLES = ["add", "gemm_cluster", "gemm_hopper", "gemm_plain", "overlap_add", "pad", "softmax"]
EXAMPLES += ["rmsnorm", "stencil", "topk", "transpose"]
PIPELINES = ["check", "plan", "lower-to-affine", "lower-to-nvgpu", "lower-to-nvvm"]
NUMBERS = [0, 0, 1, 1, -1, 2, 3, 7, 33, 257, 2**16, 2**31, 2**40, 2**63 - 1, -(2**63)]
# Words that can stand for each other.
FAMILIES = [
    ["global", "shared", "local", "register", "host"],
    ["f16", "bf16", "f32", "f64", "f8E4M3FN", "i1", "i8", "ui8", "i32", "i64", "index"],
    ["block", "cluster", "warpgroup", "warp", "thread"],
    ["dma", "tma", "mma"],
    ["checked", "planned", "affine", "nvgpu", "nvvm"],
    ["sm_80", "sm_90a"],
]
CPU_SECONDS, MEMORY_BYTES = 20, 4 << 30


def set_limits():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def run(tool, *arguments, **options):
    return subprocess.run([TOOLS / tool, *arguments], capture_output=True, **options)


def change_word(rng, text):
    """At one place, or everywhere, so that types still agree."""
    family = rng.choice([None] * len(FAMILIES) + FAMILIES)
    pattern = rf"\b({'|'.join(family)})\b" if family else r"(?<![\w%#^.$])\d+(?![\w.])"
    if not (matches := list(re.finditer(pattern, text))):
        return text
    old, new = rng.choice(matches), str(rng.choice(family or NUMBERS))
    if rng.random() < 0.5:
        return text[: old.start()] + new + text[old.end() :]
    return re.sub(pattern, lambda match: new if match[0] == old[0] else match[0], text)


def change_operand(rng, text):
    names = list(re.finditer(r"%\w+" if "%" in text else r"\b[a-z]\w*", text))
    if not names:
        return text
    index = rng.randrange(len(names))
    old, new = names[index], rng.choice(names[max(index - 12, 0) : index + 1])
    return text[: old.start()] + new[0] + text[old.end() :]


def drop_attribute(rng, text):
    pattern = r" \{[^{}\n]*\}|, [\w.]+ = [^,}\n]+| [a-z_]+ (?:<[^\n]*?>|%\w+|\d+)| [a-z_]+\b"
    old = rng.choice(list(re.finditer(pattern, text)))
    return text[: old.start()] + text[old.end() :]


def move_line(rng, text):
    """Also deletes, repeats, and takes the header and the brace from a region."""
    lines = text.split("\n")
    index = rng.randrange(len(lines))
    line = lines.pop(index)
    closer = re.match(r" *", line)[0] + "}"
    if line.endswith("{") and closer in lines[index:]:
        del lines[lines.index(closer, index)]
    else:
        for _ in range(rng.randint(0, 2)):
            lines.insert(rng.randint(max(index - 6, 0), index + 12), line)
    return "\n".join(lines)


def mutate_text(rng, data):
    change = rng.choice([change_word, change_word, change_operand, drop_attribute, move_line])
    return change(rng, data.decode()).encode()


def mutate_bytes(rng, data):
    index = rng.randrange(len(data))
    byte = rng.choice([rng.randrange(256), data[index] ^ 1 << rng.randrange(8), 0, 255])
    cut = rng.choice([1] * 8 + [0, 2, len(data)])
    return data[:index] + bytes([byte]) + data[index + cut :]


@functools.cache
def get_passes():
    text = run("croq-opt", "--help", text=True).stdout
    return sorted(set(re.findall(r"(?m)^ {6}(--(?:convert-\S*)?tileflow\S*|--canonicalize)", text)))


@functools.cache
def get_stages(example):
    """The IR of an example as it is imported, and after each stage."""
    stages = [run("croq-translate", "--import-co", ROOT / "examples" / f"{example}.co").stdout]
    for pipeline in PIPELINES:
        stages.append(run("croq-opt", f"--tileflow-{pipeline}", input=stages[-1]).stdout)
    return stages


def damage_stage(rng):
    stages = get_stages(rng.choice(EXAMPLES))
    commands = [["croq-opt", rng.choice(get_passes())], ["croq", "check"]]
    commands += [["croq-opt", "--tileflow-to-nvvm-pipeline"], ["croq", "build", "-o", "out.ptx"]]
    text = mutate_text(rng, rng.choices(stages, [6, 6, 6, 3, 1, 1])[0])
    return "input.mlir", text, rng.choices(commands, [4, 1, 2, 1])[0]


def damage_test(rng):
    paths = sorted(ROOT.glob("test/Dialect/TileFlow/*.mlir"))
    text = re.sub(rb"(?m)^ *// ?[A-Za-z].*\n", b"", rng.choice(paths).read_bytes())
    part = rng.choice([part for part in text.split(b"// -----") if b" " in part.strip()])
    flag = rng.choice([rng.choice(get_passes()), "--tileflow-to-nvvm-pipeline"])
    return "input.mlir", mutate_text(rng, part), ["croq-opt", flag]


def damage_stored(rng):
    suffix, mutate = rng.choice([("mlir", mutate_text), ("mlirbc", mutate_bytes)])
    data = (ROOT / f"test/Dialect/TileFlow/Inputs/version1.{suffix}").read_bytes()
    return f"input.{suffix}", mutate(rng, data), rng.choice([["croq", "check"], ["croq-opt"]])


def damage_source(rng):
    text = re.sub(rb"//.*", b"", (ROOT / "examples" / f"{rng.choice(EXAMPLES)}.co").read_bytes())
    return "input.co", mutate_text(rng, text), ["croq", "check"]


def damage_npy(rng):
    file = io.BytesIO()
    np.save(file, np.ones((2, 3), np.float32, order=rng.choice("CF")))
    head, rest = file.getvalue()[:10], file.getvalue()[10:]
    data = head + re.sub(rb"\(2", b"(%d" % rng.choice(NUMBERS), rest)
    data = rng.choice([data, mutate_bytes(rng, head + rest), mutate_bytes(rng, head) + rest])
    command = ["croq", "run", str(ROOT / "examples/transpose.co"), "--device=sim", "--arg"]
    return "src=input.npy", data, command


KINDS = {
    "stage": damage_stage,
    "test": damage_test,
    "stored": damage_stored,
    "source": damage_source,
    "npy": damage_npy,
}


def find_fault(done):
    text = done.stderr.decode(errors="replace")
    if done.returncode == int("error: " in text):
        return None
    cause = re.search(r"Assertion.*|LLVM ERROR.*|UNREACHABLE.*|error: .*", text)
    return f"exit status {done.returncode}: {cause[0][:200] if cause else ''}"


def main():
    parser = argparse.ArgumentParser(prog="scripts/fuzz inputs", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=5000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=["stage"] * 4 + [*KINDS])
    parser.add_argument("--keep", type=Path, default=Path(), help="where failures go")
    options = parser.parse_args()

    failures = accepted = 0
    for seed in range(options.first, options.first + options.count):
        rng = random.Random(seed)
        argument, data, command = KINDS[rng.choice(options.kinds)](rng)
        name = argument.split("=")[-1]
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / name).write_bytes(data)
            done = run(*command, argument, cwd=scratch, preexec_fn=set_limits)
        accepted += done.returncode == 0
        if fault := find_fault(done):
            failures += 1
            kept = options.keep / f"{seed}-{name}"
            kept.write_bytes(data)
            print(
                f"{shlex.join(command)} {argument.replace(name, str(kept))}  # {fault}", flush=True
            )
    seconds = sum(os.times()[:4])
    print(
        f"{failures} of {options.count} inputs failed; {accepted} passed, in {seconds:.0f} s of CPU"
    )
    return failures > 0


if __name__ == "__main__":
    os.environ["LLVM_DISABLE_SYMBOLIZATION"] = "1"
    sys.exit(main())
