"""Choosing which of a test's cases are worth their time in every run."""

import pytest


def slow_except(cases, *usual):
    return [x if x in usual else pytest.param(x, marks=pytest.mark.slow) for x in cases]
