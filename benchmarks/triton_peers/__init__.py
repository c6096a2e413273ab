"""The peers in Triton. Its compiler reads annotations, so a kernel has only those it knows.

Each function takes a case's parameters and one configuration, and kernels.py does the tuning.
"""
