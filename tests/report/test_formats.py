import pytest

from workbench.report.formats import compact, duration, to_scale


@pytest.mark.parametrize(
    ("value", "scale", "text"),
    [
        (0.66666, 0.094, "0.667"),
        (4.412, 3.3, "4.4"),
        (-0.0001, 1, "0.00"),
        (1e9 + 0.25, 0.8, "1000000000.25"),
        (12345.6, 900, "12346"),
        (1.23456e-9, 1e-10, "1.235e-09"),
        (1.0, 0, "1"),
        (3e-17, 0, "0"),
        (2.5e-20, float("nan"), "2.5e-20"),
        (float("nan"), 1, "-"),
    ],
)
def test_a_value_shows_the_digits_that_its_uncertainty_warrants(value, scale, text):
    assert to_scale(value, scale) == text


def test_an_ess_just_short_of_the_threshold_is_not_rounded_up_to_it():
    assert compact(399.9) == "399"


def test_rates_and_times_are_short():
    assert [compact(value) for value in (4.26, 9990, 12345, 999_999, 4.1e6)] == [
        "4.3",
        "9990",
        "12.3k",
        "1.00M",
        "4.10M",
    ]
    assert [duration(value) for value in (0.00234, 0.25, 0.999, 75)] == ["2.3 ms", "250 ms", "1.0 s", "75 s"]
