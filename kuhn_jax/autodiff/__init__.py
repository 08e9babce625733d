"""Derivatives of equilibria with respect to the rules."""


class ConvergenceWarning(RuntimeWarning):
    """An iterative method stopped short of its tolerance."""
