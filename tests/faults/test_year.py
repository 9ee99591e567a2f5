import pytest

from tests.faults.year import live_a_year


@pytest.mark.slow
@pytest.mark.timeout(7200)
def test_a_year_of_ten_creatures_leaves_the_host_as_small_and_as_quick(tmp_path):
    live_a_year(tmp_path)
