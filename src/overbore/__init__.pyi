from . import pipe as pipe
from . import radar as radar
from .corridors.mapping import corridor as corridor
from .describe import info as info
from .errors import OverboreError as OverboreError
from .evaluation.evaluating import evaluate as evaluate
from .exports.exporting import export as export
from .findings import Finding as Finding
from .results.folder import Result as Result
from .results.folder import open_result as open_result
from .reviewing.server import review as review
from .simulate.demo import demo as demo

__version__: str
