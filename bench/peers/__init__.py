"""The parts of compare.py and compare_cuda.py."""
