"""A colour for each cluster id, the same in every picture and every run."""

import numpy as np

# Paul Tol's "muted" scheme, whose colours stay distinct under the common kinds of colour blindness.
PALETTE = ("#332288", "#CC6677", "#117733", "#88CCEE", "#882255", "#DDCC77", "#44AA99", "#AA4499", "#999933")
NOISE = "#B8BCC2"
OTHERS = "#6B7280"
INK = "#1F2430"


def slots_of(labels: np.ndarray) -> np.ndarray:
    """Positions in `(*PALETTE, NOISE)`."""
    return np.where(labels < 0, len(PALETTE), labels % len(PALETTE)).astype(np.uint8)


def colour_of(cluster: int) -> str:
    return NOISE if cluster < 0 else PALETTE[cluster % len(PALETTE)]
