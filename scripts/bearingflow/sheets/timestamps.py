"""Parsing of timestamps in sheet cells and file names. An ambiguous timestamp is rejected."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

TIME_OF_DAY = (
    r"(?:(?:[T ._-]{0,3}| at )(?P<hour>\d\d|\d(?=[\d:._-]{3,6}[\s_-]?[AaPp][Mm]))[:.h_-]?(?P<minute>\d\d)"
    r"(?:[:.m_-]?(?P<second>\d\d)(?P<fraction>[.,]\d{2,9}|\d{3}|\d{6}|[_-]\d{3}(?=ms|Z))?(?:m?s)?)?"
    r"(?:[\s_-]?(?P<meridiem>[AaPp])[Mm])?"
    # A negative offset needs its leading zero, since -1200 may be a speed.
    r"(?:[ _]?(?P<offset>\+[01]\d(?:[:_-]?(?:00|30|45))?|-0\d[:_-]?[03]0))?Z?(?![^\W_]))?"
)
YEAR_FIRST = re.compile(
    rf"(?<!\d)(?P<year>19[789]\d|20\d\d)(?P<sep>[-./_]?)(?P<month>\d\d)(?P=sep)(?P<day>\d\d){TIME_OF_DAY}(?!\d)"
)
YEAR_LAST = re.compile(r"(?<!\d)(?P<date>\d\d([-._])\d\d\2(?:19|20)\d\d)" + TIME_OF_DAY + r"(?!\d)")
NUMERIC_DATE = re.compile(r"(?<![\d:])(?P<first>\d{1,4})(?P<sep>[/.-]) ?(?P<middle>\d\d?)(?P=sep) ?(?P<last>\d{1,4})")
PLAIN_TIMESTAMP = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d|\d\d?[/.-]\d\d?[/.-](?:\d\d){1,2})[ T](?P<hour>[01]?\d|2[0-3])(?P<minute>:[0-5]\d)"
    r"(?P<second>:[0-5]\d)?",
    re.ASCII,
)
MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
SHORT_NAMED_DATE = re.compile(rf"(?P<first>\d\d)\W*(?:{MONTH_NAME.pattern})[a-z]*\W*(?P<last>\d\d)(?![\d:])", re.I)
SERIAL_DATE = re.compile(r"\d{1,5}(?:[.,]\d+)?")
SERIAL_EPOCH = datetime(1899, 12, 30)
SERIAL_DAYS = range(32_874, 54_789)  # 1990 to 2049
MAX_AMBIGUOUS_RATIO = 5  # distinct ambiguous dates for each unambiguous one; random dates give 0.6
FORMAT_HINT = "write it as 2024-02-25 or 2024-02-25 14:30"
MAX_TIMESTAMP_LENGTH = 80  # characters


class DateOrder(NamedTuple):
    """The order of day, month and year in dates such as 01/02/03, inferred from a whole column."""

    day_first: bool | None  # None if undetermined
    year_last: bool
    named_year_last: bool = False  # in dates such as 24-Mar-04
    has_serial_dates: bool = False


def infer_date_order(dates: Iterable[str], *, may_have_typos: bool = True) -> DateOrder:
    """Infer the field order of `dates`. With `may_have_typos`, an outlier among them does not decide it."""
    # The time of day does not affect the order, and a long sheet has few distinct dates without it.
    plain_dates = (match["date"] if (match := PLAIN_TIMESTAMP.fullmatch(date)) else date for date in dates if date)
    dates = list(dict.fromkeys(plain_dates))
    matches = [match for date in dates if (match := NUMERIC_DATE.search(date)) and len(match["first"]) <= 2]
    day_first = any(int(match["first"]) > 12 or match["sep"] == "." for match in matches)
    month_first = any(int(match["middle"]) > 12 for match in matches)
    year_last = month_first or any(len(match["first"]) == 1 or int(match["last"]) > 31 for match in matches)
    is_decided = day_first != month_first and not (may_have_typos and _is_decided_by_outliers(matches, day_first))

    pairs = [(int(match["first"]), int(match["last"])) for match in map(SHORT_NAMED_DATE.match, dates) if match]
    year = datetime.now().year % 100
    named_year_last = (
        all(first <= last <= year for first, last in pairs)
        or any(first > year or last > 31 for first, last in pairs)
        or len({last for _, last in pairs}) < len({first for first, _ in pairs})  # years vary less than days
    )
    # Numbers outside the range show a column of durations or counters. `replaced` may hold 0 and 1.
    numbers = {int(float(date.replace(",", "."))) for date in dates if SERIAL_DATE.fullmatch(date)} - {0, 1}
    has_serial_dates = all(number in SERIAL_DAYS for number in numbers)
    return DateOrder(day_first if is_decided else None, year_last, named_year_last, has_serial_dates)


def _is_decided_by_outliers(matches: list[re.Match[str]], day_first: bool) -> bool:
    """Return whether few of `matches` imply `day_first`, and their chronological order does not confirm it."""
    if any(match["sep"] == "." for match in matches):
        return False
    dates = list(dict.fromkeys((int(match["last"]), int(match["first"]), int(match["middle"])) for match in matches))
    decisive_count = sum(max(first, middle) > 12 for _, first, middle in dates)
    ambiguous_count = sum(max(first, middle) <= 12 and first != middle for _, first, middle in dates)
    if ambiguous_count <= (1 if decisive_count == 1 else MAX_AMBIGUOUS_RATIO * decisive_count):
        return False

    def score_sequence(day_first: bool) -> int:
        keys = [(year, b, a) if a > 12 or (day_first and b <= 12) else (year, a, b) for year, a, b in dates]
        return 2 if sorted(keys) == keys else int(sorted(keys) == keys[::-1])

    return score_sequence(day_first) <= score_sequence(not day_first)


def join_date_and_time(date: str, time: str) -> str:
    """Join the cells `date` and `time` into one timestamp. A `time` that is not a time of day is returned unchanged."""
    if date and re.fullmatch(r"0|0[.,]\d+", time):  # a spreadsheet's fraction of a day
        time = str(timedelta(seconds=min(round(86_400 * float(time.replace(",", "."))), 86_399)))
    if not date or not re.match(r"\d\d?(?:[:h]\d\d| ?[ap]m|\.\d\d$)", time, re.IGNORECASE):
        return time or date
    date = _convert_serial_date(date) or date
    return f"{re.sub(r'[ T]0?0:00(:00)?$', '', date)} {re.sub(r'^(\d+)\.', r'\1:', time)}"


def _convert_serial_date(text: str) -> str | None:
    if SERIAL_DATE.fullmatch(text) and int(days := float(text.replace(",", "."))) in SERIAL_DAYS:
        return (SERIAL_EPOCH + timedelta(seconds=round(86_400 * days))).isoformat()
    return None


def parse_timestamp(text: str, order: DateOrder, header_unit: str = "") -> str:
    """Return `text`, whose fields are in `order`, as naive ISO 8601. A time with a zone is converted to UTC.

    `header_unit` is the offset (`+02:00`) or date format (`dd/mm/yyyy`) that the column's header states.
    Raise `ValueError` with a predicate on `text`, such as "is not a date".
    """
    # A long sheet has few distinct dates, and dateutil takes 0.3 ms for each timestamp.
    if (match := PLAIN_TIMESTAMP.fullmatch(text)) and not header_unit.startswith(("+", "-")):
        date, hour, minute, second = match.groups(":00")
        return f"{_parse_any_timestamp(f'{date} 00:00', order, header_unit)[:11]}{hour:0>2}{minute}{second}"
    return _parse_any_timestamp(text, order, header_unit)


@lru_cache(maxsize=4096)
def _parse_any_timestamp(text: str, order: DateOrder, header_unit: str) -> str:
    from dateutil.parser import ParserError, parse

    if order.has_serial_dates:
        text = _convert_serial_date(text) or text
    if header_unit.startswith(("+", "-")):
        text += header_unit if re.search(r"[ T]\d\d?:\d\d[\d:.]*(?: ?[ap]m)?$", text, re.IGNORECASE) else ""
    elif header_unit.startswith(("d", "m")):
        order = order._replace(day_first=header_unit.startswith("d"), year_last=True, named_year_last=True)
    if len(text) > MAX_TIMESTAMP_LENGTH:
        raise ValueError(f"is not a date; {FORMAT_HINT}")
    if match := YEAR_FIRST.match(text):
        date = f"{match['year']}-{match['month']}-{match['day']}"
        is_full_match = match.end() == len(text)
        if is_full_match or not match["sep"]:
            text = date + _format_time_of_day(match) + text[match.end() :]
        else:
            text = date + text[match.end("day") :]
        with suppress(ValueError):  # much faster than dateutil
            if is_full_match:
                return _format_as_utc(datetime.fromisoformat(text))
    day_first = _is_day_first(text, order)
    # dateutil reads UTC+2 as POSIX does, as two hours behind.
    text = re.sub(r"\(?(?:UTC|GMT) ?([-+][\d:]+)\)?", r"\1", text, flags=re.IGNORECASE)
    try:
        # dateutil fills missing fields from `default`, so results that differ by default reveal an incomplete date.
        first, second = (
            parse(text, default=default, dayfirst=day_first, tzinfos=_build_offset_timezone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if first == second:
            return _format_as_utc(first)
    except LookupError as error:
        raise ValueError("has an ambiguous time zone name; write its offset, as in 14:30+01:00") from error
    except ParserError, ArithmeticError:
        pass
    raise ValueError(f"is not a complete date; {FORMAT_HINT}")


def _format_as_utc(time: datetime) -> str:
    return (time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time).isoformat()


def split_times(names: list[str]) -> list[tuple[str, str | None]]:
    """Return each of `names` without its dates, and the last of those in ISO 8601."""
    dates = (match["date"].replace("_", "-") for name in names for match in YEAR_LAST.finditer(name))
    order = infer_date_order(dates, may_have_typos=False)

    def split_name(name: str) -> tuple[str, str | None]:
        times = []

        def remove_date(match: re.Match[str]) -> str:
            date = match["date"] if match.re is YEAR_LAST else match[0][: match.end("day") - match.start()]
            for time_of_day in (_format_time_of_day(match), ""):  # the digits after a date need not be a time
                with suppress(ValueError):
                    times.append(parse_timestamp(date.replace("_", "-") + time_of_day, order))
                    return "" if time_of_day else match[0][len(date) :]
            return match[0]

        return YEAR_LAST.sub(remove_date, YEAR_FIRST.sub(remove_date, name)), times[-1] if times else None

    return [split_name(name) for name in _mark_milliseconds(names)]


def _mark_milliseconds(names: list[str]) -> list[str]:
    """Rewrite `143000_123` as `143000.123` where those digits vary like milliseconds and unlike machine numbers."""
    groups = defaultdict(list)
    for index, name in enumerate(names):
        match = YEAR_FIRST.search(name, name.rfind("/") + 1) or YEAR_FIRST.search(name) or YEAR_LAST.search(name)
        if match and match["second"] and (digits := re.match(r"[_-](\d{3}|\d{6})(?![^\W_])", name[match.end() :])):
            remainder = re.sub(r".*/", "", name[: match.start()]), name[match.end() + digits.end() :]
            groups[remainder].append((index, match.end(), int(digits[1]), name[match.start() : match.start("hour")]))
    names = list(names)
    for group in groups.values():
        values, dates = {value for _, _, value, _ in group}, {date for *_, date in group}
        is_scattered = len(values) > 0.6 * min(len(group), 1000) and max(values) - min(values) >= 1.1 * len(values)
        if is_scattered and (len(dates) > len(group) / 2 or len(group) >= 20) and len(group) > 1:
            for index, end, _, _ in group:
                names[index] = f"{names[index][:end]}.{names[index][end + 1 :]}"
    return names


def _format_time_of_day(match: re.Match[str]) -> str:
    if not match["hour"]:
        return ""
    hour = int(match["hour"])
    if match["meridiem"] and hour <= 12:
        hour = hour % 12 + 12 * (match["meridiem"] in "Pp")
    fraction = f".{match['fraction'].lstrip('.,_-')}" if match["fraction"] else ""
    offset = match["offset"] and match["offset"][0] + re.sub(r"\D", "", match["offset"])
    return f" {hour:02}:{match['minute']}:{match['second'] or '00'}{fraction}{offset or ''}"


def _is_day_first(text: str, order: DateOrder) -> bool:
    """Return whether `text` has its day first. Raise `ValueError` where dateutil would guess the field order."""
    date = NUMERIC_DATE.search(text)
    if not date:
        if not MONTH_NAME.search(text):
            raise ValueError(f"is not a complete date; {FORMAT_HINT}")
        if (match := SHORT_NAMED_DATE.match(text)) and match["first"] != match["last"] and not order.named_year_last:
            raise ValueError(f"may have its year first or last; {FORMAT_HINT}")
        return False
    first, middle = int(date["first"]), int(date["middle"])
    if len(date["first"]) > 2:
        if middle > 12:
            raise ValueError(f"has no month {middle}; {FORMAT_HINT}")
        return False
    if len(date["last"]) <= 2 and not order.year_last:
        raise ValueError(f"may have its year first or last; {FORMAT_HINT}")
    if order.day_first is None and first != middle and max(first, middle) <= 12:
        raise ValueError(f"may have its day or its month first; {FORMAT_HINT}")
    return bool(order.day_first)


def _build_offset_timezone(name: str | None, offset_seconds: int | None) -> timezone | None:
    """Return the timezone of `offset_seconds`, if any. Raise `LookupError` for a `name` alone, such as CET."""
    if name and offset_seconds is None:
        raise LookupError(name)
    return None if offset_seconds is None else timezone(timedelta(seconds=offset_seconds))
