"""The pages of `kuhn-jax explore`: a `lesson` for most games, and a `viewer` for hold'em.

Each has a template, a stylesheet and scripts. What both use is in `shared`.
"""
