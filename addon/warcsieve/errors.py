"""The errors that reach a person as one line, each with its exit status."""


class WarcsieveError(Exception):
    """The base of every error that warcsieve raises on purpose."""

    exit_status = 1


class UsageError(WarcsieveError):
    """A bad rule, URL, option or job file. Raised before anything is written."""

    exit_status = 2


class JobFailed(WarcsieveError):
    """The job was valid but could not be done."""


class LoginLacking(JobFailed):
    """A site was crawled with a login, and the job has none."""


class ArchiveError(WarcsieveError):
    """The archive is missing, damaged, busy, too new, or cannot be written."""


class LimitExceeded(WarcsieveError):
    """Input is past one of the limits in `limits`."""
