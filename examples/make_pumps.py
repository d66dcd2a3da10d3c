"""Generate pumps.csv: invented readings of pumps in four working states, with gaps and a few faults."""

import csv
from pathlib import Path

import numpy as np

# Share of the readings, then the mean and spread of speed (rpm), pressure (bar) and temperature (°C).
STATES = [
    (0.45, (1450, 40), (2.2, 0.12), (48, 2.0)),
    (0.30, (2900, 60), (5.8, 0.25), (66, 2.5)),
    (0.17, (600, 25), (0.6, 0.06), (31, 1.5)),
    (0.08, (2850, 70), (1.4, 0.20), (84, 3.0)),
]
READINGS, FAULTS, GAPS = 1200, 8, 6


def main() -> None:
    rng = np.random.default_rng(7)
    gauges = np.array([state[1:] for state in STATES])[rng.choice(len(STATES), READINGS, p=[s[0] for s in STATES])]
    values = rng.normal(gauges[..., 0], gauges[..., 1])
    values[rng.choice(READINGS, FAULTS), rng.integers(1, 3, FAULTS)] *= rng.uniform(1.8, 3, FAULTS)
    rows = [
        [f"R{number:05}", f"{rpm:.0f}", f"{bar:.2f}", f"{heat:.1f}"]
        for number, (rpm, bar, heat) in enumerate(values, 1)
    ]
    for row in rng.choice(READINGS, GAPS):
        rows[row][3] = ""
    with Path(__file__).with_name("pumps.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([["reading", "speed", "pressure", "temperature"], *rows])


if __name__ == "__main__":
    main()
