"""Finding NVIDIA cards, and checking that our kernels are right and fast on them."""
