"""`solve` under `jit`, `vmap` and `grad`: its JAX primitives, and the derivatives of its loop."""
