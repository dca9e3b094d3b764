//! The lines that cross the connection.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::failure::Failure;

/// JSON that is passed on, or parsed only once it is known what it is for.
pub(crate) type Json = Box<RawValue>;

/// The app's first line.
#[derive(Deserialize)]
pub(crate) struct Greeting {
    /// The version of the app's package.
    pub(crate) version: String,
    /// The server that is to run the teams, if this process is not.
    pub(crate) server: Option<ServerAddress>,
}

#[derive(Deserialize)]
pub(crate) struct ServerAddress {
    pub(crate) url: String,
    pub(crate) token: Option<String>,
}

/// Any later line from the app. Its contents stay unparsed, so that bad ones cost only that message.
#[derive(Deserialize)]
pub(crate) struct Incoming {
    /// The number of a request that wants a response.
    pub(crate) id: Option<u64>,
    pub(crate) method: Option<String>,
    pub(crate) params: Option<Json>,
    /// The number of the callback that this belongs to. With no `method`, this line ends it.
    pub(crate) callback: Option<u64>,
    pub(crate) result: Option<Json>,
    pub(crate) error: Option<String>,
}

/// A line from the host that answers a request.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Response<T> {
    Result { id: u64, result: T },
    Error { id: u64, error: Failure },
}

/// A line from the host that starts a callback.
#[derive(Serialize)]
pub(crate) struct Call<'a, T> {
    pub(crate) callback: u64,
    /// The app's request on whose behalf the function is called.
    pub(crate) request: u64,
    pub(crate) method: &'a str,
    pub(crate) params: T,
}

/// An absent value is read as null.
pub(crate) fn parse<T: DeserializeOwned>(json: Option<&RawValue>) -> serde_json::Result<T> {
    serde_json::from_str(json.map_or("null", RawValue::get))
}

pub(crate) fn to_json(value: &impl Serialize) -> Json {
    serde_json::value::to_raw_value(value).expect("every map that is sent has strings as its keys")
}
