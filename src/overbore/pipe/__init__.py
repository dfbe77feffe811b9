"""In the bore: defects from a crawler's camera, LiDAR and ultrasound."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
