"""A thread's code as PTX, which is NVIDIA's assembly, and the operation that launches it."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import llvmlite.binding as llvm
import numpy as np

from kuhn_jax.compiler.builder import Builder, Pointer, Register
from kuhn_jax.compiler.cache import cached
from kuhn_jax.compiler.gpu import SCRATCH_ARRAYS, THREAD, Threads
from kuhn_jax.compiler.programs import Program

_THREADS_IN_A_BLOCK = 128
_TRIPLE = "nvptx64-nvidia-cuda"
_OLDEST_CARD = "sm_60"  # The driver compiles it for later cards.
_FLUSH_SUBNORMALS = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'


def pointer_count(program: Program, threads: Threads) -> int:
    """How many arrays the thread's function takes, with the control and the scratch."""
    arrays = len(program.arguments(runs=1, rows=1)) + len(program.results(runs=1, rows=1))
    return 1 + arrays + len(threads.tables) + SCRATCH_ARRAYS


def linked(entry: Builder, threads: Threads, attributes: str = "") -> Any:
    """One module of the thread's code and of an entry `launch`, which alone can be seen."""
    texts = (text.replace(" nounwind ", f" nounwind {attributes} ") for text in threads.modules)
    module = llvm.parse_assembly(str(entry))
    for text in texts:
        module.link_in(llvm.parse_assembly(text))
    for function in module.functions:
        if not function.is_declaration and function.name != "launch":
            function.linkage = "internal"
    return module


def _entry(pointers: int) -> Builder:
    """The kernel `launch`, in which each thread finds its run and calls the thread's function."""
    builder = Builder()
    parameters = [Pointer.to("i4")] * pointers
    builder.declare(THREAD, [Register.of("i8"), *parameters])
    with builder.function("launch", parameters, "ptx_kernel", _FLUSH_SUBNORMALS) as (
        control,
        *arrays,
    ):
        block = builder.intrinsic("nvvm.read.ptx.sreg.ctaid.x", [], "u4").astype("i8")
        thread = builder.intrinsic("nvvm.read.ptx.sreg.tid.x", [], "u4").astype("i8")
        run = block * _THREADS_IN_A_BLOCK + thread
        with builder.when(run < control[0].astype("i8")):
            builder.call(THREAD, run, control, *arrays)
    return builder


def assembly(program: Program, threads: Threads) -> str:
    """The kernel as PTX. LLVM only inlines, and puts variables in registers; ptxas optimizes."""
    entry = _entry(pointer_count(program, threads))

    def build() -> bytes:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(_OLDEST_CARD, opt=3)
        module = linked(entry, threads, _FLUSH_SUBNORMALS)
        module.triple = _TRIPLE
        module.data_layout = str(machine.target_data)
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
        manager = llvm.create_new_module_pass_manager()
        manager.add_always_inliner_pass()
        manager.add_sroa_pass()
        manager.add_simplify_cfg_pass()
        manager.run(module, passes)
        return machine.emit_assembly(module).encode()

    source = "\n".join([str(llvm.llvm_version_info), str(entry), *threads.modules])
    return cached("kernels", source, build).decode()


def call(
    program: Program,
    threads: Threads,
    rows: int,
    tape_entries: int,
    control: Any,
    arrays: Sequence[Any],
) -> list[Any]:
    """The program's results, by the custom call with which XLA launches PTX."""
    runs = len(arrays[0])
    operands = [control, *arrays, *threads.tables]
    results = program.results(runs, rows)
    scratch = [
        jax.ShapeDtypeStruct((n,), np.uint8) for n in threads.scratch_bytes(runs, tape_entries)
    ]
    outputs = range(len(operands), len(operands) + len(results) + len(scratch))
    sizes = {"grid_x": math.ceil(runs / _THREADS_IN_A_BLOCK), "grid_y": 1, "grid_z": 1}
    sizes |= {"block_x": _THREADS_IN_A_BLOCK, "block_y": 1, "block_z": 1, "shared_mem_bytes": 0}
    fields = [
        'name = "launch"',
        'kernel_type = "ptx"',
        f'kernel_data = "{_escaped(assembly(program, threads))}"',
        *(f"{name} = {size} : i32" for name, size in sizes.items()),
        f"output_indices = [{', '.join(f'{k} : i32' for k in outputs)}]",
    ]
    launch = jax.ffi.ffi_call(
        "__gpu$xla.gpu.ptx",
        results + scratch,
        custom_call_api_version=2,
        legacy_backend_config="{" + ", ".join(fields) + "}",
    )
    return list(launch(*operands))[: len(results)]


def _escaped(text: str) -> str:
    """As a string of MLIR's."""
    return "".join(c if " " <= c <= "~" and c not in '"\\' else f"\\{ord(c):02X}" for c in text)
