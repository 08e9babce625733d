"""Kernels for the host's CPU, which take a vector of runs at a time."""

import ctypes
import functools
from collections.abc import Collection, Sequence
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from kuhn_jax.core.native import Processor, host
from kuhn_jax.engine.fused import UnsupportedError, cached_kernel
from kuhn_jax.engine.fused.kernel import WORKSPACE, Kernel, Program, control_field, counting
from kuhn_jax.engine.fused.sections import Emitter

_ALIGNMENT = 512  # LLVM takes a vector to be aligned to its size
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

# Subnormal numbers cost a hundred cycles each, and shrinking regrets pass through them. So they
# are flushed to zero, as XLA does, and the caller's mode is restored on return.
_FLUSHING = {
    "x86_64": (
        """%mode = alloca i32
call void @llvm.x86.sse.stmxcsr(ptr %mode)
%usual = load i32, ptr %mode
%flushing = or i32 %usual, 32832
store i32 %flushing, ptr %mode
call void @llvm.x86.sse.ldmxcsr(ptr %mode)""",
        "store i32 %usual, ptr %mode\ncall void @llvm.x86.sse.ldmxcsr(ptr %mode)",
    ),
    "aarch64": (
        """%usual = call i64 @llvm.aarch64.get.fpcr()
%flushing = or i64 %usual, 16777216
call void @llvm.aarch64.set.fpcr(i64 %flushing)""",
        "call void @llvm.aarch64.set.fpcr(i64 %usual)",
    ),
}


def flushing(processor: Processor) -> tuple[str, str]:
    architecture = processor.triple.partition("-")[0].replace("arm64", "aarch64")
    if architecture not in _FLUSHING:
        raise UnsupportedError(f"it would need a back end for {architecture} processors")
    return _FLUSHING[architecture]


def module(
    kernel: Kernel, width: int, compiled: Collection[str], processor: Processor
) -> tuple[str, list[int], list[int]]:
    """The kernel as LLVM's text, its numbers and its rows. `@launch` takes an array of pointers."""
    flush, restore = flushing(processor)
    out = Emitter(width, "noinline nounwind")
    kernel.emit(out, compiled)
    out.lines += ["define void @launch(ptr %pointers) nounwind {", flush]
    names = [*WORKSPACE, *kernel.parameters]
    for k, name in enumerate(names):
        out.lines.append(
            f"{name} = load ptr, ptr {out.let(f'getelementptr ptr, ptr %pointers, i64 {k}')}"
        )
    with counting(out, "first", control_field(out, "0"), width):
        out.lines.append(f"call void @lanes(i64 %first, {', '.join(f'ptr {x}' for x in names)})")
    out.lines += [restore, "ret void }"]
    return "\n".join(out.lines), out.numbers, out.rows


@functools.lru_cache(maxsize=8)
def machine_code(text: str, processor: Processor) -> bytes:
    """The graph is already simplified, so no optimizer runs: only instruction selection."""
    parsed = llvm.parse_assembly(text)
    parsed.triple = processor.triple
    return processor.machine().emit_object(parsed)


class Executable:
    """A program in this process. Calls release the GIL, and may run side by side."""

    def __init__(self, program: Program, width: int, compiled: Collection[str]) -> None:
        def build() -> bytes:
            text, numbers, rows = module(kernel := Kernel(program), width, compiled, host())
            header = (kernel.bytes_per_lane * width, len(numbers), len(rows))
            words = np.array([*header, *numbers, *rows], np.int32)
            return words.tobytes() + machine_code(text, host())

        source = (llvm.llvm_version_info, host(), program.fingerprint, width, compiled)
        entry = cached_kernel(repr(source), build)
        self._bytes, numbers, rows = np.frombuffer(entry, np.int32, 3).tolist()
        words = np.frombuffer(entry, np.int32, 3 + numbers + rows).copy()
        self._program, self._tables = program, np.split(words[3:], [numbers])
        self._code = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host().machine())
        self._code.add_object_file(llvm.ObjectFileRef.from_data(entry[words.nbytes :]))
        self._code.finalize_object()
        self._launch = _ENTRY(self._code.get_function_address("launch"))

    def __call__(self, control: np.ndarray, arrays: Sequence[Any]) -> list[np.ndarray]:
        runs, inputs = int(control[0]), []
        for array, like in zip(arrays, self._program.inputs, strict=True):
            inputs.append(np.ascontiguousarray(array, like.dtype).reshape(runs, *like.shape))
        outputs = [np.zeros(*form) for form in self._program.outputs(runs)]
        memory = np.empty(self._bytes + _ALIGNMENT, np.uint8)
        memory = memory[-memory.ctypes.data % _ALIGNMENT :]
        arguments: list[Any] = [memory, *self._tables, control, *inputs, *outputs]
        pointers = np.array([array.ctypes.data for array in arguments], np.uintp)
        self._launch(pointers.ctypes.data)
        return outputs
