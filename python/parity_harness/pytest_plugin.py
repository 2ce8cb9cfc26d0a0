"""The `parity` fixture. It does nothing for a test that does not ask for it, unless `parity_autouse` is set."""

from collections.abc import Generator
from pathlib import Path

import pytest

from . import _pytest_cassettes as cassettes
from ._server import NeedsRecording, ParityError, Server, server_for
from ._session import Session, printable, printable_lines

SESSION = pytest.StashKey[Session]()
REPORTS_STRAYS = pytest.StashKey[bool]()
SERVER = pytest.StashKey[Server]()
EARLY_SESSION = pytest.StashKey[Session]()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.register(cassettes)
    parser.addini(
        "parity_autouse",
        type="bool",
        default=False,
        help="give every test a session with parity's mock, and point the SDKs at it before anything is imported",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Under `parity_autouse`, sets the SDKs' variables before the first conftest.py can make a client."""
    if not early_config.getini("parity_autouse"):
        return
    # Every test's session gets the URL of this one, so its variables stay for the whole run.
    session = Session(server_of(early_config))
    session._close()
    session._free_shared_id()
    early_config.add_cleanup(session._release)
    early_config.stash[EARLY_SESSION] = session


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config: pytest.Config) -> None:
    """Each worker starts a server of its own, which must find the user's base URLs and keys in order to record."""
    if session := config.stash.get(EARLY_SESSION, None):
        session._release()


@pytest.fixture
def parity(request: pytest.FixtureRequest) -> Session:
    """This test's own session with a mock of the LLM APIs, at which the SDKs' variables point."""
    return session_of(request.node)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    """Opens the session before any fixture runs, since one of them may make the client."""
    if item.config.getini("parity_autouse") or asks_for_parity(item) or cassettes.is_marked(item):
        session_of(item)
    yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Judges as soon as the test returns, so that a miss fails the test and not its teardown."""
    __tracebackhide__ = True
    try:
        yield
    except (pytest.skip.Exception, pytest.xfail.Exception, KeyboardInterrupt):
        raise
    except BaseException:
        if session := item.stash.get(SESSION, None):
            verdict = cassettes.with_advice(session._judge(), item)
            item.add_report_section("call", "parity", f"{verdict}\n\n{session._story()}".strip())
        raise

    if (session := item.stash.get(SESSION, None)) and (failures := session._judge(hold=cassettes.has_passed(item))):
        item.add_report_section("call", "parity", session._story())
        pytest.fail(cassettes.with_advice(failures, item), pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item, nextitem: pytest.Item | None) -> Generator[None, None, None]:
    """Restores the variables only after the fixtures have ended, so that none of those can reach a real API."""
    try:
        yield
    except BaseException:
        finish(item, passed=False)
        raise
    if failures := finish(item, passed=cassettes.has_passed(item)):
        pytest.fail(failures, pytrace=False)

    is_last_test = nextitem is None
    if is_last_test and (server := item.config.stash.get(SERVER, None)) and (misses := server.stray_misses()):
        item.stash[REPORTS_STRAYS] = True
        pytest.fail(
            f"requests that came while no test was running: {len(misses)}; the first: {printable(misses[0])}\n"
            "Any test of this run may have caused them, as by a fixture's teardown or a thread that it left behind.",
            pytrace=False,
        )


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Stray requests are the whole run's failure, so an `xfail` on the last test does not excuse them."""
    report = yield
    if item.stash.get(REPORTS_STRAYS, False) and hasattr(report, "wasxfail"):
        del report.wasxfail
        report.outcome = "failed"
    return report


def finish(item: pytest.Item, passed: bool) -> str:
    """Lets go of the test's session, and has its cassette written if it `passed`. Returns what went wrong with that."""
    session = item.stash.get(SESSION, None)
    if session is None:
        return ""
    del item.stash[SESSION]
    try:
        # A test that was skipped, or never began, has no verdict that matters.
        session._close()
        return session._settle(passed)
    finally:
        session._release()


def asks_for_parity(item: pytest.Item) -> bool:
    """A project may have a fixture of its own with the same name, and that one starts nothing."""
    fixtures = getattr(item, "_fixtureinfo", None)
    definitions = fixtures.name2fixturedefs.get("parity") if fixtures else None
    return bool(definitions and definitions[-1].func.__module__ == __name__)


def session_of(item: pytest.Item) -> Session:
    if SESSION not in item.stash:
        try:
            item.stash[SESSION] = Session(server_of(item.config), cassettes.session_options(item))
        except ParityError as error:
            failure = printable_lines(str(error))
            if isinstance(error, NeedsRecording):
                failure += f"\n{cassettes.to_record(item, 'all')}"
            raise pytest.fail.Exception(failure, pytrace=False) from None
    return item.stash[SESSION]


def server_of(config: pytest.Config) -> Server:
    if SERVER not in config.stash:
        config.stash[SERVER] = server_for(settings_folder(config), cassettes.server_flags(config))
    return config.stash[SERVER]


def settings_folder(config: pytest.Config) -> Path:
    """The server reads the parity.toml where pytest was started, or else the one in pytest's root folder."""
    started_in = config.invocation_params.dir
    return started_in if (started_in / "parity.toml").exists() else config.rootpath
