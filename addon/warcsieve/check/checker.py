"""The loop: look at the copy, have what it lacks fetched, and look again."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from warcsieve.browser.devtools import Closed
from warcsieve.check.folder import CopyFolder
from warcsieve.check.lacks import Records
from warcsieve.check.offline import NoChromium, Tabs
from warcsieve.check.reporting import Reporter
from warcsieve.check.survey import VIEWS, CheckProgress, Survey
from warcsieve.export.check_report import CheckReport
from warcsieve.export.runtime.misses import Miss

_ROUNDS = 30

# Fetches the misses and exports again.
type Mender = Callable[[Sequence[Miss]], None]


class Checked(NamedTuple):
    report: CheckReport
    screenshots: dict[str, bytes]


def check_copy(
    folder: CopyFolder,
    records: Records,
    chromium: str | None,
    mend: Mender | None,
    *,
    every_page: bool,
    progress: CheckProgress | None = None,
) -> Checked:
    """Without a Chromium that works, it finds what it can and says that the rest is unchecked."""
    last = CheckReport.of(folder.root) or CheckReport("", 0, 0)
    # A repair that met a bound goes on where it stopped.
    goes_on = mend and last.stopped and last.key == folder.key and not folder.edited
    sound = last.sound if goes_on else set()
    survey = Survey(
        folder, records, every_page=every_page, is_fenced=bool(mend), needy=last.needy, sound=sound
    )
    reporter = Reporter(survey, last.excused)
    unchecked = stopped = ""
    # The browser outlasts each turn of its loop, between which the repair runs a loop of its own.
    with asyncio.Runner() as runner:
        tabs = Tabs(chromium)
        try:
            stopped = _look_and_mend(runner, tabs, survey, mend, progress)
            tabs.release()
            runner.run(reporter.compare(tabs))
            runner.run(reporter.photograph(tabs))
        except (NoChromium, Closed) as error:
            unchecked = f"{str(error) or 'Chromium ended during the check'}."
        finally:
            runner.run(tabs.close())
    report = reporter.report()
    report.unchecked, report.stopped = unchecked if report.scripted else "", stopped
    return Checked(report, reporter.screenshots)


def _look_and_mend(
    runner: asyncio.Runner,
    tabs: Tabs,
    survey: Survey,
    mend: Mender | None,
    progress: CheckProgress | None,
) -> str:
    """Returns the bound that ended it, if one did. What samples share is mended before the rest."""
    rounds = 0
    while True:
        if due := survey.due(widely=False):
            runner.run(survey.look(tabs, due, progress))
        if mend and rounds < _ROUNDS and (wanted := survey.wanted()):
            rounds += 1
            mend([miss for misses in wanted.values() for miss in misses])
            survey.note_repair(wanted)
        elif due := survey.due(widely=True):
            runner.run(survey.look(tabs, due, progress))
        elif mend and survey.wanted():
            return f"The repair stopped at its bound of {_ROUNDS} rounds; `check --repair` goes on."
        elif survey.is_cut_short:
            return f"The check stopped at its bound of {VIEWS:,} pages; `check --all` has none."
        else:
            return ""
