import pytest

from support.soak import JOBS, soak


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.slow
def test_sigkill_at_any_moment_loses_nothing(job, tmp_path):
    soak(job, kills=JOBS[job][1], seed=1, folder=tmp_path)
