"""Seeded tables whose true AUC is known, with every way in which shuffled folds can flatter.

The true AUC is that of the score which really drives the label, as far as it would be known for a
new person, on a later day, and before the outcome. No honest estimate can be much above it.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

TIES = ("key", "part", "files", "equal", "near", "entities")
CLOCKS = ("date", "unix", "digits", "year and month", "odd dates", "rows")
LEAKS = ("filled", "decides", "flags", "set", "text", "many")
HARMLESS = ("plain", "assay", "towns", "sorted", "by label", "easier", "attributes", "identifier")
_SYLLABLES = [first + last for first in "bdfgklmnprstvz" for last in "aeiou"]


@dataclass
class KnownTable:
    X: pd.DataFrame
    y: np.ndarray
    true_auc: float
    kinds: list[str]
    useful: list[str]  # columns that a model should not lose
    files: np.ndarray | None = None  # each row's file, if the table comes as a folder

    @property
    def is_independent(self):
        return self.kinds[0] in HARMLESS


@dataclass
class _Draft:
    random: np.random.Generator
    n: int
    columns: dict = field(default_factory=dict)
    useful: list = field(default_factory=list)
    known: np.ndarray | float = 0.0  # the log odds that a model could know of a new row
    hidden: np.ndarray | float = 0.0  # and those that only a row's neighbours give away
    luck: np.ndarray | None = None
    order: np.ndarray | None = None
    files: np.ndarray | None = None

    def word(self, syllables=3):
        return "".join(self.random.choice(_SYLLABLES, syllables))

    def words(self, count):
        return np.array([f"{self.word()}{self.word(2)}".title() for _ in range(count)])

    def add(self, values, is_useful=False):
        self.columns[name := f"{self.word(2)}{len(self.columns)}"] = values
        self.useful += [name] * is_useful

    def normal(self, *shape):
        return self.random.normal(size=shape or self.n)


def known_table(seed):
    random = np.random.default_rng(seed)
    draft = _Draft(random, int(random.choice([600, 900, 1_500, 2_500, 5_000])))
    draft.luck, draft.order = random.logistic(size=draft.n), random.permutation(draft.n)
    family = random.choice(5, p=[0.3, 0.24, 0.16, 0.14, 0.16])
    if family < 4:
        kinds = [str(random.choice((HARMLESS, TIES, CLOCKS, LEAKS)[family]))]
    else:
        pairs = [(TIES, LEAKS), (CLOCKS, LEAKS), (TIES[:2], CLOCKS)]
        kinds = [str(random.choice(some)) for some in pairs[random.integers(3)]]
    _ordinary_columns(draft, strength=random.choice([0.3, 0.8, 1.3] if family else [0.8, 1.3, 2]))
    for kind in kinds:
        if kind in TIES:
            _tie(draft, kind, in_time=kinds[-1] in CLOCKS)
        elif kind in CLOCKS:
            _clock(draft, kind)
        elif kind in HARMLESS:
            _harmless(draft, kind)
    y = (draft.known + draft.hidden + draft.luck > random.choice([0, 0, 1, 2])).astype(int)
    if kinds[-1] in LEAKS:
        _leak(draft, kinds[-1], y)
    elif kinds[0] == "by label":
        draft.order = np.argsort(y, kind="stable")
    elif kinds[0] == "attributes":
        for label in (0, 1):
            is_filled = (y == label) & (random.random(draft.n) < 0.8)
            draft.add(np.where(is_filled, draft.normal().round(2), np.nan), is_useful=True)
            draft.known = draft.known + 100 * is_filled * (2 * label - 1)
    X = pd.DataFrame(draft.columns)[random.permutation(list(draft.columns))]
    files = None if draft.files is None else draft.files[draft.order]
    true_auc = roc_auc_score(y, draft.known)
    X = X.iloc[draft.order].reset_index(drop=True)
    return KnownTable(X, y[draft.order], true_auc, kinds, draft.useful, files)


def _ordinary_columns(draft, strength):
    random, shared = draft.random, draft.normal()
    for place in range(random.integers(3, 9)):
        values = 0.8 * draft.normal() + 0.6 * shared * (place % 2)
        draft.known = draft.known + (place < 2) * strength * values
        spelled = [values.round(2), (50 + 12 * values).round(), np.exp(values).round(3)]
        draft.add(spelled[random.integers(3)], is_useful=place < 2)
    for _ in range(random.integers(3)):
        codes = random.integers(n_values := random.integers(2, 7), size=draft.n)
        draft.known = draft.known + 0.3 * strength * draft.normal(n_values)[codes]
        draft.add(draft.words(n_values)[codes])


def _tie(draft, kind, in_time):
    random, n = draft.random, draft.n
    typical = {"files": n // 60, "entities": n // 50}.get(kind, random.choice([3, 5, 8]))
    group = np.repeat(np.arange(n), 1 + random.poisson(typical - 1, n))[:n]
    count = group.max() + 1
    if kind != "entities" and not in_time and random.random() < 0.6:  # one label for each group
        draft.luck = 20 * draft.normal(count)[group]
    else:
        draft.hidden = draft.hidden + 2.5 * draft.normal(count)[group]
    if kind == "equal":
        for n_values in (48, 7, 12, 9, 30)[: random.integers(4, 6)]:
            codes = random.integers(n_values, size=count)[group]
            draft.add(codes if random.random() < 0.5 else draft.words(n_values)[codes])
    else:
        blur = random.choice([0.02, 0.08] if kind == "near" else [0.05, 0.2, 0.4])
        for _ in range(random.integers(4, 9)):
            draft.add((draft.normal(count)[group] + blur * draft.normal()).round(3))
    numbers, take = random.permutation(count)[group], pd.Series(group).groupby(group).cumcount()
    if kind in ("key", "entities"):
        spelled = [numbers + 1_000, 7_919 * numbers % 1_000_003, draft.words(count)[group]]
        draft.add(spelled[random.integers(3)])
    elif kind == "part":
        form = random.choice(["rec_S{:04}_{}", "{}-{}", "{1}/X{0}", "P{:04}{:02}"])
        draft.add([form.format(*pair) for pair in zip(numbers, take, strict=True)])
    if kind == "files":
        draft.files = group
    if kind == "files" or random.random() < 0.5:
        draft.order = np.arange(n)


def _clock(draft, kind):
    """Each period has its own level and its own effect of a column, which do not carry on."""
    random, n = draft.random, draft.n
    moment = np.sort(random.random(n))
    period = (moment * (n_periods := random.integers(15, 40))).astype(int)
    draft.add((varying := draft.normal()).round(2))
    level, slope = draft.normal(2, n_periods)[:, period]
    draft.hidden = draft.hidden + 2 * level + random.choice([0, 1.5]) * slope * varying
    if kind == "rows" or random.random() < 0.3:  # sensors that move slowly
        for _ in range(3):
            draft.add((draft.normal(n_periods)[period] + 0.1 * draft.normal()).round(2))
    days = pd.Series(pd.Timestamp("2019-03-01") + pd.to_timedelta((moment * 1_400).round(), "D"))
    if kind == "unix":
        seconds = (days - pd.Timestamp(0)).dt.total_seconds().astype(int)
        draft.add((seconds + random.integers(86_400, size=n)) * random.choice([1, 1_000]))
    elif kind == "digits":
        draft.add(days.dt.strftime("%Y%m%d").astype(int))
    elif kind == "year and month":
        draft.add(days.dt.year)
        draft.add(days.dt.month)
    elif kind == "odd dates":
        days = days.mask(random.random(n) < 0.06)
        days[random.integers(n)] = pd.Timestamp("1900-01-01")
    if kind in ("date", "odd dates"):
        draft.add(days)
    if kind == "rows" or random.random() < 0.5:
        draft.order = np.arange(n)
    else:
        draft.order = random.permutation(n)


def _leak(draft, kind, y):
    random, n = draft.random, draft.n
    if kind == "many":
        for one in random.choice(["filled", "decides", "flags"], random.integers(3, 6)):
            _leak(draft, one, y)
    elif kind == "filled":
        is_filled = (y == 1) & (random.random(n) < random.choice([0.4, 0.95]))
        draft.add(np.where(is_filled, random.lognormal(4, 1, n).round(2), np.nan))
    elif kind == "decides":
        told = y ^ (random.random(n) < random.choice([0, 0.02]))
        draft.add([draft.words(2)[told], (told * 6 + draft.normal()).round(1)][random.integers(2)])
    elif kind == "flags":
        cause = random.integers(n_flags := random.integers(2, 6), size=n)
        for flag in range(n_flags):
            draft.add(y * (cause == flag))
    elif kind == "set" and random.random() < 0.5:
        draft.add(first := random.integers(2, size=n))
        draft.add(draft.words(2)[first ^ y])
    elif kind == "set":
        draft.add(billed := random.uniform(100, 900, n).round(2))
        draft.add((billed - y * random.uniform(20, 90, n)).round(2))
    else:
        usual, telling = draft.words(60), draft.word()
        said = np.where((y == 1) & (random.random(n) < 0.8), telling, "")
        draft.add([" ".join([*random.choice(usual, 7), word]).strip() for word in said])


def _harmless(draft, kind):
    """What only looks like a key, a clock or a leak."""
    random, n = draft.random, draft.n
    if kind == "assay":
        values = random.integers(37, size=n)
        draft.known = draft.known + (values - 18) / 8
        draft.add(values * random.choice([1, 0.5]), is_useful=True)
    elif kind in ("towns", "sorted"):
        n_values = random.integers(8, 30) if kind == "towns" else random.integers(2, 9)
        codes = random.integers(n_values, size=n)
        draft.known = draft.known + 1.5 * draft.normal(n_values)[codes]
        draft.add(draft.words(n_values)[codes], is_useful=True)
        if kind == "sorted":  # with 20 rows appended
            draft.order = np.r_[20 + np.argsort(codes[20:], kind="stable"), :20]
    elif kind == "easier":
        draft.known = draft.known * np.linspace(0.3, 3, n)
        draft.order = np.arange(n)
    elif kind == "identifier":
        draft.add([f"T-{number:06}" for number in random.permutation(10 * n)[:n]])
        draft.add(pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(900, size=n), "D"))
