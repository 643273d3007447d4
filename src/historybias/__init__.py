"""What biased the reports: the previous stimulus, the previous response, or a choice just made?

The public names are listed in `__init__.pyi`. Each is imported on first use, so that `import historybias`
and `--help` are instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
