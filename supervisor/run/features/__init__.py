"""What not every run needs. Only `run/assembly.py` and `run/workload.py` name these."""
