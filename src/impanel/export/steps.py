"""The encoder and its steps. Text is cut into n-grams and hashed exactly as the model does it."""

import sys
from functools import cache, reduce
from operator import add

import numpy as np

from ..encoding.categories import KEY_MODULUS, CategoryCode, Cross, Indicators
from ..encoding.dates import DateParts
from ..encoding.encoder import Encoder
from ..encoding.formulas import LARGEST, Formulas, GroupGaps
from ..encoding.numbers import AffineScaler, MissingFlags, Numbers, RankScaler
from ..encoding.text import Embedding, NGrams, TextScores
from ..members.base import Filler
from ..table.spellings import all_characters
from ..table.texts import ANALYZERS, LONGEST_NGRAM, Analyzer
from . import spellings
from .columns import GraphTable
from .graph import NotExportableError, Value, transform

_DAYS_IN_400_YEARS = 146_097  # after which the calendar repeats


@transform.of(Encoder)
def _encoder(encoder: Encoder, rows: GraphTable) -> Value:
    return rows.matrix.graph.hstack([rows.encoded(step) for step in encoder.steps])


@transform.of(Numbers)
def _numbers(step: Numbers, rows: GraphTable) -> Value:
    X = rows.matrix.columns(step.columns)
    return _finished(step, X.filled(0.0) if rows.schema.sparse and step.fill_sparse else X)


def _finished(step: Numbers, X: Value) -> Value:
    X = X if step.fill is None else X.filled(step.fill)
    return X if step.scaler is None else transform(step.scaler, X)


@transform.of(Formulas)
def _formulas(step: Formulas, rows: GraphTable) -> Value:
    X = rows.matrix.columns(step.columns[:, 0])
    for columns, numbers in zip(step.columns.T[1:], step.operations.T, strict=True):
        before, operands = X, rows.matrix.columns(columns)
        for number, operation in enumerate(("Add", "Sub", "Mul", "Div")):
            if number in numbers:
                X = X.graph.constant(numbers == number).where(before.op(operation, operands), X)
    return _finished(step, (X.op("Abs") < LARGEST).where(X, np.nan))


@transform.of(GroupGaps)
def _group_gaps(step: GroupGaps, rows: GraphTable) -> Value:
    means = _codes(rows, step.grouping).look_up(step.means)
    return _finished(step, rows.matrix.columns(step.columns) - means)


@transform.of(DateParts)
def _date_parts(step: DateParts, rows: GraphTable) -> Value:
    days = rows.matrix.columns(step.columns)
    whole = days.op("Floor")
    number = whole.filled(0.0).cast(int)
    # Gregorian months start on these days of the cycle, to within a day or two of a straight line.
    firsts = np.arange(4801).astype("datetime64[M]").astype("datetime64[D]").astype(int)
    day = number.op("Mod", _DAYS_IN_400_YEARS)
    guess = ((day + 15) * 4800) / _DAYS_IN_400_YEARS
    month = guess - (day < guess.look_up(firsts)).cast(int)
    parts = [month.op("Mod", 12), day - month.look_up(firsts), (number + 3).op("Mod", 7)]
    missing = whole - whole  # NaN, or zero
    blocks = [*(part.cast(float) + missing for part in parts), (days - whole) * 24.0]
    return _finished(step, days.graph.hstack(blocks).columns(step.places))


@transform.of(MissingFlags)
def _missing_flags(step: MissingFlags, rows: GraphTable) -> Value:
    return rows.matrix.columns(step.columns).op("IsNaN").cast(float)


@transform.of(CategoryCode)
def _category_code(step: CategoryCode, rows: GraphTable) -> Value:
    return _codes(rows, step.column).look_up(step.slots).look_up(step.values)


@transform.of(Indicators)
def _indicators(step: Indicators, rows: GraphTable) -> Value:
    return _codes(rows, step.column).op("Mod", step.n_slots).one_hot(step.n_slots)


@transform.of(Cross)
def _cross(step: Cross, rows: GraphTable) -> Value:
    digits = [_codes(rows, j).op("Mod", n) for j, n in zip(step.columns, step.sizes, strict=True)]
    keys = digits[0]
    for digit, size in zip(digits[1:], step.sizes[1:], strict=True):
        keys = keys * size + digit
    if step.hashed:
        keys = keys.op("Mod", KEY_MODULUS).cast(np.int32)
        keys = keys.op("MurmurHash3", seed=rows.schema.salt, positive=1).cast(int)
    places = keys.mapped(step.keys, np.arange(len(step.keys)), len(step.keys))
    return places.look_up(np.pad(step.values, [(0, 1), (0, 0)]))


def _codes(rows: GraphTable, column: int) -> Value:
    """A column's category codes as a vector, with -1 for a missing cell."""
    whole = rows.once("codes", lambda: rows.matrix.filled(-1.0).cast(int))
    return rows.once(("codes", column), lambda: whole.op("Gather", column, axis=1))


@transform.of(Filler)
def _filler(step: Filler, X: Value) -> Value:
    return X.filled(step.values)


