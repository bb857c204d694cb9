"""Tracing: run ordinary code once on tracers in place of arrays, and keep its NumPy calls.

tracer.py makes that list, the *tape*. source.py prints it as a program, for `gradient_source`.
rewrites.py swaps its calls for quicker ones and replay.py runs it again and again, for `fit`.
Nothing here knows a derivative, a loss or an update, and the library works without reading it.
"""
