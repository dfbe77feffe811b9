from .fitting import fit as fit
from .formats.reading import read as read
from .scanning import scan as scan
