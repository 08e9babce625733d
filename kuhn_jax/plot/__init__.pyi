from .bet_sizes import ev_by_size
from .landscape import skill_biplot, skill_map, skill_ranking
from .learning import convergence, path
from .luck import bankrolls
from .ranges import range_grid
from .strategies import strategy

__all__ = [
    "bankrolls",
    "convergence",
    "ev_by_size",
    "path",
    "range_grid",
    "skill_biplot",
    "skill_map",
    "skill_ranking",
    "strategy",
]
