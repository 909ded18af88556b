import os
import signal

import hypothesis
import pytest
import trustme

from support.browsing import launched_chromium, offline_page
from support.origin import Origin

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _private_user_folders(tmp_path_factory):
    """Keeps the default CA and browser profiles out of the real home folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        for name in ("FORCE_COLOR", "NO_COLOR", "COLUMNS"):
            patch.delenv(name, raising=False)
        patch.setenv("no_proxy", f"127.0.0.1,127.0.0.2,localhost,{os.environ.get('no_proxy', '')}")
        yield


@pytest.fixture(autouse=True)
def _own_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def test_ca():
    return trustme.CA()


@pytest.fixture(scope="session")
def test_ca_file(test_ca, tmp_path_factory):
    """The certificate to give as --trust-ca for an origin from `serve(..., tls=True)`."""
    path = tmp_path_factory.mktemp("origin-ca") / "ca.pem"
    test_ca.cert_pem.write_to_path(path)
    return path


@pytest.fixture
def serve(test_ca):
    origins = []

    def start(routes, host="127.0.0.1", tls=False):
        origins.append(Origin(routes, host, test_ca if tls else None))
        return origins[-1]

    yield start
    for origin in origins:
        origin.stop()


@pytest.fixture(scope="module")
def chromium():
    with launched_chromium() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    with offline_page(chromium) as tab:
        yield tab


def pytest_make_parametrize_id(val, argname):
    """Bytes may hold the time, as gzip's do, and every worker must give a test the same name."""
    return argname if isinstance(val, bytes) else None
