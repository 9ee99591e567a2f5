"""Templates and slot values, without a host. The shell is real."""

import runpy
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biont.life.genomes import BUNDLED
from biont.sdk import ToolError
from tests.skills.requests import ROUTINES

slots = SimpleNamespace(**runpy.run_path(str(BUNDLED / "dreamer/skills/slots.py")))


def test_no_near_miss_fits_any_template():
    misses = [request for routine in ROUTINES for request in routine.near_misses]
    assert len(set(misses)) == 50
    assert not [(it, each.name) for it in misses for each in ROUTINES if slots.match(each.template, it, each.examples)]
    for each in ROUTINES:
        assert slots.match(each.template, slots.filled(each.template, each.examples), each.examples) == each.examples


@pytest.mark.parametrize(
    ("request_", "value"),
    [
        ("please DELETE  Old/A.log.\r\n", "Old/A.log"),
        ('Delete "my notes; rm -r x", please!', "my notes; rm -r x"),
        ("Delete \u201call\u201d", "all"),
    ],
)
def test_a_request_may_be_typed_as_people_type(request_, value):
    assert slots.match("Delete $FILE.", request_, {"FILE": "a.log"}) == {"FILE": value}


@settings(max_examples=40)
@given(st.text("a $`'\";|&()\\\n*!{}<>#~", min_size=1, max_size=12))
def test_a_value_reaches_a_command_as_itself_in_any_quotes(value):
    command = slots.as_shell("""echo -n $X "<$X>" '<${X}>' "it's" $X""", {"X": value})
    printed = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=True, cwd="/").stdout
    assert printed == f"{value} <{value}> <{value}> it's {value}"


@pytest.mark.parametrize(
    ("command", "value"),
    [
        ("sh -c 'cat $X'", "a; b"),
        ("echo $X | bash", "a b"),
        ("echo $(( $X + 1 ))", "a[$(b)]"),
        ("python3 -c \"print('$X')\"", "'); b('"),
        ("sed -i s/a/$X/ f", "b/e"),
        ("cat <<E\n$X\nE", "a\nE\nb"),
        ("rm $X", "-rf"),
    ],
)
def test_a_value_is_refused_where_it_would_be_more_than_data(command, value):
    with pytest.raises(ToolError, match="plain data"):
        slots.as_shell(command, {"X": value})


@given(st.text('aA ."$(', max_size=12), st.text("$AB{} \"'.(\\", max_size=12))
def test_no_request_or_template_breaks_the_matcher(request_, template):
    found = slots.match(template, request_, {})
    assert found is None or all(value in request_ for value in found.values())
