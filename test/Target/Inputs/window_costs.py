"""The examples on windows spill nothing, use their sectors, and hardly conflict in the banks."""

import os
import re
import subprocess
import sys

# Enough tiles that most of each is inside.
DIMS = {
    "stencil": "H=96,W=512",
    "max_pool": "N=1,H=32,W=64,C=32,P=16,Q=32",
    "sobel": "H=128,W=1024",
    "dilated_conv": "C=1,H=96,W=256",
    "stencil3d": "D=16,H=16,W=128",
    "stft_frames": "N=82000,F=496",
    "overlap_add": "F=64,N=8576",
}


def run(*command, input=None):
    return subprocess.run(
        command,
        input=input,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=True,
    ).stdout


for name, dims in DIMS.items():
    for arch in ("sm_80", "sm_90a"):
        program = [f"{sys.argv[1]}/{name}.co", "--arch", arch]
        ptx = run("croq", "build", *program, "--emit", "ptx", "-o", "-")
        report = run("ptxas", "--gpu-name", arch, "--verbose", "-", "-o", os.devnull, input=ptx)
        assert set(re.findall(r"(\d+) bytes (?:stack|spill)", report)) == {"0"}, report

        profile = run("croq", "run", *program, "--dim", dims, "--profile")
        totals = re.findall(r"(\d+)% +(\S+) +(\S+) +total", profile)
        print(name, arch, totals)
        assert totals, profile
        for sector_use, requests, conflicts in totals:
            assert int(sector_use) >= 88, profile
            assert conflicts == "-" or int(conflicts) <= int(requests) / 100, profile
