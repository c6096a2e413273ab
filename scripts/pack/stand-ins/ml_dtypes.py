"""On a host with no ml_dtypes, skips the test or the file that imports it."""

import pytest

pytest.skip("this host has no ml_dtypes, for bf16 and fp8", allow_module_level=True)
