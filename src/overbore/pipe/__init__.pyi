from .calibrating import calibrate as calibrate
from .camera.stills import detect as detect
from .camera.teaching import train as train
from .fusing import fuse as fuse
from .inspection import inspect as inspect
from .ultrasound.gauging import gauge as gauge
