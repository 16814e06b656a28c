"""What a column's heading says of it."""

import re
import unicodedata

NUMBERING = {"id", "uuid", "guid", "uid", "key", "no", "nr", "nbr", "num", "number", "ref", "code"}
_OF_TIME = {"time", "timestamp", "date", "datetime", "year", "month", "week", "day", "hour"}
_OF_TIME |= {"period", "quarter", "season", "step", "clock", "t", "ts", "epoch", "seq", "sequence"}


def words_of(heading: str) -> list[str]:
    """The words of a heading in lower case and without accents: `PatientID` is patient, id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", heading)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced))
    return re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", plain).casefold())


def is_headed_as_key(heading: str) -> bool:
    """Such as `order_id` or `Ticket No.`"""
    return bool(NUMBERING.intersection(words_of(heading)[-1:]))


def is_headed_as_time(heading: str) -> bool:
    return not _OF_TIME.isdisjoint(words_of(heading))
