"""How the commands share the cores among TensorFlow's operations."""

import os


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads_per_operation() -> int:
    """Half the cores. The LSTM's two directions run side by side, and get in each other's way if both take them all."""
    return max(available_cores() // 2, 1)


def share_cores() -> None:
    """This must come before TensorFlow starts. It holds for the whole process, so the Python API never does it."""
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads_per_operation()))
