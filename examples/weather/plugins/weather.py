# /// script
# [tool.folkmoot]
# name = "weather"
# version = "1.0.0"
# needs.http = ["geocoding-api.open-meteo.com", "api.open-meteo.com"]
# ///
"""The weather, from Open-Meteo, which needs no API key."""

import os

import httpx
from pydantic import BaseModel

# Set these to use your own Open-Meteo server.
GEOCODING_URL = os.getenv("GEOCODING_URL", "https://geocoding-api.open-meteo.com")
FORECAST_URL = os.getenv("FORECAST_URL", "https://api.open-meteo.com")

# The WMO's weather codes.
SKIES = {
    "clear": [0, 1],
    "partly cloudy": [2],
    "overcast": [3],
    "fog": [45, 48],
    "drizzle": [*range(51, 58)],
    "rain": [*range(61, 68), 80, 81, 82],
    "snow": [*range(71, 78), 85, 86],
    "thunderstorm": [*range(95, 100)],
}


class Weather(BaseModel):
    place: str
    sky: str
    celsius: float
    wind_kmh: float


async def get_weather(city: str) -> Weather:
    """Gives the weather now in a town or city.

    Args:
        city: Its name alone, with no region or country.
    """
    async with httpx.AsyncClient() as client:
        found = await client.get(f"{GEOCODING_URL}/v1/search", params={"name": city, "count": 1})
        places = found.raise_for_status().json().get("results")
        if not places:
            raise ValueError(f"No place is called {city}.")
        place = places[0]
        query = {
            "latitude": place["latitude"],
            "longitude": place["longitude"],
            "current": "temperature_2m,wind_speed_10m,weather_code",
        }
        forecast = await client.get(f"{FORECAST_URL}/v1/forecast", params=query)
    now = forecast.raise_for_status().json()["current"]
    return Weather(
        place=", ".join(place[key] for key in ("name", "country") if key in place),
        sky=next((sky for sky, codes in SKIES.items() if now["weather_code"] in codes), "unknown"),
        celsius=now["temperature_2m"],
        wind_kmh=now["wind_speed_10m"],
    )
