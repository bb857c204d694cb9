"""Tracing: run ordinary code once on stand-ins for its arrays, and keep the NumPy calls it made.

tracer.py makes that list, the *tape*. source.py prints it as a program, for `gradient_source`.
rewrites.py swaps its calls for quicker ones and replay.py runs it again and again, for `fit`.
Nothing here knows a derivative, a loss or an update, and the library works without reading it.
"""
