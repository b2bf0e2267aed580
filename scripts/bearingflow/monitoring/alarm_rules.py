"""The alarm rules: thresholds on the symptoms' scores, with persistence, and hysteresis so that no status flickers."""

from dataclasses import dataclass
from typing import NamedTuple

from bearingflow.monitoring.status_codes import ALARM, WATCH
from bearingflow.monitoring.symptoms import (
    ACCELERATION,
    ALARM_SCORE,
    DANGER_SCORE,
    ELEVATED_SCORE,
    FAULT,
    HIGH_RISE,
    LOW_RISE,
    MODEL,
    VELOCITY,
    WATCH_SCORE,
    BaselineComparison,
)

ROUTE_DAYS = 20.0  # two recordings this far apart are persistent, whatever count a rule asks for
CLEAR_COUNT = 3
# A streak must last this long, or this fraction of the axis's history if that is shorter, as on a test rig.
TRIGGER_DAYS, TRIGGER_FRACTION = 0.5, 0.01
CLEAR_DAYS, CLEAR_FRACTION = 1.0, 0.1
# A `watch` or a streak expires when its symptom has not recurred, even if no recording is evidence of health.
EXPIRY_COUNT, EXPIRY_DAYS, EXPIRY_FRACTION = 6, 7.0, 0.3
ROUTE_EXPIRY_COUNT, ROUTE_EXPIRY_DAYS = 3, 60.0
HYSTERESIS = 0.25  # of a score: 11% of the default velocity limits


class AlarmRule(NamedTuple):
    """Sets `status` when the score of `symptom` is at `streak_score` or more in a persistent streak of recordings.

    A score of `instant_score` sets it at once. It clears on a persistent streak under `clear_score`. A `watch` also
    expires after a longer time without a score of WATCH_SCORE.
    """

    symptom: str
    status: str
    instant_score: float
    clear_score: float
    streak_score: float = DANGER_SCORE
    streak_count: int = 3
    trigger_score: float = 0.0
    """The score that the streak's latest recording must also reach."""
    max_gap: int = 0
    """The number of consecutive lower scores that a streak survives."""
    is_instant_on_route: bool = False
    """Whether `streak_score` sets it at once if the axis has no recording in the last ROUTE_DAYS."""


ALARM_RULES = (
    AlarmRule(FAULT, ALARM, DANGER_SCORE, ELEVATED_SCORE, ALARM_SCORE, max_gap=2),
    AlarmRule(FAULT, WATCH, WATCH_SCORE, ELEVATED_SCORE),
    AlarmRule(ACCELERATION, ALARM, DANGER_SCORE, ALARM_SCORE - HYSTERESIS, ALARM_SCORE),
    AlarmRule(ACCELERATION, WATCH, WATCH_SCORE, WATCH_SCORE - HYSTERESIS),
    AlarmRule(VELOCITY, ALARM, DANGER_SCORE, ALARM_SCORE - HYSTERESIS, ALARM_SCORE, 2, is_instant_on_route=True),
    AlarmRule(VELOCITY, WATCH, WATCH_SCORE, WATCH_SCORE - HYSTERESIS),
    *(AlarmRule(rise, ALARM, DANGER_SCORE, ELEVATED_SCORE, ALARM_SCORE) for rise in (HIGH_RISE, LOW_RISE)),
    *(
        AlarmRule(rise, WATCH, ALARM_SCORE, ELEVATED_SCORE, ELEVATED_SCORE, 2, trigger_score=WATCH_SCORE)
        for rise in (HIGH_RISE, LOW_RISE)
    ),
    AlarmRule(MODEL, WATCH, WATCH_SCORE, ELEVATED_SCORE),
)


@dataclass(eq=False)
class AlarmState:
    """The state of one alarm `rule` on one axis."""

    rule: AlarmRule
    onset: BaselineComparison | None = None
    """The first of the recordings that activated the rule. None while it is inactive."""
    last_trigger: BaselineComparison | None = None
    """The latest recording that reached the watch limit."""
    peak_score: float = 0.0
    """The highest score since the onset."""
    is_repaired: bool = False
    """Whether a repair has suspended the rule. The next recording then clears or restores it alone."""
    _streak_start: BaselineComparison | None = None
    _streak_count: int = 0
    _gap_count: int = 0
    _clear_count: int = 0
    _absent_count: int = 0
    _clear_start_day: float = 0.0

    @property
    def is_idle(self) -> bool:
        """Whether a score under ELEVATED_SCORE leaves the state unchanged."""
        return not (self.onset or self._streak_start)

    def update(self, comparison: BaselineComparison, history_days: float, interval_days: float) -> None:
        """Activate or clear the rule, given the axis's next `comparison`.

        `history_days` and `interval_days` are the times since the axis's first and previous recording.
        """
        rule = self.rule
        score = comparison.scores.get(rule.symptom)
        if (score is None or score < ELEVATED_SCORE) and self.is_idle:
            return
        if score is not None and score >= WATCH_SCORE:
            self.last_trigger, self._absent_count = comparison, 0
        elif self.last_trigger and (self.onset or score is None):
            self._expire(comparison.day - self.last_trigger.day, history_days)
        if score is None:
            return
        is_triggered = score >= rule.instant_score
        if score >= rule.streak_score:
            self._streak_start = self._streak_start or comparison
            self._streak_count, self._gap_count = self._streak_count + 1, 0
            span_days = comparison.day - self._streak_start.day
            min_days = min(TRIGGER_DAYS, TRIGGER_FRACTION * history_days)
            is_persistent = _is_persistent(self._streak_count, span_days, rule.streak_count, min_days)
            is_triggered |= is_persistent and score >= rule.trigger_score
            is_triggered |= rule.is_instant_on_route and interval_days >= ROUTE_DAYS
        else:
            self._gap_count += 1
            if self._gap_count > rule.max_gap:
                self._streak_start, self._streak_count = None, 0
        if is_triggered and not self.onset:
            self.onset = self._streak_start or comparison
        self._clear_count = self._clear_count + 1 if score < rule.clear_score else 0
        if self._clear_count == 1:
            self._clear_start_day = comparison.day
        if self._clear_count and self.onset:
            span_days, min_days = comparison.day - self._clear_start_day, min(CLEAR_DAYS, CLEAR_FRACTION * history_days)
            if self.is_repaired or _is_persistent(self._clear_count, span_days, CLEAR_COUNT, min_days):
                self.onset, self._streak_start, self._streak_count = None, None, 0
        self.peak_score = max(self.peak_score, score) if self.onset else 0.0
        self.is_repaired = False

    def _expire(self, absent_days: float, history_days: float) -> None:
        """Count a recording without the symptom, which last showed `absent_days` ago. An alarm never expires."""
        self._absent_count += 1
        if (self._absent_count >= ROUTE_EXPIRY_COUNT and absent_days >= ROUTE_EXPIRY_DAYS) or (
            self._absent_count >= EXPIRY_COUNT and absent_days >= min(EXPIRY_DAYS, EXPIRY_FRACTION * history_days)
        ):
            self._streak_start, self._streak_count = None, 0
            if self.rule.status == WATCH:
                self.onset, self.peak_score, self.is_repaired = None, 0.0, False


def _is_persistent(count: int, span_days: float, min_count: int, min_days: float) -> bool:
    return count >= 2 and (span_days >= ROUTE_DAYS or (count >= min_count and span_days >= min_days))
