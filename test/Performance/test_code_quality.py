"""What the benchmark's kernels cost, as far as it shows with no GPU.

Spills, stack frames and notices are the business of test/Execution/test_assembly.py.
"""

import main_loops
import pytest

import croq
from cases import CASES
from croq.testing import Program
from problems import NumPyArrays, Problem

# Whole tiles, and large enough for the interior to outweigh the border.
SIZES = {
    "gemm_f16": (256, 256, 2048),
    "gemm_bf16": (256, 256, 2048),
    "gemm_plain": (256, 256, 2048),
    "gemm_fp8": (256, 256, 4096),
    "gemm_fused": (256, 256, 2048, 64),
    "gemm_fp8_blocks": (256, 256, 4096),
    "attention_128": (1, 1024),
    "attention_128_causal": (1, 1024),
    "paged_decode": (1, 2048),
    "copy": (16384,),
    "transpose": (128, 256),
    "softmax": None,
    "rmsnorm": None,
    "row_sum": (32, 131072),
    "column_sum": (2048, 1024),
    "layernorm": (2, 32768),
    "add": (4, 2048),
    "pad": (1016, 4088),
    "topk": (4, 1024),
    "stencil": (256, 1024),
    "sobel": (384, 4096),
    "stencil3d": (64, 16, 512),
    "dilated_conv": (1, 256, 1024),
    "max_pool": (1, 64, 256, 256),
    "stft_frames": (160 * 1023,),
    "overlap_add": (253,),
}
# With the default, a problem this small gives each block one trip through its loop.
FEW_BLOCKS = {"paged_decode.co": {"BLOCKS": 8}, "column_sum.co": {"BLOCKS": 8}}
# Straight code, with each tile in a block of its own.
NO_LOOP = ["copy", "transpose", "softmax", "softmax_rows", "softmax_long", "rmsnorm_rows", "add"]
NO_LOOP += ["pad", "stft_frames", "overlap_gather", "overlap_add"]
# The comparisons and the 64-bit products that a main loop may keep.
ALLOWED = {
    # A page's number is loaded in the loop, so it is checked there, and scaled for keys and values.
    "paged_attention.co": (1, 2),
    "paged_decode.co": (1, 4),
    # The source asks whether a tile of scores needs its mask.
    "flash_attention.co": (1, 0),
    "flash_attention_hopper.co": (1, 0),
}


def choose_size(case, variant):
    if SIZES[case.name]:
        return SIZES[case.name]
    if "WIDTH" in variant.config:
        return (2 * variant.config["ROWS"], variant.config["WIDTH"])
    return (
        4,
        {"softmax.co": 1024}.get(variant.source, 4096 if "rows" in variant.source else 65536),
    )


def run(program, case, size, context):
    """The profile and the code of the kernel that moves the most bytes, and all profiles."""
    function = croq.load(program.emit("shared"), context).functions[case.function]
    (arguments,) = Problem(case, function.parameters, size, NumPyArrays()).sets
    context.start_profile()
    function(*(context.upload(x) if hasattr(x, "shape") else x for x in arguments))
    profiles = main_loops.read_profiles(context.profile())
    name = max(profiles, key=lambda name: profiles[name].bytes)
    code = main_loops.Kernel(program.emit("ptx").read_text(), name, profiles[name].counts)
    return code, profiles.values()


def list_faults(code, profiles, source):
    faults = [f"{p.conflicts} bank conflicts" for p in profiles if p.conflicts]
    sector_use = sum(p.bytes for p in profiles) / sum(p.bytes / p.sector_use for p in profiles)
    if round(sector_use, 6) < 95:
        faults.append(f"sector use of {sector_use:.0f}%")
    loops = code.find_main_loops()
    if not loops and source.removesuffix(".co") not in NO_LOOP:
        faults.append("no main loop")
    tests = [test for loop in loops for test in code.find_bound_tests(loop)]
    products = [text for loop in loops for text in main_loops.find_wide_products(loop)]
    for found, allowed in zip([tests, products], ALLOWED.get(source, (0, 0)), strict=True):
        faults += found if len(found) > allowed else []
    return faults + [text for loop in loops for text in main_loops.find_divisions(loop)]


@pytest.mark.parametrize(
    ("case", "source"),
    [
        pytest.param(CASES[name], kernel.source, id=f"{name}-{kernel.source}")
        for name in SIZES
        for kernel in CASES[name].kernels
    ],
)
def test_kernel(case, source, toolchain, unsanitized, sample):
    faults = {}
    for variant in sample([v for v in case.variants if v.source == source], 0):
        program = variant.program(toolchain)
        defines = {**variant.defines, **FEW_BLOCKS.get(source, {})}
        program = Program(toolchain, program.source, program.arch, defines)
        code, profiles = run(program, case, choose_size(case, variant), unsanitized)
        if found := list_faults(code, profiles, source):
            faults[str(variant)] = found
    assert not faults, "\n".join(f"{name}: {found}" for name, found in faults.items())


def test_no_kernel_is_left_out():
    covered = {kernel.source for name in SIZES for kernel in CASES[name].kernels}
    assert covered == {kernel.source for case in CASES.values() for kernel in case.kernels}


def test_each_fault_would_show(toolchain, unsanitized):
    source = """__co__ void row_sum(global f32 [R, C] x, global f32 [R] sums) {
      parallel t by 32 : thread {
        shared f32 [32, 32] own {0};
        foreach n in 999
          own.at(t, n % 32) += x.subspan(1, 1).at(n * n % R, (n + t) * 8).at(0, 0);
        sums.at(t) = own.at(t, 0);
      } }"""
    faults = list_faults(
        *run(Program(toolchain, source), CASES["row_sum"], (32, 999), unsanitized), ""
    )
    for word in ["bank conflicts", "sector use", "setp.", "rem.", "mul.lo.s64"]:
        assert any(word in fault for fault in faults), (word, faults)
