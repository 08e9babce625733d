"""Kernels for the host's CPU, which take a vector of runs at a time."""

import contextlib
import ctypes
import functools
import gc
import io
import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from kuhn_jax.compiler import UnsupportedError
from kuhn_jax.compiler.alignment import aligned
from kuhn_jax.compiler.builder import Builder, Pointer
from kuhn_jax.compiler.cache import cached
from kuhn_jax.compiler.processor import Processor, host
from kuhn_jax.compiler.programs import Function, Loop, Program, Pullback
from kuhn_jax.compiler.unrolled.frame import Module, Schedule, Workspace
from kuhn_jax.compiler.unrolled.kernel import BODY, FunctionKernel, Kernel, LoopKernel
from kuhn_jax.compiler.unrolled.reverse import PullbackKernel, tape_entries

_KERNELS: dict[type, Any] = {Function: FunctionKernel, Loop: LoopKernel, Pullback: PullbackKernel}
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
ARCHITECTURES = ("x86_64", "aarch64")
_FLUSH_ON_X86 = 1 << 15 | 1 << 6  # The bits FTZ and DAZ of the register MXCSR.
_FLUSH_ON_ARM = 1 << 24  # The bit FZ of the register FPCR.


@contextlib.contextmanager
def flushing_subnormals(builder: Builder, processor: Processor) -> Iterator[None]:
    """Subnormal numbers count as 0 in this code, as they do in XLA.

    Each would cost a hundred cycles, and shrinking regrets pass through them.
    """
    if processor.architecture == "x86_64":
        usual = builder.allocate("u4")
        flushing = builder.allocate("u4")
        builder.call("llvm.x86.sse.stmxcsr", usual)
        flushing[0] = usual[0] | _FLUSH_ON_X86
        builder.call("llvm.x86.sse.ldmxcsr", flushing)
        yield
        builder.call("llvm.x86.sse.ldmxcsr", usual)
    else:
        mode = builder.intrinsic("aarch64.get.fpcr", [], "u8")
        builder.call("llvm.aarch64.set.fpcr", mode | _FLUSH_ON_ARM)
        yield
        builder.call("llvm.aarch64.set.fpcr", mode)


def module(kernel: Kernel, width: int, compiled: Collection[str], processor: Processor) -> Module:
    """The kernel with the entry `launch`, which takes a list of pointers and does all the runs."""
    result = kernel.module(compiled, width, "noinline", is_split=True)
    builder = result.builder
    count = len(result.parameters(kernel.arrays)) - 1  # All but the first run are pointers.
    with builder.function("launch", [Pointer.to("u8")]) as (pointers,):
        arguments = [pointers.follow(k, "i4") for k in range(count)]
        control = arguments[len(Workspace._fields)]
        runs = control[0].astype("i8")
        with flushing_subnormals(builder, processor), builder.loop(runs, step=width) as first:
            builder.call(BODY, first, *arguments)
    return result


