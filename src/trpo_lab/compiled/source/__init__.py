"""The kernels, in the subset of Python that Numba compiles. Only `compiled.build` imports them.

IEEE 754 fixes the result of +, −, ×, ÷, square root and fused multiply-add, and nothing else is used. Each
sum has one order. Vector lanes hold different outputs, or a fixed number of partial sums, so the instruction
set changes the speed alone.
"""
