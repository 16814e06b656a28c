"""Stated limits, well above real use. Input past one is refused before any long work."""

MAX_CLASSES = 1_000
MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS = 2_000_000
MAX_EMPTY_COLUMNS = 20_000  # of a sparse table; where it has more, all of them are left out
MAX_MODEL_BYTES = 4 * 2**30  # a model file, unpacked
MAX_TEXT_CHARACTERS = 50_000  # of a cell; a note says that the rest of a longer text is not read
MAX_BACKGROUND_ROWS = 256  # of a larger background, so many are drawn
MAX_EXPLANATION_VALUES = 250_000_000  # rows times columns times classes, in one call

FEWEST_PEOPLE = 5  # who must share a value before a model or a report may show it
