"""Poker: one set of betting rules, with a deck of ranks or with hold'em's cards."""