@functools.lru_cache(maxsize=8)
def machine_code(text: str, processor: Processor) -> bytes:
    """The graph is already simplified, so no optimizer runs: only instruction selection."""
    parsed = llvm.parse_assembly(text)
    parsed.triple = processor.triple
    return processor.machine().emit_object(parsed)


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """A kernel is many small objects with no cycles, which Python would search again and again."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


@functools.lru_cache(maxsize=4)
@_without_collecting()
def kernel_of(program: Program) -> Kernel:
    """The program unrolled into sections. It raises `UnsupportedError` if that cannot be done."""
    return _KERNELS[type(program)](program)


def objection(program: Program) -> str:
    """Why the compiler declines to unroll the program; empty if it does not."""

    def find() -> bytes:
        try:
            kernel_of(program)
        except UnsupportedError as error:
            return str(error).encode()
        return b""

    return cached("objections", program.fingerprint.digest, find).decode()


@_without_collecting()
def _built(program: Program, width: int, compiled: Collection[str]) -> bytes:
    """All that is needed to run the program, as an .npz file."""
    kernel = kernel_of(program)
    result = module(kernel, width, compiled, host())
    file = io.BytesIO()
    objects = [machine_code(str(part), host()) for part in (*result.parts, result.builder)]
    np.savez(
        file,
        code=np.frombuffer(b"".join(objects), np.uint8),
        code_starts=np.cumsum([0, *map(len, objects)]),
        numbers=np.array(result.numbers, np.int32),
        words=np.array(result.table.words, np.int32),
        sizes=np.array([kernel.memory.size, kernel.tape_entry_bytes]) * width,
    )
    return file.getvalue()


def load(*objects: bytes) -> Any:
    """Machine code in this process. It stays for as long as the result is kept."""
    loaded = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host().machine())
    for code in objects:
        loaded.add_object_file(llvm.ObjectFileRef.from_data(code))
    loaded.finalize_object()
    return loaded


class Launcher:
    """Runs a program, `width` runs at a time. Calls release the GIL, and may run side by side."""

    def __init__(self, program: Program, width: int) -> None:
        self.program, self.width = program, width

    def launch(self, schedule: Schedule, arguments: list[Any], results: list[Any]) -> None:
        """Do the runs of these arrays, which are contiguous and have the program's dtypes."""
        raise NotImplementedError

    def __call__(self, schedule: Schedule, arrays: Sequence[Any]) -> list[np.ndarray]:
        """The results, on the calling thread. Every array has a leading axis of runs."""
        shapes = self.program.results(len(arrays[0]), schedule.rows)
        results = [np.zeros(like.shape, like.dtype) for like in shapes]
        self.fill(results, schedule, arrays, threads=1)
        return results

    def fill(
        self, results: list[np.ndarray], schedule: Schedule, arrays: Sequence[Any], threads: int
    ) -> None:
        """Write the results into contiguous arrays, with the runs spread over so many threads."""
        runs = len(arrays[0])
        shapes = self.program.arguments(runs, schedule.rows)
        arguments = [
            np.ascontiguousarray(array, like.dtype).reshape(like.shape)
            for array, like in zip(arrays, shapes, strict=True)
        ]
        vectors = math.ceil(runs / self.width)
        share = math.ceil(vectors / threads) * self.width

        def launch_share(first: int) -> None:
            some = slice(first, first + share)
            self.launch(schedule, [x[some] for x in arguments], [x[some] for x in results])

        if runs <= share:
            self.launch(schedule, arguments, results)
            return
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(launch_share, range(0, runs, share)))


class Executable(Launcher):
    """An unrolled program in this process."""

    def __init__(self, program: Program, width: int, compiled: Collection[str]) -> None:
        super().__init__(program, width)
        source = (llvm.llvm_version_info, host(), program.fingerprint.digest, width, compiled)
        entry = cached("kernels", repr(source), lambda: _built(program, width, compiled))
        with np.load(io.BytesIO(entry)) as parts:
            self._numbers = parts["numbers"]
            self._words = parts["words"]
            self._memory_bytes, self.tape_entry_bytes = parts["sizes"].tolist()
            code = parts["code"].tobytes()
            starts = parts["code_starts"]
        self._loaded = load(*(code[first:end] for first, end in itertools.pairwise(starts)))
        self._entry = _ENTRY(self._loaded.get_function_address("launch"))

    def launch(self, schedule: Schedule, arguments: list[Any], results: list[Any]) -> None:
        tape = aligned(self.tape_entry_bytes * tape_entries(schedule))
        workspace = Workspace(aligned(self._memory_bytes), tape, self._numbers, self._words)
        arrays = [*workspace, schedule.control(len(arguments[0])), *arguments, *results]
        pointers = np.array([array.ctypes.data for array in arrays], np.uintp)
        self._entry(pointers.ctypes.data)
