"""A model's arithmetic on one row, recorded as a program.

The fitted steps and predictors are NumPy code. Given a `Traced` array in place of numbers, that same code
writes down what it would have computed. The program is then run for single rows, or translated into ONNX or
SQL, so none of the three repeats a step's logic.
"""
