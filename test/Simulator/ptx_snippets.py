"""Running a few lines of PTX."""

import numpy as np
import pytest

import croq

# %i is the thread's index in the grid. Argument N is in %aN; arrays go by address.
TEMPLATE = """.version 8.7
.target {arch}
.address_size 64
.extern .shared .align 1024 .b8 smem[];
{module}
.entry snippet({parameters}) {attributes}
{{
.reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<32>, %t, %i, %s; .reg .b64 %d<8>, %a<8>;
mov.b32 %t, %tid.x; mov.b32 %i, %ctaid.x; mov.b32 %s, %ntid.x; mad.lo.u32 %i, %i, %s, %t;
mov.b32 %s, smem; {loads}
{body}
}}
"""
FIRST_LINE = 11


def make_ptx(body, arguments=(), arch="sm_90a", module="", attributes=""):
    parameters, loads = [], []
    for i, argument in enumerate(arguments):
        if isinstance(argument, croq.TensorMap):
            parameters.append(f".param .align 64 .b8 p{i}[128]")
            loads.append(f"mov.b64 %a{i}, p{i}; cvta.param.u64 %a{i}, %a{i};")
        else:
            parameters.append(f".param .b64 p{i}")
            loads.append(f"ld.param.b64 %a{i}, [p{i}];")
    return TEMPLATE.format(
        arch=arch,
        module=module,
        parameters=", ".join(parameters),
        attributes=attributes,
        loads=" ".join(loads),
        body=body,
    )


def run(context, body, *arguments, grid=1, threads=1, shared=1024, **options):
    """Updates the NumPy arrays among `arguments` in place."""
    if not context.is_simulator and options.get("arch", "sm_90a") not in ("sm_80", context.arch):
        pytest.skip("needs another GPU")
    values = [context.upload(a) if isinstance(a, np.ndarray) else a for a in arguments]
    kernel = croq.PtxKernel(make_ptx(body, arguments, **options))
    kernel.launch(context, grid, threads, *values, shared_bytes=shared)
    context.synchronize()
    for argument, value in zip(arguments, values, strict=True):
        if isinstance(argument, np.ndarray):
            argument[...] = value.numpy()


def per_thread(context, body, *arguments, grid=1, threads=32, **options):
    """What each thread leaves in %r0."""
    out = np.zeros(grid * threads, np.int32)
    store = f"mad.wide.u32 %d0, %i, 4, %a{len(arguments)}; st.global.b32 [%d0], %r0;"
    run(context, f"{body}\n{store}", *arguments, out, grid=grid, threads=threads, **options)
    return out


def apply(context, opcode, result_type, *operands):
    """Runs `opcode result, operands...` on each element."""

    def register(index, size):
        return {2: "%h", 4: "%r", 8: "%d"}[max(size, 2)] + str(index)

    out = np.zeros(len(operands[0]), result_type)
    arrays = [out, *(operand.copy() for operand in operands)]
    names = [register(i + 1, array.itemsize) for i, array in enumerate(arrays)]
    locate = [f"mad.wide.u32 %d0, %i, {array.itemsize}, %a{i};" for i, array in enumerate(arrays)]
    body = f"setp.ge.u32 %p0, %i, {out.size}; @%p0 ret;"
    for i in range(1, len(arrays)):
        body += f"{locate[i]} ld.global.b{8 * arrays[i].itemsize} {names[i]}, [%d0];"
    body += f"{opcode} {', '.join(names)};"
    body += f"{locate[0]} st.global.b{8 * out.itemsize} [%d0], {names[0]};"
    run(context, body, *arrays, grid=-(-out.size // 128), threads=128)
    return out
