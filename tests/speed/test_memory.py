"""Freed memory is used again during training, and is given back afterwards."""

import platform
import subprocess
import sys
from functools import cache

import pytest

PROGRAM = """
import contextlib, resource, sys, torch
from cnnsvm_utils.speed.memory import memory_kept

def new_pages_in_a_step():
    for _ in range(8):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        with memory_kept(torch.device("cpu")) if sys.argv[1] == "nested" else contextlib.nullcontext():
            maps = [bytearray(2**22) for _ in range(30)]
            del maps
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

def megabytes_held():
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[1]) * resource.getpagesize() // 2**20

at_first = megabytes_held()
with memory_kept(torch.device("cpu")) if sys.argv[1] != "usual" else contextlib.nullcontext():
    print(new_pages_in_a_step(), megabytes_held() - at_first)
print(megabytes_held() - at_first)
"""


@cache
def measure(manner):
    printed = subprocess.run([sys.executable, "-c", PROGRAM, manner], capture_output=True, check=True).stdout
    return [int(number) for number in printed.split()]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators are left as they are")
@pytest.mark.parametrize("manner", ["kept", "nested"])
def test_a_step_needs_no_new_pages_inside_the_block_and_the_memory_is_returned_after_it(manner):
    usual_pages, _, _ = measure("usual")
    pages, held_inside, held_after = measure(manner)
    assert 10 * pages < usual_pages
    assert 10 * held_after < held_inside


LIMITED = """
import resource, torch, cnnsvm_utils as cs
model, images = cs.paper_network(), torch.zeros(4, 1, 28, 28)
model(images)  # starts the threads, which take addresses too
with open("/proc/self/statm") as sizes:
    used = int(sizes.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, resource.RLIM_INFINITY))
print(len(cs.scores(model, images)))
"""


@pytest.mark.skipif(platform.system() != "Linux", reason="reads /proc")
def test_a_limit_on_addresses_is_not_used_up():
    done = subprocess.run([sys.executable, "-c", LIMITED], capture_output=True, text=True)
    assert done.stdout == "4\n", done.stderr
