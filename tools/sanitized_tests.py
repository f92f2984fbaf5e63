"""A pytest plugin for `make sanitize`."""

import pytest

from cython_kernels import workspace

# The starts of the names of tests that cannot run under AddressSanitizer, and why.
UNFIT = {
    "tests/report/test_browser.py": "Chromium does not start with AddressSanitizer loaded",
}


def pytest_configure() -> None:
    if not workspace.GUARD_SIZE:
        raise pytest.UsageError(f"{workspace.__file__} is not a sanitized kernel.")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        for start, reason in UNFIT.items():
            if item.nodeid.startswith(start):
                item.add_marker(pytest.mark.skip(reason=reason))
