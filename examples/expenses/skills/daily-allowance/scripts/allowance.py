"""Prints the allowance for meals on a business trip."""

import argparse
import json
from pathlib import Path

rates: dict[str, int] = json.loads((Path(__file__).parent.parent / "assets/rates.json").read_text())

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("country", choices=rates)
parser.add_argument("days", type=int)
trip = parser.parse_args()
print(f"{trip.days} days in {trip.country}: {rates[trip.country] * trip.days} euros")
