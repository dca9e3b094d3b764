//! The errors that a caller can tell apart by their types.

use crate::{
    Answer, AttachmentErrorKind, Attachments, Error, Host, Member, ResumeOptions, Scripted, Team,
    run::{RequestError, ResumeError},
};

fn team(instructions: &str) -> Result<Team, Error> {
    let model = Scripted::new().says("ann", "Hello.");
    let ann = Member::new("ann").with_instructions(instructions).with_model(model);
    Ok(Team::builder("team").member(ann).max_turns(1).build()?)
}

#[track_caller]
fn usage_error<T>(result: Result<T, Error>) -> Error {
    let error = result.err().expect("an error");
    assert!(error.is_usage(), "{error:?}");
    error
}

#[tokio::test]
async fn each_misuse_of_a_stored_run_has_its_own_type() -> Result<(), Error> {
    let host = Host::builder().store_in_memory().build()?;
    let original = team("Be brief.")?;
    let run = host.run(&original, "Begin.");
    let id = run.id().to_owned();
    run.finish().await;
    let recording = host.recording(&id).await?;

    let changed = team("Be thorough.")?;
    let error = usage_error(host.resume(&changed, recording.clone(), ResumeOptions::new()));
    assert!(matches!(error, Error::Resume(ResumeError::TeamChanged(_))), "{error:?}");

    let stray_answer = ResumeOptions::new().answer("q", Answer::Approve);
    let error = usage_error(host.resume(&original, recording.clone(), stray_answer));
    assert!(matches!(error, Error::Resume(ResumeError::NoSuchQuestion(_))), "{error:?}");

    let error = usage_error(host.request(&original, recording.clone(), "9/@ann/0").await);
    assert!(matches!(error, Error::Request(RequestError::NoSuchStep(_))), "{error:?}");

    let error = usage_error(host.team_file_of(&recording));
    assert!(matches!(error, Error::TeamBuiltInCode { run } if run == id));

    assert!(host.recording("none").await.is_err_and(|error| !error.is_usage()));
    Ok(())
}

#[test]
fn an_attachment_is_refused_with_its_name_and_a_cause() -> Result<(), Error> {
    let error = usage_error(Attachments::new().with("../a", Vec::new()));
    assert!(matches!(error, Error::Attachment(error)
        if error.name == "../a" && matches!(error.kind, AttachmentErrorKind::InvalidName)));

    let error = usage_error(Attachments::new().with("a", Vec::new())?.with("a", Vec::new()));
    assert_eq!(error.to_string(), "cannot attach `a`: two files have this name");

    let binary = Attachments::new().with("a.bin", vec![0xff, 0xfe, 0xfd])?;
    let error = usage_error(binary.onto("Read it.", &team("Be brief.")?));
    assert!(matches!(error, Error::Attachment(error)
        if matches!(error.kind, AttachmentErrorKind::Binary)));
    Ok(())
}
