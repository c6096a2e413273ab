"""The benchmark's kernels, over their tuning spaces, with guards around each array."""

import pytest

import croq
from cases import CASES, EXAMPLES
from problems import NumPyArrays, Problem

WINDOW_CASES = ["stencil", "sobel", "stencil3d", "dilated_conv", "max_pool", "stft_frames"]
KERNELS = [
    pytest.param(case, kernel.source, arch, id=f"{case.name}-{kernel.source}-{arch}")
    for case in CASES.values()
    for kernel in case.kernels
    for arch in ["sm_90a", "sm_80"]
    if arch == "sm_90a" or case.name in [*WINDOW_CASES, "overlap_add", "paged_decode"]
]


@pytest.mark.parametrize(("case", "source", "arch"), KERNELS)
def test_variants_match_float64(build, sample, case, source, arch):
    variants = [variant for variant in case.variants if variant.source == source]
    for variant in sample(variants, 0, -1) if arch == "sm_90a" else variants[:1]:
        kernels = build(EXAMPLES / source, arch, variant.defines, seed=1)
        parameters, errors = kernels.library.functions[case.function].parameters, {}
        for size in case.tiny_sizes:
            problem = Problem(case, parameters, size, NumPyArrays())
            outputs = problem.written(problem.sets[0])
            problem.poison(outputs)
            try:
                getattr(kernels, case.function)(*problem.sets[0])
            except croq.ArgumentValueError as error:
                if "a row must fit one tile" not in str(error):
                    raise
            else:
                errors[size] = problem.measure_error(outputs)
        assert errors, str(variant)
        assert all(error <= case.tolerance for error in errors.values()), (str(variant), errors)
