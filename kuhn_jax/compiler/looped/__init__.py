"""The compiler's second form: a program as a list of calls to loops over whole arrays.

It takes one run at a time, and its compile time does not grow with the size of the arrays.

    tasks       a trace becomes calls: of its routines, and of `basic` loops for all the rest
    storage     the arrays of those calls get their places in one run's memory
    functions   each loop becomes machine code of its own, which all programs share
    plan        the tasks of a whole program, and the order in which a run goes through them
    calls       a plan as tables of numbers
    executable  one fixed driver makes the calls
    threads     one routine's loops may share their work among the cores
    direct      one routine is called by itself, from the host or from XLA
    in_place    one run of a large game keeps its memory from one launch to the next
"""
