"""One loop as machine code. It is remembered by its text, so all programs that have it share it."""

import threading
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm

from kuhn_jax.compiler.builder import Builder, Parameter, Pointer
from kuhn_jax.compiler.cache import cached
from kuhn_jax.compiler.cpu import load
from kuhn_jax.compiler.looped import threads
from kuhn_jax.compiler.processor import host

ENTRY = "entry"

_loaded: dict[str, Any] = {}
_loading = threading.Lock()

for _name, _address in threads.symbols().items():
    llvm.add_symbol(_name, _address)


def text_of(write: Any, groups: Sequence[Sequence[Parameter]]) -> str:
    """The module whose entry takes a list of pointers, and hands them to `write` in groups."""
    builder = Builder()
    parameters = [parameter for group in groups for parameter in group]
    with builder.function("body", parameters, "internal") as pointers:
        rest = iter(pointers)
        write(builder, *([next(rest) for _ in group] for group in groups))
    with builder.function(ENTRY, [Pointer.to("u8")]) as (pointers,):
        builder.call("body", *(pointers.follow(k, "u1") for k in range(len(parameters))))
    return str(builder)


def renamed(text: str, name: str) -> str:
    """The module with another name for its entry, so that it can be linked with others."""
    return text.replace(f'@"{ENTRY}"', f'@"{name}"')


def address_of(text: str) -> int:
    """Where the module's entry is, for as long as this process lives."""
    with _loading:
        if text not in _loaded:
            source = f"{llvm.llvm_version_info} {host()} {text}"
            _loaded[text] = load(cached("kernels", source, lambda: _optimized(text)))
        return _loaded[text].get_function_address(ENTRY)


def _optimized(text: str) -> bytes:
    """The loops' authors write their own vectors, so LLVM neither vectorizes nor unrolls them."""
    module = llvm.parse_assembly(text)
    machine = host().machine()
    module.triple = host().triple
    module.data_layout = str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)
