"""Figures as files. A PNG from `png` says that it is ours, so that a report may draw it again."""

import io
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.atomic import replacing

_MARK = {"Software": "kuhn_jax"}


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    # `savefig` would lay the figure out in a dry run first, and then again.
    FigureCanvasAgg(figure).print_png(buffer, metadata=_MARK, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def is_ours(data: bytes) -> bool:
    return data.startswith(b"\x89PNG") and b"tEXtSoftware\0kuhn_jax" in data[:200]


def save(figure: Figure, path: Path) -> None:
    """Save in the format that the path's suffix names."""
    kind, known = path.suffix[1:].lower() or "png", FigureCanvasAgg.get_supported_filetypes()
    if kind not in known:
        raise InputError(f"{path}: " + unknown("picture format", kind, known))
    with replacing(path) as temporary:
        figure.savefig(temporary, format=kind)
