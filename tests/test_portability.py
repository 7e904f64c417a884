"""The native code as other machines get it, held to this one's. They need cross compilers."""

import platform

import pytest

from benchmarks.portability import ARM, WINDOWS, X86, Platform

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="needs x86-64 Linux"
)

CLANG = Platform("clang++")  # which Macs build with


def results_on(machine, folder):
    if missing := machine.missing_tools():
        pytest.skip(f"{missing[0]} is not installed")
    return machine.run(machine.build(folder, "-O1"))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return results_on(X86, tmp_path_factory.mktemp("x86"))


@pytest.mark.parametrize("machine", [ARM, WINDOWS, CLANG], ids=["arm", "windows", "clang"])
def test_another_machine_gives_the_same_states_pictures_and_gradients(machine, tmp_path, request):
    found = results_on(machine, tmp_path)
    assert found.agree_with(request.getfixturevalue("expected"))
