//! The app's `on_question` function, as whoever answers a run's questions.

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_host::{Answer, Person, Question};

use crate::request::Request;

pub(crate) struct AppPerson(pub(crate) Arc<Request>);

#[async_trait]
impl Person for AppPerson {
    /// A person may take any time. If the function fails, the run waits to be resumed.
    async fn answer(&self, question: &Question) -> Option<Answer> {
        self.0.call("question", question).result().await.unwrap_or_default()
    }
}
