"""Decision trees, forests and boosted models whose exports give the model's own answer on every row."""

import lazy_loader

# __init__.pyi lists the public names.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
