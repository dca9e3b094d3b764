//! A team in a member's place.

use std::sync::Arc;

use super::{Spoken, Turn};
use crate::{
    Content, Context, ModelRequest, Team, Transcript, TurnError,
    journal::{Changes, Said, Words},
    model::Item,
    run::{Chat, Minutes, Nests},
};

/// The team holds the outer chat for a while, and all that it says is the member's turn.
pub(super) async fn take_turn(
    member: Arc<str>,
    team: &Team,
    context: Context,
    nests: &Nests,
) -> Result<Spoken, TurnError> {
    let (key, earlier) = (context.key.team(&member), nests.get(&*member).map(AsRef::as_ref));
    let minutes =
        Minutes::of_chat(key.clone(), earlier, context.transcript().clone(), &context.shared);
    let (mut minutes, _) = Chat::convene(&context.room, team, minutes).await?;
    Ok(Spoken {
        said: Said::new(&member, Words::Team(key)),
        state: Changes::new(),
        shared: std::mem::take(&mut minutes.shared.changes),
        contribution: minutes.into_contribution(member),
    })
}

impl Turn {
    /// The team discusses the news in private, and the member's model reports on it.
    pub(super) async fn report(
        &mut self,
        team: &Team,
        prompt: &Content,
    ) -> Result<Content, TurnError> {
        let (context, member) = (&mut self.context, &self.seat.member);
        let (outer, mut briefing) = (context.transcript(), Transcript::default());
        briefing.push_task(outer.task().clone());
        let news = outer.news_for(&member.name, &context.room.within);
        news.filter(|message| !std::ptr::eq(message.content(), outer.task()))
            .for_each(|message| briefing.push(message.clone()));

        let minutes =
            Minutes::of_chat(context.key.team(&member.name), None, briefing, &context.shared);
        let (minutes, _) = Chat::convene(&context.room, team, minutes).await?;
        let request = ModelRequest::new()
            .with_instructions(member.instructions.clone())
            .with(Item::Task(minutes.transcript.task().clone()));
        let request =
            minutes.said().iter().cloned().map(Item::Heard).fold(request, ModelRequest::with);
        context.shared.apply(minutes.shared.changes);
        self.answer_to(request.with_user(prompt.clone())).await
    }
}
