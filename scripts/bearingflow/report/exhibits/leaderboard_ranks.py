"""The Friedman ranks of the leaderboard's methods over its tasks."""

from collections.abc import Sequence

from bearingflow.report.exhibits import BuilderInputs
from bearingflow.report.figures import ReportFigure
from bearingflow.report.leaderboard_rows import SCORE_METRICS, read_leaderboard_rows
from bearingflow.report.rank_items import build_rank_items
from bearingflow.report.tables import Table


def build(
    inputs: BuilderInputs, *, titles: Sequence[tuple[str, str]], shares_recordings: bool
) -> list[Table | ReportFigure]:
    """Rank the scores in `inputs["table"]`. `titles` has the methods' (name, title) pairs."""
    scores = [row for row in read_leaderboard_rows(inputs["table"]) if row["metric"] in SCORE_METRICS]
    return build_rank_items("Ranks", scores, dict(titles), shares_recordings=shares_recordings, notes=[])
