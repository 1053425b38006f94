"""The backend for torch.compile.

compiler.py sets AOTAutograd up, translation.py turns each of its graphs into one Fusion by the rows of
table.py, and runtime.py runs the program. All fusing and planning is the library's.
"""
