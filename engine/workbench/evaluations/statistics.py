"""Confidence intervals and paired tests for scores from 0 to 1. The tests compare each with SciPy's."""

import math
from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist, fmean

SIGNIFICANCE = 0.05
_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)


def is_binary(scores: Sequence[float]) -> bool:
    return {*scores} <= {0, 1}


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for the mean: Wilson's for yes and no, and otherwise Student's.

    Student's is too narrow if the sample lacks a rare extreme, so each end assumes one more score at that extreme.
    """
    if not scores:
        return 0.0, 1.0
    if is_binary(scores):
        return _wilson(round(sum(scores)), len(scores))
    critical = _t_critical(len(scores))
    low, high = [*scores, 0], [*scores, 1]
    return (
        max(0.0, fmean(low) - critical * _standard_error(low)),
        min(1.0, fmean(high) + critical * _standard_error(high)),
    )


def paired_p(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-sided p-value that two variants score alike: McNemar's exact test for yes and no, or else a t-test."""
    differences = [b - a for a, b in zip(first, second, strict=True)]
    better, worse = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    if (is_binary(first) and is_binary(second)) or better + worse < 2:
        return _sign_test(better, worse)
    error = _standard_error(differences)
    p = _t_tails(abs(fmean(differences)) / error, len(differences) - 1) if error else 0.0
    return max(p, _sign_test(better + worse, 0))  # so many rows fall the same way this often by chance alone


def _wilson(passes: int, count: int) -> tuple[float, float]:
    centre = (passes + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * math.sqrt(passes * (count - passes) / count + _Z**2 / 4) / (count + _Z**2)
    return centre - margin if passes else 0.0, centre + margin if passes < count else 1.0


def _sign_test(better: int, worse: int) -> float:
    count, ways, tail = better + worse, 1, 0
    for fewer in range(min(better, worse) + 1):
        tail += ways
        ways = ways * (count - fewer) // (fewer + 1)
    return min(1.0, 2 * tail / 2**count)


def _standard_error(values: Sequence[float]) -> float:
    mean = fmean(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1) / len(values))


def _t_tails(t: float, degrees: int) -> float:
    """The chance that Student's t is further than this from 0, by the finite series for whole degrees of freedom."""
    angle = math.atan(t / math.sqrt(degrees))
    is_odd, cosine = degrees % 2, math.cos(angle)
    term, series = cosine if is_odd else 1.0, 0.0
    for power in range(is_odd, degrees - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    within = math.sin(angle) * series
    return max(0.0, 1 - ((angle + within) * 2 / math.pi if is_odd else within))


@lru_cache(maxsize=256)
def _t_critical(degrees: int) -> float:
    """The t beyond which 5% lies, to a millionth. It is below 13 for any degrees of freedom."""
    return bisect(range(13_000_000), -SIGNIFICANCE, key=lambda n: -_t_tails(n / 1e6, degrees)) / 1e6
