"""The environment may hold KERNLET_REQUIRE_GPU=1 and KERNLET_TEST_SEED, as for the C tests."""

import os

import pytest

import libraries

# Test processes run side by side, so JAX must not claim most of the GPU for each.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(params=libraries.parameters(libraries.ALL))
def library(request):
    """Each array library in turn, on each device that it has."""
    return libraries.load(request.param)


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest when every test was skipped."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if exitstatus == 0 and reporter.stats.get("skipped") and not reporter.stats.get("passed"):
        session.exitstatus = 77
