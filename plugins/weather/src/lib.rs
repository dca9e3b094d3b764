//! A tool that fetches the weather from Open-Meteo, which needs no API key.
//!
//! ```toml
//! [plugins.weather]
//! http = ["geocoding-api.open-meteo.com", "api.open-meteo.com"]
//! ```

use folkmoot_sdk::{Result, Value, http, settings, tool};
use serde::Deserialize;

/// Set these to use your own Open-Meteo server.
#[derive(Deserialize)]
struct Settings {
    geocoding_url: Option<String>,
    forecast_url: Option<String>,
}

/// Gives the weather now in a town or city.
#[tool]
fn get_weather(
    /// Its name alone, with no region or country.
    city: &str,
) -> Result<String> {
    let Settings { geocoding_url, forecast_url } = settings()?;
    let search =
        geocoding_url.unwrap_or("https://geocoding-api.open-meteo.com".into()) + "/v1/search";
    let found: Value = http::get(search).query("name", city).query("count", 1).send()?.json()?;
    let place = found["results"].get(0).ok_or(format!("No place is called {city}."))?;

    let forecast: Value =
        http::get(forecast_url.unwrap_or("https://api.open-meteo.com".into()) + "/v1/forecast")
            .query("latitude", &place["latitude"])
            .query("longitude", &place["longitude"])
            .query("current", "temperature_2m,wind_speed_10m,weather_code")
            .send()?
            .json()?;
    let now = &forecast["current"];
    let name: Vec<_> = ["name", "country"].iter().filter_map(|key| place[key].as_str()).collect();
    let code = now["weather_code"].as_u64().ok_or("The service gave no current weather.")?;
    let sky = describe_weather(code);
    Ok(format!(
        "{}: {sky}, {} °C, wind {} km/h",
        name.join(", "),
        now["temperature_2m"],
        now["wind_speed_10m"]
    ))
}

/// Describes a WMO weather code in words.
fn describe_weather(code: u64) -> &'static str {
    match code {
        0 | 1 => "clear",
        2 => "partly cloudy",
        3 => "overcast",
        45 | 48 => "fog",
        51..=57 => "drizzle",
        61..=67 | 80..=82 => "rain",
        71..=77 | 85 | 86 => "snow",
        95..=99 => "thunderstorm",
        _ => "conditions unknown",
    }
}
