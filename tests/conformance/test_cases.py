import pytest

from tests.conformance.runner import cases, run_case


@pytest.mark.parametrize("case", cases())
def test_case(shell, case):
    run_case(shell, case)
