"""Trials, and how they are read and checked."""

import lazy_loader

# For `historybias.datasets`.
__getattr__, _, _ = lazy_loader.attach(__name__, ["datasets"])
