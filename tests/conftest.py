import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support.engines import ENGINES, EVERY, on

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=2000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
if settings().derandomize:
    # Hypothesis also draws the constants of the modules loaded so far, which depend on the order of tests.
    providers.is_local_module_file = lambda path: False


@pytest.fixture(scope="session")
def engines(tmp_path_factory):
    """Gives an engine by its name, and starts it on first use."""
    started = {}

    def named(name):
        if name not in started:
            try:
                started[name] = ENGINES[name](tmp_path_factory.mktemp(name))
            except pytest.skip.Exception as cause:
                pytest.skip(f"the {name} engine, because {cause}")
        return started[name]

    yield named
    for engine in started.values():
        engine.close()


@pytest.fixture(scope="session")
def engine(request, engines):
    """Each engine in turn, or those that `@on` or `@on_each` names."""
    return engines(request.param)


def pytest_generate_tests(metafunc):
    is_chosen = any(mark.kwargs.get("indirect") for mark in metafunc.definition.iter_markers("parametrize"))
    if "engine" in metafunc.fixturenames and not is_chosen:
        metafunc.parametrize(*on(*EVERY).args, indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skip_handled((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skip_handled((yield))


def _skip_handled(report):
    """In CI only the reference tables may be absent. The summary gets one line for each reason."""
    if report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if os.environ.get("TREERULES_NO_SKIPS") and "../shared" not in reason:
            report.outcome, report.longrepr = "failed", f"TREERULES_NO_SKIPS forbids this: {reason}"
        else:
            report.longrepr = ("tests", None, reason)
    return report
