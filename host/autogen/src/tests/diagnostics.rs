use super::*;

#[test]
fn a_component_that_is_not_supported_is_named_with_its_place() {
    let second =
        |agent| team("Swarm", json!({ "participants": [assistant("ann", json!({})), agent] }));
    // It is not mistaken for AutoGen's class of the same name.
    let custom = json!({ "provider": "my_package.AssistantAgent", "config": { "name": "bob" } });
    assert_eq!(
        error_text(&second(custom)),
        "config.participants[1]: the agent `my_package.AssistantAgent` is not supported"
    );
    let ollama = json!({ "provider": "autogen_ext.models.ollama.Ollama", "config": {} });
    assert_eq!(
        error_text(&second(assistant("bob", json!({ "model_client": ollama })))),
        "config.participants[1].config.model_client: \
         the model client `autogen_ext.models.ollama.Ollama` is not supported"
    );
}

#[test]
fn a_key_that_nobody_reads_is_reported() {
    let translation = translated(&assistant("ann", json!({ "mood": "calm", "unset": null })));
    assert_eq!(
        translation.warning_texts(),
        ["config.mood: the key `mood` is unknown, and has no effect"]
    );
}

#[test]
fn a_comment_is_above_its_line_and_the_lines_below_keep_their_places() {
    let participants = [assistant("ann", json!({ "mood": 1 })), assistant("bob", json!({}))];
    let translation = translated(&team("Swarm", json!({ "participants": participants })));
    let file = &translation.files[0];
    assert!(file.text.contains("has no effect.\n[[agents]]\nname = \"ann\""), "{}", file.text);
    let last = file.text.lines().count();
    let places = [last - 3, last - 1].map(|line| file.place(line));
    assert_eq!(places, ["config.participants[0]", "config.participants[1]"]);
}

#[test]
fn size_and_depth_have_limits() {
    let error = |json: String| translate(&json, "export", None).err().map(|error| error.message);
    assert!(error(" ".repeat(5 << 20)).is_some_and(|message| message.contains("4 MiB")));
    assert!(error("[".repeat(100_000)).is_some_and(|message| message.contains("128 levels")));
}

#[test]
fn a_file_is_the_same_however_it_was_saved() {
    let export = assistant("ann", json!({ "system_message": "One.\nTwo." }));
    let saved = format!("\u{feff}{export:#}\n").replace('\n', "\r\n");
    let translation = translate(&saved, "export", None).expect("it is JSON");
    assert_eq!(translation.text("team.toml"), translated(&export).text("team.toml"));
}
