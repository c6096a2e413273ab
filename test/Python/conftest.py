"""Tests that compile only through these fixtures also run on hosts with no compiler."""

from pathlib import Path

import pytest

import croq
from croq.testing import Program

BASICS = Path(__file__).parent / "Inputs" / "basics.co"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("CROQ_CACHE", raising=False)
    monkeypatch.setenv("CROQ_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def library(toolchain):
    """library(source, arch="sm_80", defines=None) is the path of a prebuilt library."""
    return lambda source=BASICS, arch="sm_80", defines=None: Program(
        toolchain, source, arch, defines
    ).emit("shared")


@pytest.fixture
def basics(library, context):
    return croq.load(library(), context)


@pytest.fixture
def widen(library, context):
    path = library(BASICS.with_name("widen.co"), "sm_89")
    pytest.importorskip("ml_dtypes")
    try:
        context.check_arch("sm_89")
    except croq.Error as error:
        pytest.skip(str(error))
    return croq.load(path, context).widen
