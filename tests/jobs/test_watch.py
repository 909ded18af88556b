import asyncio
from pathlib import Path

from warcsieve.jobs.core import open_session
from warcsieve.policy import Candidate
from warcsieve.settings import JobSource


async def eventually(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.02)


def test_a_saved_file_takes_effect_and_a_broken_one_keeps_the_old_policy():
    Path("job.yaml").write_text("rules_file: rules.txt\n")
    Path("rules.txt").write_text("-*.zip -*.7z")  # File times are coarse, so each size differs.

    async def scenario():
        async with open_session(JobSource({}, Path("job.yaml")), "proxy", False) as session:

            def refuses(name):
                return not session.policy.judge_url(Candidate(f"http://a.com/{name}")).accepted

            Path("rules.txt").write_text("-*.gif")
            await eventually(lambda: refuses("a.gif"))
            assert not refuses("a.zip")

            Path("rules.txt").write_text("-*.gif\n*.exe")
            await eventually(lambda: session.reload_error)
            assert "rules.txt:2" in session.reload_error
            assert refuses("a.gif")

            Path("draft").write_text("rules: -*.iso\narchive: elsewhere\n")
            Path("draft").replace("job.yaml")
            await eventually(lambda: refuses("a.iso"))
            assert (session.reload_error, session.job.archive) == (None, Path("archive"))

    asyncio.run(scenario())
