"""Whether JAX's plugins started. When one fails, JAX only logs that, and goes on with the CPU."""

import functools
import importlib.metadata
import importlib.util
import logging
import pkgutil
import re
import traceback

import jax

from kuhn_jax.engine.devices import find_devices

# JAX always tries its own back end for TPUs, so a failure of that one is no plugin's.
_FAILURE = re.compile(r"Jax plugin configuration error|Unable to initialize backend '(?!tpu')")


class _Failures(logging.Handler):
    """Collects what JAX logs about the plugins and back ends that it could not start."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if not _FAILURE.match(message):
            return
        if record.exc_info:
            message += ": " + "".join(traceback.format_exception_only(record.exc_info[1])).strip()
        self.messages.append(message)


def startup_failures() -> list[str]:
    """Start JAX's back ends, and return its message about each plugin that failed.

    JAX reports on plugins only once, so this must be the process's first use of a device.
    """
    failures = _Failures()
    logger = logging.getLogger("jax")
    level = logger.level
    logger.addHandler(failures)
    logger.setLevel(logging.INFO)
    try:
        find_devices(None)
    finally:
        logger.removeHandler(failures)
        logger.setLevel(level)
    messages = failures.messages or _skipped_cuda()
    return [f"A plugin of JAX's is installed, and did not start. JAX says: {x}" for x in messages]


def _skipped_cuda() -> list[str]:
    """Where JAX sees no card, it passes over a CUDA plugin without logging anything."""
    user_chose_platforms = bool(jax.config.values["jax_platforms"])
    if user_chose_platforms or not cuda_plugins():
        return []
    try:
        jax.devices("cuda")
    except RuntimeError as error:
        return [f"{error}\nEither there is no NVIDIA card here, or its driver is not loaded."]
    return []


@functools.cache
def cuda_plugins() -> list[str]:
    """The installed plugins for CUDA. They lie in `jax_plugins`, or name an entry point."""
    names = {entry.value for entry in importlib.metadata.entry_points(group="jax_plugins")}
    namespace = importlib.util.find_spec("jax_plugins")
    if namespace is not None:
        modules = pkgutil.iter_modules(namespace.submodule_search_locations, "jax_plugins.")
        names |= {module.name for module in modules}
    return sorted(name for name in names if "cuda" in name)
