import random
from statistics import fmean

import pytest
from scipy import stats

from engine.workbench.evaluations.statistics import interval, paired_p


@pytest.mark.parametrize("count", [1, 2, 7, 200, 10_000])
def test_yes_and_no_get_wilsons_interval(count):
    for passes in {0, 1, count // 3, count - 1, count}:
        expected = stats.binomtest(passes, count).proportion_ci(method="wilson")
        assert interval([1] * passes + [0] * (count - passes)) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize(("better", "worse"), [(0, 1), (0, 6), (3, 54), (9, 9), (10, 18), (4900, 5100)])
def test_yes_and_no_get_the_exact_paired_test(better, worse):
    first, second = [0] * better + [1] * worse + [0, 1], [1] * better + [0] * worse + [0, 1]
    assert paired_p(first, second) == pytest.approx(stats.binomtest(better, better + worse).pvalue, rel=1e-9)


@pytest.mark.parametrize("count", [1, 2, 3, 12, 13, 200, 10_000])
def test_other_scores_get_students_interval_and_test(count):
    draw = random.Random(count)
    first, second = ([draw.betavariate(shape, 2) for _ in range(count)] for shape in (4, 4.05))
    low, high = (stats.ttest_1samp([*first, extreme], 0).confidence_interval()[extreme] for extreme in (0, 1))
    assert interval(first) == pytest.approx((max(low, 0), min(high, 1)), abs=1e-6)
    if count >= 12:
        assert paired_p(first, second) == pytest.approx(stats.ttest_rel(first, second).pvalue, abs=1e-9)


def test_a_few_equal_scores_prove_nothing():
    low, high = interval([0.8] * 3)
    assert low < 0.5 and high > 0.95
    assert [paired_p([0.5] * count, [0.6] * count) for count in (0, 1, 3, 8)] == [1, 1, 0.25, 2 / 256]
    assert paired_p([0.5] * 9, [0.5] * 9) == 1


def test_the_interval_holds_the_true_mean_even_if_bad_rows_are_rare():
    draw = random.Random(1)
    samples = [[0.9 * (draw.random() > 0.05) for _ in range(20)] for _ in range(500)]
    assert fmean(low <= 0.855 <= high for low, high in map(interval, samples)) > 0.95
