"""Fixtures that several test files share."""

import os

import pytest
import torch

import cnnsvm_utils as cs
from tools.chromium import NoBrowser, chromium


@pytest.fixture(scope="session")
def browser():
    """Playwright's synchronous `Browser`, driving the Chromium that is on PATH."""
    try:
        with chromium() as running:
            yield running
    except NoBrowser as reason:
        (pytest.fail if os.environ.get("CNNSVM_REQUIRE_DATA") else pytest.skip)(str(reason))


@pytest.fixture(scope="module")
def digits():
    return cs.load("mnist-sample")


@pytest.fixture
def pretend_cpu(monkeypatch):
    """Call it with a maker and an instruction set, as in "AMD AVX2", to get the choices made for that CPU."""

    def pretend(cpu):
        maker, instructions = cpu.split()
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": maker}, raising=False)
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)

    return pretend
