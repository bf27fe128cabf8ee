from math import nan

import pytest

from vizattn_core.report import verdicts


@pytest.mark.parametrize(
    ("estimate", "expected"),
    [
        ((0.02, 0.01, 0.03), "leads: +2.0 points (95% interval 1.0 to 3.0)"),
        ((-0.02, -0.03, -0.01), "trails: −2.0 points (95% interval −3.0 to −1.0)"),
        (
            (-0.005, -0.011, 0.002),
            "ties: −0.5 points (95% interval −1.1 to 0.2), which leaves open up to 1.1 points",
        ),
        ((0.02, nan, nan), "ties: +2.0 points (too little data for an interval)"),
        ((nan, nan, nan), "ties: not measurable here"),
    ],
)
def test_a_claim_follows_its_interval(estimate, expected):
    assert verdicts.claim(estimate, "leads", "trails", "ties") == expected


def test_other_units_are_shown_as_they_are():
    found = verdicts.evidence((0.1, -0.2, 0.4), verdicts.PLAIN)
    assert found == "0.10 (95% interval −0.20 to 0.40), which leaves open up to 0.40"


def test_a_lead_that_may_be_zero_leaves_a_contender():
    leads = {"beaten": (2, 1, 3), "close": (1, -1, 3), "untested": (5, nan, nan)}
    assert verdicts.contenders(leads) == ["close", "untested"]
