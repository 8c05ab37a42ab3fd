"""The comparisons that compare.py runs, a module each."""
