"""The one log level that Python lacks."""

import logging

# News that is no problem, shown unless --quiet is given. INFO needs --verbose.
NOTICE = logging.INFO + 5
