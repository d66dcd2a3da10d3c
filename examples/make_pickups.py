"""Write pickups.csv: invented taxi pickups around six places in Lisbon, among scattered street hails."""

import csv
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

METRES_PER_DEGREE = 111_195
STREET_HAILS = 300
LOST_FIXES = 6
# Latitude, longitude, spread in metres, pickups, typical fare in euros.
STANDS = [
    (38.7700, -9.1283, 70, 340, 19),  # airport
    (38.7678, -9.0991, 55, 240, 14),  # Oriente station
    (38.7061, -9.1443, 60, 220, 9),  # Cais do Sodré
    (38.7253, -9.1500, 70, 170, 8),  # Marquês de Pombal
    (38.7139, -9.1228, 40, 130, 10),  # Santa Apolónia station
    (38.6975, -9.2035, 55, 100, 13),  # Belém
]


def make_trips(random: np.random.Generator) -> np.ndarray:
    """Latitude, longitude and typical fare of every trip, shuffled."""
    groups = [random.uniform([38.712, -9.21, 7], [38.785, -9.125, 12], (STREET_HAILS, 3))]
    for latitude, longitude, spread, pickups, fare in STANDS:
        degrees = spread / METRES_PER_DEGREE
        scale = [degrees, degrees / np.cos(np.radians(latitude)), 0]
        groups.append(random.normal([latitude, longitude, fare], scale, (pickups, 3)))
    return random.permutation(np.concatenate(groups))


def main() -> None:
    random = np.random.default_rng(0)
    trips = make_trips(random)
    without_fix = set(random.choice(len(trips), LOST_FIXES, replace=False))
    time = datetime(2025, 6, 6, 6)
    with Path(__file__).with_name("pickups.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["trip", "time", "lat", "lon", "fare", "payment"])
        for number, (latitude, longitude, fare) in enumerate(trips):
            time += timedelta(seconds=int(random.exponential(42)))
            place = ["", ""] if number in without_fix else [f"{latitude:.5f}", f"{longitude:.5f}"]
            payment = random.choice(["card", "app", "cash"], p=[0.5, 0.3, 0.2])
            writer.writerow([f"T{number + 1:04}", time, *place, f"{fare * random.lognormal(0, 0.3):.2f}", payment])


if __name__ == "__main__":
    main()
