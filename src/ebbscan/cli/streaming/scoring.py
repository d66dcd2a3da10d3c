"""Outlier scores for rows as they arrive."""

import numpy as np

import ebbscan
from ebbscan.cli.streaming.learners import Learner
from ebbscan.cli.streaming.recipe import Rows
from ebbscan.cli.streaming.settings import WARM_UP_ROWS
from ebbscan.cli.streaming.state import State

SCORE_COLUMN = "outlier_score"

_FEWEST_ROWS, _MOST_ROWS = 100, 4096


def score_on_arrival(state: State, learner: Learner, values: np.ndarray, rows: Rows, start: int) -> np.ndarray:
    """Score a batch against earlier rows: first the warm-up sample, then the live rows whenever those turn over."""
    if state.ranker is None:
        warm_up = slice(start, start + max(WARM_UP_ROWS, int(rows.usable[start:].argmax()) + 1))
        state.ranker = ebbscan.OutlierRanker().fit(rows.values[warm_up][rows.usable[warm_up]])
        state.next_ranking = state.rows + WARM_UP_ROWS
    scores = state.ranker.outlier_score(values)
    if state.rows >= state.next_ranking:
        live = learner.live_rows()
        recent = values if live is None else live
        if len(recent) >= _FEWEST_ROWS:
            state.ranker = ebbscan.OutlierRanker().fit(recent[:: -(-len(recent) // _MOST_ROWS)])
        state.next_ranking = state.rows + max(WARM_UP_ROWS, len(recent) // 2)
    return scores
