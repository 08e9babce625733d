"""Whether each kind of kernel is right on a card, and faster there than XLA.

`checkup` reaches the verdicts. They are kept on disk for one model of card, one driver and one set
of versions, so that a change to any of those calls for a new check.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kuhn_jax.compiler.cache import cache_folder, package_digest
from kuhn_jax.core.errors import InputError
from kuhn_jax.engine.gpu import cards, plugins
from kuhn_jax.formats.atomic import replacing


class Verdict(NamedTuple):
    """The `objection` says why "auto" must not take the kernel. It is empty if there is none.

    A verdict is not `lasting` if it may be the fault of the moment, as when the card was full.
    """

    objection: str
    lasting: bool = True


Verdicts = dict[str, Verdict]
"""By the kind of kernel."""

_of_this_process: dict[Path, Verdicts] = {}


def find(card: str) -> Verdicts | None:
    """None if this model of card has not been checked, or if the record of it is damaged."""
    path = _path(card)
    try:
        return {kind: Verdict(**fields) for kind, fields in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return _of_this_process.get(path)


def keep(card: str, verdicts: Verdicts) -> None:
    """Replace the card's verdicts. Those that cannot or should not be stored serve this process."""
    path = _path(card)
    _of_this_process[path] = verdicts
    with contextlib.suppress(OSError, InputError):
        path.unlink(missing_ok=True)
        if all(verdict.lasting for verdict in verdicts.values()):
            fields = {kind: verdict._asdict() for kind, verdict in verdicts.items()}
            with replacing(path) as temporary:
                temporary.write_text(json.dumps(fields, indent=1))


@contextlib.contextmanager
def locked(card: str) -> Iterator[None]:
    """Wait until no other process is checking this model of card.

    The system frees the lock of a process that dies. On a disk that has no locks, or that cannot be
    written, each process makes a check of its own.
    """
    import fcntl  # Windows lacks it, and JAX has no GPUs there.

    path = _path(card).with_suffix(".lock")
    with contextlib.ExitStack() as closing:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(closing.enter_context(path.open("a")), fcntl.LOCK_EX)
        yield


def is_checked(card: str) -> bool:
    """Whether the card has verdicts. If not, the user is told how to get them."""
    if find(card) is None:
        explain_xla(card, "the fused engine has not been checked on it. `kuhn-jax doctor` does so")
        return False
    return True


def allows(card: str, kind: str) -> bool:
    """Whether "auto" may take this kind of kernel on the card. If not, the user is told why."""
    verdict = (find(card) or {}).get(kind, Verdict("has not been checked"))
    if verdict.objection:
        reason = f'its "{kind}" kernel {verdict.objection}. `kuhn-jax doctor` checks it again'
        explain_xla(card, reason)
    return not verdict.objection


@functools.cache
def explain_xla(card: str, reason: str) -> None:
    """Each reason is given once."""
    logging.getLogger("kuhn_jax").warning("Using XLA on the %s, because %s.", card, reason)


def _path(card: str) -> Path:
    identity = json.dumps([card, cards.driver_version(), _software()])
    return cache_folder() / "verdicts" / f"{hashlib.sha256(identity.encode()).hexdigest()}.json"


@functools.cache
def _software() -> list[str]:
    versions = map(importlib.metadata.version, ("jax", "jaxlib", "llvmlite"))
    return [package_digest(), *versions, *plugins.cuda_plugins()]
