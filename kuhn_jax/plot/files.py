"""Figures as files. A PNG that we draw says so, since only that may be drawn over unasked."""

import io
import itertools
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from kuhn_jax.core.checks import unknown
from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.text import replacing

_MARK = {"Software": "kuhn_jax"}


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    # `savefig` would lay the figure out in a dry run first, and then again.
    FigureCanvasAgg(figure).print_png(buffer, metadata=_MARK, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def is_ours(data: bytes) -> bool:
    return data.startswith(b"\x89PNG") and b"tEXtSoftware\0kuhn_jax" in data[:200]


def free_name(stem: str) -> Path:
    """`stem.png` in the current folder, or `stem-2.png` and so on if that is someone else's."""
    paths = (Path(f"{stem}{f'-{k}' * (k > 1)}.png") for k in itertools.count(1))
    return next(p for p in paths if not p.exists() or (p.is_file() and is_ours(p.read_bytes())))


def save(figure: Figure, path: Path, mark: bool) -> None:
    kind, known = path.suffix[1:].lower() or "png", FigureCanvasAgg.get_supported_filetypes()
    if kind not in known:
        raise InputError(f"{path}: " + unknown("picture format", kind, known))
    with replacing(path) as temporary:
        figure.savefig(temporary, format=kind, metadata=_MARK if mark else None)
