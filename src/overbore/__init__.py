"""Finds what threatens a buried pipeline, from radar above it and a crawler inside it."""

import os

import lazy_loader

__version__ = "0.1.0"

# Pipeline positions are sensitive, and both libraries read these once, as they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