@transform.of(AffineScaler)
def _affine(scaler: AffineScaler, X: Value) -> Value:
    return (X - scaler.centre) / scaler.spread


@transform.of(RankScaler)
def _ranks(scaler: RankScaler, X: Value) -> Value:
    knots, scores = scaler.knots, scaler.scores
    widths, rises = (np.diff(part, append=part[:, -1:]) for part in (knots, scores))
    slopes = np.divide(rises, widths, out=np.zeros(knots.shape), where=widths > 0)
    X = (knots[:, 0] > X).where(knots[:, 0], X)
    passed = X.reshape(0, 0, 1).op("GreaterOrEqual", knots[:, 1:]).cast(int).sum(2, False)
    at = passed + np.arange(0, knots.size, knots.shape[1])
    slope, knot, score = (at.look_up(part.ravel()) for part in (slopes, knots, scores))
    return slope * (X - knot) + score


@transform.of(Embedding)
def _embedding(step: Embedding, rows: GraphTable) -> Value:
    raise NotExportableError(
        "the sentence encoder of --embed, since standard ONNX has no operator for its tokenizer"
    )


@transform.of(TextScores)
def _text_scores(step: TextScores, rows: GraphTable) -> Value:
    pairs = zip(step.ngrams, step.weights, strict=True)
    return reduce(add, [rows.encoded(ngrams) @ weights for ngrams, weights in pairs])


@transform.of(NGrams)
def _ngrams(step: NGrams, rows: GraphTable) -> Value:
    if not (size := len(step.vocabulary)):
        return rows.matrix.per_row(np.zeros(0))
    terms = rows.once((step.analyzer, step.column), lambda: _terms(step, rows))
    places = terms.mapped(step.vocabulary, np.arange(size), size)
    ones = places.graph.op("Expand", 1.0, places.op("Shape"))
    counts = places.per_row(np.zeros(size + 1))
    counts = counts.op("ScatterElements", places, ones, axis=1, reduction="add")
    counts = counts.op("Slice", [0], [size], [1])
    values = (counts.op("Max", 1.0).op("Log") + counts.op("Min", 1.0)) * step.idf
    return values / (values * values).sum().op("Sqrt").op("Max", np.finfo(float).tiny)


def _terms(step: NGrams, rows: GraphTable) -> Value:
    """The digests of each row's terms, among those of strings that no vocabulary holds."""
    analyzer = ANALYZERS[step.analyzer]
    key = "characters of", step.column, analyzer.fold
    pieces = rows.once(key, lambda: _folded_characters(analyzer, rows, step.column))
    words = _words(pieces, analyzer)
    if analyzer.of_words:
        terms = [words, words.op("StringConcat", " ").op("StringConcat", _next(words))]
    else:
        # The two spaces between words keep a run of characters from spanning them.
        spaced = words.graph.op("StringConcat", " ", words).op("StringConcat", " ")
        following = spellings.characters(spellings.joined(_or_else(words, spaced, "")))
        terms = [following := _or_else(following, following, "\t")]
        for _ in range(LONGEST_NGRAM - 1):
            following = _next(following)
            terms.append(terms[-1].op("StringConcat", following))
    return spellings.digests(pieces.graph.hstack(terms), rows.schema.salt)


def _folded_characters(analyzer: Analyzer, rows: GraphTable, column: int) -> Value:
    cells = rows.strings[column].reshape(-1)
    if analyzer.tidies:
        blanks = sorted(rows.schema[column].blanks or {""})
        cells = spellings.replaced(spellings.plain(cells), dict.fromkeys(blanks, ""))
    cells = spellings.cut(cells, analyzer.most_characters)
    return spellings.characters(spellings.folded(cells, analyzer.fold, are_plain=analyzer.tidies))


def _words(pieces: Value, analyzer: Analyzer) -> Value:
    """A row of words for each row of characters, filled up with empty strings."""
    spaced = spellings.joined(spellings.matches(pieces, _word_class(analyzer)).where(pieces, " "))
    # A last word, which no vocabulary holds, keeps the rows from all being empty.
    return spaced.op("StringConcat", " \t").op(
        "Tokenizer", separators=[" "], mark=0, mincharnum=1, pad_value=""
    )


def _or_else(cells: Value, if_filled: Value, if_empty: str) -> Value:
    return spellings.matches(cells, "\t?").where(if_empty, if_filled)


def _next(pieces: Value) -> Value:
    """What follows each piece in its row. After the last comes a tab, which no term has."""
    end = pieces.per_row(np.array(["\t"], dtype=object))
    return pieces.graph.hstack([pieces.op("Slice", [1], [sys.maxsize], [1]), end])


@cache
def _word_class(analyzer: Analyzer) -> str:
    inside = analyzer.is_in_a_word if analyzer.of_words else str.isspace
    ranges = spellings.character_ranges(filter(inside, all_characters()))
    return f"[{ranges}]" if analyzer.of_words else f"[^{ranges}]"
