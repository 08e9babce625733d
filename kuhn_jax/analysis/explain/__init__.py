"""Why a policy is an equilibrium: beliefs, action values and cut-offs."""
