import pytest

from support.proxy import start_mitmdump, start_proxy

RULES = "-*.zip -*/sized/*[>100] -*/small/*[<1] -mime:video/*"


@pytest.fixture(scope="session", params=["warcsieve", "mitmdump"])
def proxy(request, tmp_path_factory, test_ca_file):
    """Both ways to run: in our own process, and among the addons of mitmdump."""
    folder = tmp_path_factory.mktemp("proxy")
    places = {"archive": folder / "archive", "ca_dir": folder / "ca"}
    if request.param == "mitmdump":
        running = start_mitmdump(rules=RULES, trust_ca=test_ca_file, **places)
    else:
        running = start_proxy(f"--rules={RULES}", "--trust-ca", test_ca_file, **places)
    with running:
        yield running


@pytest.fixture(params=[False, True], ids=["http", "https"])
def tls(request):
    return request.param
