import pytest

from warcsieve.errors import UsageError
from warcsieve.proxy.access import require_safe_address


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost", "::ffff:127.0.0.1"])
def test_loopback_needs_no_protection(host):
    require_safe_address(host, protected=False, remedy="")


@pytest.mark.parametrize("host", ["", "0.0.0.0", "::", "0", "192.0.2.1", "localhost.example"])
def test_any_other_address_does(host):
    require_safe_address(host, protected=True, remedy="")
    with pytest.raises(UsageError, match="opens the proxy to the network"):
        require_safe_address(host, protected=False, remedy="")
