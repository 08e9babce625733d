"""Kernels for NVIDIA's GPUs: one run to a thread, with all of its memory in registers."""

from collections.abc import Sequence
from typing import Any

import jax
import llvmlite.binding as llvm

from kuhn_jax.engine.fused import cached_kernel
from kuhn_jax.engine.fused.kernel import Kernel, Program, control_field, counting
from kuhn_jax.engine.fused.sections import Emitter

_THREADS = 128  # to a block
_TARGET = ("nvptx64-nvidia-cuda", "sm_60")  # the driver compiles this for any later card
_FLUSHING = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'


def module(kernel: Kernel) -> str:
    out = Emitter(1, f"alwaysinline {_FLUSHING}")
    kernel.emit(out, compiled=kernel.sections)
    pointers = ", ".join(f"ptr {name}" for name in kernel.parameters)
    out.lines.append(f"define ptx_kernel void @launch({pointers}) {_FLUSHING} {{")
    out.lines.append(f"%memory = alloca [{kernel.bytes_per_lane} x i8], align 8")
    block, thread = (
        out.let(f"zext i32 {out.let(f'call i32 @llvm.nvvm.read.ptx.sreg.{name}.x()')} to i64")
        for name in ("ctaid", "tid")
    )
    run = out.let(f"add i64 {out.let(f'mul i64 {block}, {_THREADS}')}, {thread}")
    exists = out.let(f"icmp ult i64 {run}, {control_field(out, '0')}")
    with counting(out, "once", out.let(f"zext i1 {exists} to i64")):
        out.lines.append(
            f"call void @lanes(i64 {run}, ptr %memory, ptr null, ptr null, {pointers})"
        )
    out.lines.append("ret void }")
    return "\n".join(out.lines)


def assembly(program: Program) -> str:
    """The kernel as PTX. LLVM only inlines the sections, and turns slots into registers."""

    def build() -> bytes:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        machine = llvm.Target.from_triple(_TARGET[0]).create_target_machine(_TARGET[1], opt=3)
        parsed = llvm.parse_assembly(module(Kernel(program)))
        parsed.triple, parsed.data_layout = _TARGET[0], str(machine.target_data)
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
        manager = llvm.create_new_module_pass_manager()
        manager.add_always_inliner_pass()
        manager.add_sroa_pass()
        manager.add_simplify_cfg_pass()
        manager.run(parsed, passes)
        return machine.emit_assembly(parsed).encode()

    return cached_kernel(f"{llvm.llvm_version_info} {program.fingerprint}", build).decode()


def call(program: Program, control: Any, arrays: Sequence[Any]) -> list[Any]:
    """The kernel as a JAX operation, through the custom call with which XLA launches PTX."""
    lanes = len(arrays[-1])
    results = [jax.ShapeDtypeStruct(*form) for form in program.outputs(lanes)]
    first = 1 + len(arrays)
    code = "".join(
        c if " " <= c <= "~" and c not in '"\\' else f"\\{ord(c):02X}" for c in assembly(program)
    )
    sizes = {"grid_x": -(-lanes // _THREADS), "grid_y": 1, "grid_z": 1}
    sizes |= {"block_x": _THREADS, "block_y": 1, "block_z": 1, "shared_mem_bytes": 0}
    fields = [
        'name = "launch"',
        'kernel_type = "ptx"',
        f'kernel_data = "{code}"',
        *(f"{name} = {size} : i32" for name, size in sizes.items()),
        f"output_indices = [{', '.join(f'{first + k} : i32' for k in range(len(results)))}]",
    ]
    launch = jax.ffi.ffi_call(
        "__gpu$xla.gpu.ptx",
        results,
        custom_call_api_version=2,
        legacy_backend_config="{" + ", ".join(fields) + "}",
    )
    return list(launch(control, *arrays))
