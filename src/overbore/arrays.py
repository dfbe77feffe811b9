"""Names for the array types that records carry."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Image = NDArray[np.uint8]  # (rows, columns, 3) in OpenCV's BGR order, or (rows, columns) grey
