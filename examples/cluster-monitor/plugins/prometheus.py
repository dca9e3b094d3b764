# /// script
# [tool.folkmoot]
# name = "prometheus"
# version = "1.0.0"
# needs.http = ["{url}"]
# needs.settings.url.description = "Your server, such as http://localhost:9090"
# ///
"""Runs a Prometheus range query, and sums up each series in one line."""

import math
import statistics
import time
from typing import Annotated

import folkmoot
import requests
from pydantic import BaseModel, Field

POINTS = 240
"""About how many points to ask for in each series."""
STALE_SECONDS = 60
"""A point that is at least this old is never called "now", however long the step is."""


class Series(BaseModel):
    metric: dict[str, str]
    values: list[tuple[float, float]] = []
    """Pairs of a time in seconds and a value. A native histogram has none."""

    def points(self) -> list[tuple[float, float]]:
        return [(when, value) for when, value in self.values if math.isfinite(value)]

    def peak(self) -> float:
        return max(value for _, value in self.points())


def query_metrics(
    query: Annotated[str, Field(description="The PromQL expression.")],
    minutes: Annotated[int, Field(ge=1, le=43200, description="How far back to look.")] = 30,
    top: Annotated[int, Field(ge=1, le=50, description="How many series to show.")] = 5,
) -> str:
    """Runs a PromQL query over the recent past, and sums up the series with the highest peaks."""
    end = int(time.time())
    step = math.ceil(minutes * 60 / POINTS)
    # The range is a whole number of steps, so that its last point is now.
    start = end - minutes * 60 // step * step
    url = f"{folkmoot.settings()['url'].rstrip('/')}/api/v1/query_range"
    parameters: dict[str, str | int] = {"query": query, "start": start, "end": end, "step": step}
    response = requests.get(url, parameters, timeout=30)
    if not response.ok:
        raise folkmoot.ToolError(f"Prometheus answered {response.status_code}: {response.text[:500]}")
    reply = response.json()

    every_series = map(Series.model_validate, reply["data"]["result"])
    ranked = sorted(filter(Series.points, every_series), key=Series.peak, reverse=True)
    lines = [f"{len(ranked)} series with data; the highest first."]
    lines += (_summarise(series, end, step) for series in ranked[:top])
    # A warning may say, for example, that series are missing because a store did not answer.
    lines += (f"Warning: {warning}" for warning in reply.get("warnings", []))
    lines += (f"Note: {note}" for note in reply.get("infos", []))
    return "\n".join(lines)


def _summarise(series: Series, end: int, step: int) -> str:
    points = series.points()
    when, last = points[-1]
    # A server that aligns its points to the step puts the newest one a little before the end.
    age = int(end - when)
    if age < min(step, STALE_SECONDS):
        latest = f"now {last:.4g}"
    else:
        latest = f"no value now; last {last:.4g}, {_duration(age)} ago"
    labels = " ".join(f"{name}={value}" for name, value in sorted(series.metric.items()))
    mean = statistics.fmean(value for _, value in points)
    return f"{labels}: peak {series.peak():.4g}, mean {mean:.4g}, {latest}"


def _duration(seconds: int) -> str:
    if seconds < 120:
        return f"{seconds} s"
    return f"{seconds // 60} min" if seconds < 7200 else f"{seconds // 3600} h"
