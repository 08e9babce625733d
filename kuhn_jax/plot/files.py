"""Figures as files. A PNG from `png` says that it is ours, so that a report may draw it again."""

import io
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from kuhn_jax.core.errors import InputError

_MARK = {"Software": "kuhn_jax"}


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    # `savefig` would lay the figure out in a dry run first, and then again.
    FigureCanvasAgg(figure).print_png(buffer, metadata=_MARK, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def picture_format(path: Path) -> str:
    """The format that the path's suffix names."""
    from kuhn_jax.core.checks import unknown  # This loads JAX, which `png` does without.

    kind = path.suffix.removeprefix(".").lower() or "png"
    known = FigureCanvasAgg.get_supported_filetypes()
    if kind not in known:
        raise InputError(f"{path}: " + unknown("picture format", kind, known))
    return kind


def save(figure: Figure, path: Path) -> None:
    from kuhn_jax.formats.atomic import replacing

    kind = picture_format(path)
    with replacing(path) as temporary:
        figure.savefig(temporary, format=kind)
