"""Tells which columns name people, by their cells and their heading."""

import re

import numpy as np

from ..table.dataset import Dataset
from .identifiers import NUMBERING, count_words, sample_of, strings_predict, words_of


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Whom a row is about. Their numbers name them, which those of managers or doctors are not taken to.
_SUBJECTS = _set(
    """patient subject participant respondent person customer cust client user member account acct
    household student pupil employee passenger applicant borrower subscriber policyholder donor
    guest visitor candidate cardholder player kunde kunden cliente paciente usuario"""
)
_OTHER_PEOPLE = _set(
    """full first last middle given family maiden nick sur contact owner holder manager doctor
    physician nurse teacher author driver buyer sender recipient parent mother father spouse
    agent rep staff guardian display legal"""
)
_NAMES = _set("surname forename vorname nachname apellido apellidos prenom cognome 姓名 氏名 фио")
_BARE_NAMES = _set("name names nom nombre nome naam 名前 名字 имя")
_CONTACTS = _set(
    """email mail phone telephone tel telefon telefono mobile cellphone fax msisdn ssn iban passport
    mrn address adresse street login ip"""
)
_PERSONAL_CELL = re.compile(
    r"""(.*<)?[^@\s]+@[^@\s]+\.\w{2,}>?                 # a mail address
    | (\+|00|\(\d{2,5}\))[\d\s().-]{7,}\d               # a phone number with its area or country
    | 0\d{1,4}([\s/]\d{2,8}){1,4}(?<=[\d\s/]{10})       # a national one
    | (1[\s.-])?\d{3}[\s.-]\d{2,4}[\s.-]\d{4}           # an American one, or an SSN
    | [A-Z]{2}\d{2}(\s?[A-Z\d]{4})(\s?\d{4}){2}[\sA-Z\d]{0,18}  # an IBAN
    | \d{4}([\s-]\d{4}){3}                              # a card's number""",
    re.VERBOSE,
)
_COMMON_NAMES = _set(
    """mr mrs ms miss dr herr frau james john robert michael william david richard joseph thomas
    charles christopher daniel matthew anthony mark paul steven andrew kevin brian george peter
    jack tom ben sam bob alex eric jason ryan adam henry oliver liam noah mary patricia jennifer
    linda elizabeth barbara susan jessica sarah karen lisa nancy sandra ashley emily michelle
    amanda melissa laura anna ann anne emma olivia alice jane julia sara eva grace carol helen
    kate amy maria jose juan luis carlos antonio manuel pedro miguel ana carmen sofia lucia joao
    marco giuseppe luca jean pierre marie hans jan lars erik piotr ivan olga elena dmitri
    mohammed muhammad ahmed ali omar hassan fatima aisha mehmet priya raj amit rahul wei mei
    yuki hiroshi smith johnson williams jones miller davis wilson anderson taylor moore martin
    lee garcia rodriguez martinez hernandez lopez gonzalez perez silva santos rossi muller
    schmidt novak kowalski ivanov wang li zhang chen liu kim nguyen sato tanaka singh kumar
    patel khan"""
)
_FEWEST_VALUES = 10  # fewer, under a heading such as `customer` or `phone`, are kinds of them


def names_people(data: Dataset, column: int) -> bool:
    """Whether a column holds people's names, addresses, or the numbers that they are known by."""
    schema = data.table.schema
    words = words_of(schema[column].name)
    if not schema.categorical[column]:
        is_headed_so = _is_a_persons_number(words) or _is_contact(words)
        return is_headed_so and not schema.dates[column] and _are_numbers(data, column, words)
    categories = schema[column].categories
    cells = sample_of(categories)
    if len(cells) < 3 or (n_words := sum(map(count_words, cells)) / len(cells)) >= 8:
        return False
    if np.mean([bool(_PERSONAL_CELL.fullmatch(cell.strip())) for cell in cells]) >= 0.5:
        return True
    if _is_a_persons_name(words):
        return True
    like_names = [cell for cell in cells if _is_shaped_like_a_name(cell)]
    is_shaped_so = len(like_names) >= 0.8 * len(cells)
    n_known = sum(not _COMMON_NAMES.isdisjoint(words_of(cell)) for cell in like_names)
    if is_shaped_so and n_known >= max(0.25 * len(cells), 3):
        return True
    if len(categories) < _FEWEST_VALUES:
        return words[-1:] == ["id"] and _is_a_persons_number(words)
    if len(words) == 1 and words[0] in _BARE_NAMES:  # a product's name has words that tell
        return is_shaped_so and not strings_predict(data, column)
    if words in (["subject"], ["account"]):  # also a school's subject, or an account in a ledger
        return n_words < 0.5
    if words in (["customer"], ["client"]):  # also a firm
        return n_words < 0.5 or (is_shaped_so and n_words >= 1.9)
    return _is_a_persons_number(words) or _is_contact(words)


def _is_a_persons_number(words: list[str]) -> bool:
    """Such as `patient`, `PatientID` or `bank_account_no`, and not `months_as_customer`."""
    if len(words) == 1:
        return any(words[0].removesuffix(end) in _SUBJECTS for end in ("", "nummer", *NUMBERING))
    if len(words) == 2 and words[0] == "id":
        return words[1] in _SUBJECTS
    is_numbering = bool(words) and words[-1] in NUMBERING
    return is_numbering and (words[-2] in _SUBJECTS or words[-2] == "card")


def _is_a_persons_name(words: list[str]) -> bool:
    joined = "".join(words[-2:])
    whose = joined.removesuffix("name") if joined.endswith("name") else None
    return whose in _SUBJECTS | _OTHER_PEOPLE or not _NAMES.isdisjoint(words[-1:])


def _is_contact(words: list[str]) -> bool:
    """Such as `Phone No.` or `home_address`, and not `email_domain`."""
    return not _CONTACTS.isdisjoint([word for word in words if word not in NUMBERING][-1:])


def _are_numbers(data: Dataset, column: int, words: list[str]) -> bool:
    """Whether the values number people, and do not count or measure something of theirs."""
    values = data.table.matrix[:, column]
    values, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(values) < 5 or (values % 1 != 0).any():
        return False
    if not _is_a_persons_number(words):
        return bool(np.median(values) >= 100_000)
    return not NUMBERING.isdisjoint(words) or counts.max() <= 0.25 * counts.sum()


def _is_shaped_like_a_name(cell: str) -> bool:
    tokens = cell.replace(",", " ").split()
    return 1 <= len(tokens) <= 8 and not any(letter.isdigit() for letter in cell)
