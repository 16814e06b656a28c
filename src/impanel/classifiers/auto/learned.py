"""What benchmarks/portfolio.py learned from many tables, and wrote to learned.json."""

import json
from importlib.resources import files
from typing import Any

# "members" has the settings of each by its name. "small" and "large" list them for those tables,
# the most useful first. "rates" has the seconds of each term of counted work.
LEARNED: dict[str, Any] = json.loads(files(__package__).joinpath("learned.json").read_bytes())
ROWS_IN_THE_BANK = 4_000  # the most of one table
