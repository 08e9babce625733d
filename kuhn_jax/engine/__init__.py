"""Driving a solver: batches, devices, and the two engines that compile its step.

A call goes through these modules, in this order:

    solve            checks the arguments, and shapes the `solution` and its `state`
    runs             broadcasts them into flat arrays with one leading axis of runs
    traced_solver    traces one run into the functions of a loop
    placement        picks the device, and `memory` refuses what will not fit
    choice           picks the engine: `fused` (our own compiler) or `xla`, both as in `protocol`
    driver, tiles    launch the runs some at a time, by the `schedule`, and report their `progress`

Under `jit`, `vmap` or `grad`, `transformations/` takes the place of the driver. `gpu/` checks which
kernels may be used on a card.
"""
