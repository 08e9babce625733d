"""Compile the engines for an H100 that is not there, and print what XLA and ptxas made, as JSON.

It needs JAX's CUDA plugin on the path, which would disturb other tests, so it is a program.
"""

import json
import os
import re
import sys
from pathlib import Path

TOOLKIT = Path(sys.argv[1]) / "nvidia" / "cuda_nvcc"
sys.path.append(sys.argv[1])
os.environ |= {
    "JAX_PLATFORMS": "cpu",
    "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1",
    "JAX_ENABLE_COMPILATION_CACHE": "0",
    "XLA_FLAGS": f"--xla_gpu_cuda_data_dir={TOOLKIT}",
}

import jax
import numpy as np
from jax.experimental import topologies

import kuhn_jax as kj
from kuhn_jax.compiler.unrolled.frame import Schedule
from kuhn_jax.engine import fused, xla
from kuhn_jax.engine.schedule import LEGS_PER_LAUNCH, legs_through
from tests.compiler.ptxas import assemble
from tests.engine.programs import arguments_for

# An H100 80GB HBM3, in the terms of XLA's GpuTargetConfigProto.
CARD = """
platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3"
runtime_version { major: 12 minor: 9 } dnn_version_info { major: 9 minor: 22 }
gpu_device_info {
  cuda_compute_capability { major: 9 minor: 0 }
  core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  registers_per_block_limit: 65536 registers_per_core_limit: 65536
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472 l2_cache_size: 52428800
  device_memory_size: 85049802752 memory_bandwidth: 3352320000000
}"""
LEGS = legs_through(np.array([10]), np.array([10]), 0, LEGS_PER_LAUNCH)
LAUNCH = re.compile(r" (?:fusion|custom-call|copy|sort|scatter)\(")


def compile_for_card(function, *arguments):
    card = topologies.get_topology_desc("h100", "cuda", target_config=CARD, topology="1x1x1")
    place = jax.sharding.make_single_device_sharding(card.devices[0])
    like = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=place), arguments)
    compiled = jax.jit(function).lower(*like).compile({"xla_gpu_autotune_level": 0})
    memory = compiled.memory_analysis()
    sizes = (getattr(memory, f"{x}_size_in_bytes") for x in ("argument", "output", "temp"))
    return compiled.as_text(), sum(sizes)


def innermost_loop(text):
    """Of those whose trip count XLA knows. In any other, the host waits at every turn."""
    names = re.findall(r"body=(%[\w.-]+).*known_trip_count", text)
    bodies = (text.partition(f"\n{name} (")[2] for name in names)
    loops = [body.partition("\n}")[0] for body in bodies]
    return max((loop for loop in loops if " while(" not in loop), key=len)


def measure(engine, game, solver, lanes):
    traced, inputs, carry = arguments_for(kj.load_game(game), kj.solvers.REGISTRY[solver](), lanes)
    if engine == "xla":
        text, size = compile_for_card(
            lambda *xs: xla.advance(traced.loop, "gpu", *xs), inputs, carry, LEGS
        )
        return {"kernels": len(LAUNCH.findall(innermost_loop(text))), "bytes": size / lanes}
    schedule = Schedule(LEGS.steps, LEGS.measured, np.arange(LEGS_PER_LAUNCH))
    text, size = compile_for_card(
        lambda *xs: fused.launch_on_gpu(traced.loop, fused.UNROLLED, schedule.rows, 0, *xs),
        schedule.control(lanes),
        inputs + carry,
    )
    kernels = len(LAUNCH.findall(text.partition("\nENTRY")[2]))
    return {
        "kernels": kernels,
        "bytes": size / lanes,
        **assemble(traced.loop, fused.UNROLLED, sys.argv[1]),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*json.loads(sys.argv[2]))))
