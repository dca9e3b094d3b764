//! Reaching a model through proxies and private certificate authorities, under load, during
//! outages, and when it lacks a feature.

mod a2a;

use std::{
    io::{Read as _, Write as _},
    net::TcpListener,
    num::NonZeroU16,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use axum::{Json, Router};
use folkmoot_host::{Content, Member, Profile, Provider, Remote, RunOptions, message::Image};
use rustls::{ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::{
    providers::mock::{Answer, Mock, say},
    support::*,
};

fn hello() -> Value {
    json!({ "choices": [{ "message": { "content": "Hello." } }] })
}

#[test]
fn headers_and_fields_are_added_through_a_proxy_and_no_secret_is_stored() {
    let proxy = ModelServer::new([Reply::text("secret-of-a-header")]);
    let proxy_url = proxy.url.replace("/v1", "").replace("//", "//ann:hunter2@");
    let project = Project::with_team(&format!(
        "max_turns = 1\nagents = [{{ name = 'ann' }}]
         [models.default]\nprovider = 'vllm'\nmodel = 'm'\nbase_url = 'http://model.invalid'\nproxy = '{proxy_url}'
         headers = {{ Authorization = 'Bearer secret-of-a-header' }}\nextra_body = {{ top_k = 5, stream_options = {{ more = true }} }}"
    ));
    assert_eq!(project.run().said(), ["[redacted]"]);
    let (headers, body) = proxy.next_request();
    assert_eq!(
        [&headers["host"], &headers["authorization"]],
        ["model.invalid", "Bearer secret-of-a-header"]
    );
    assert_eq!(
        json!([body["top_k"], body["stream_options"]]),
        json!([5, { "include_usage": true, "more": true }])
    );
    assert!(
        headers.contains_key("proxy-authorization")
            && !["secret-of", "hunter2"].iter().any(|secret| project.stored().contains(secret))
    );
}

#[test]
fn a_private_authority_is_trusted_only_when_it_is_named() -> anyhow::Result<()> {
    let (config, authority) = tls();
    let config = Arc::new(config);
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let team = format!(
        "max_turns = 1\nagents = [{{ name = 'ann' }}]\n[models.default]\nprovider = 'vllm'\nmodel = 'm'\nbase_url = 'https://{}'",
        listener.local_addr()?
    );
    let serve = move || {
        let mut stream =
            StreamOwned::new(ServerConnection::new(Arc::clone(&config))?, listener.accept()?.0);
        stream.read_exact(&mut [0; 4])?;
        write!(
            stream,
            "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{}",
            hello().to_string().len(),
            hello()
        )?;
        anyhow::Ok(stream.read_to_end(&mut Vec::new())?)
    };
    std::thread::spawn(move || {
        for _ in 0..2 {
            _ = serve();
        }
    });

    let project = Project::with_team(&team);
    let refused = project.run();
    assert!(
        refused.detail().contains("`ca_cert` trusts") && refused.all("model_retry").is_empty(),
        "{refused:?}"
    );
    project.write("ca.pem", authority);
    project.write("team.toml", team + "\nca_cert = 'ca.pem'");
    assert_eq!(project.run().said(), ["Hello."]);
    Ok(())
}

#[tokio::test]
async fn runs_of_different_teams_share_a_servers_limit() -> anyhow::Result<()> {
    let counts = Arc::new([AtomicU32::new(0), AtomicU32::new(0)]);
    let shared = Arc::clone(&counts);
    let site = HttpServer::new(Router::new().fallback(async move || {
        let [now, most] = &*shared;
        most.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        tokio::time::sleep(Duration::from_millis(30)).await;
        now.fetch_sub(1, Ordering::SeqCst);
        Json(hello())
    }));
    let host = host();
    let mut runs = Vec::new();
    for name in ["a", "b", "c", "d", "e", "f"] {
        let model =
            Remote::builder(Provider::OpenAi, name).base_url(format!("http://{}", site.address));
        let ann =
            Member::new("ann").with_model(model.max_concurrent(NonZeroU16::try_from(2)?).build()?);
        runs.push(CapturedRun::of(host.run(&team([ann]).max_turns(1).build()?, "Begin.")));
    }
    assert!(
        futures_util::future::join_all(runs)
            .await
            .iter()
            .all(|captured| captured.said() == ["Hello."])
    );
    assert!(counts[1].load(Ordering::SeqCst) <= 2);
    Ok(())
}

#[test]
fn fallbacks_are_used_for_an_outage_and_not_for_a_wrong_key() {
    let error = |status| Answer::Error(status, json!({ "error": { "message": "?" } }));
    let main = Mock::new(Provider::Anthropic, [error(529), error(529), say("Main."), error(401)]);
    let second = Mock::new(Provider::DeepSeek, [error(402)]);
    let third = Mock::new(Provider::Gemini, [say("Third.")]);
    let table = |name, provider, mock: &Mock| {
        format!(
            "[models.{name}]\nprovider = '{provider}'\nmodel = 'm'\nbase_url = '{}'\napi_key = '{KEY}'\n",
            mock.url
        )
    };
    let tables = [
        table("second", "deepseek", &second),
        table("third", "gemini", &third),
        table("default", "anthropic", &main),
    ];
    let project = Project::with_team(&format!(
        "agents = [{{ name = 'ann' }}]\n{}max_retries = 1\nfallbacks = ['second', 'third']",
        tables.concat()
    ));
    let captured = project.run();
    assert_eq!(
        (captured.said(), captured.texts("model_reply", "model")),
        (vec!["Third.", "Main."], vec!["gemini/m", "anthropic/m"])
    );
    assert_has(
        captured.texts("model_retry", "reason")[2],
        "gemini/m takes the place of deepseek/m",
    );
    assert_has(captured.detail(), "anthropic/m: the key was refused");
    assert_eq!(
        project.cli(&["runs", "show", "--request", "1/@ann/0"]).stdout.trim_end(),
        third.requests()[0].to_string()
    );
}

#[tokio::test]
async fn a_rejected_feature_is_dropped_unless_it_was_declared() -> anyhow::Result<()> {
    let rejection = |message| Answer::Error(400, json!({ "error": { "message": message } }));
    let task = || {
        Image::from_base64(PIXEL)
            .map(|image| RunOptions::new(Content::from("Look.").with_images([image])))
    };
    let rejections = [
        "image input is not supported",
        "bad response_format",
        "bad response_format",
        "System role not supported",
    ];
    let mock = Mock::new(Provider::Vllm, rejections.map(rejection).into_iter().chain([say("{}")]));
    let ann = mock.member("ann", |model| model).with_output_schema(json!({ "type": "object" }));
    let captured = run_on(&host(), &team([ann]).max_turns(1).build()?, task()?).await;
    assert_eq!((captured.said(), captured.all("model_retry").len()), (vec!["{}"], 4));
    let last = &captured.requests[4];
    assert!(
        last["response_format"].is_null()
            && lines(last)[0].starts_with("user: Answer with nothing but JSON"),
        "{last}"
    );

    let mock = Mock::new(Provider::Vllm, [rejection(rejections[0])]);
    let mut profile = Profile::default();
    profile.vision = Some(true);
    let captured = run_on(
        &host(),
        &team([mock.member("ann", |model| model.profile(profile))]).build()?,
        task()?,
    )
    .await;
    assert_eq!((captured.stop(), captured.requests.len()), ("error", 1));
    Ok(())
}

#[tokio::test]
async fn a_declared_context_is_never_filled() {
    let mut profile = Profile::default();
    profile.context_tokens = Some(400);
    let script = (0..9).fold(folkmoot_host::Scripted::new(), |script, turn| {
        script.says("ann", format!("{turn:.<400}"))
    });
    let captured =
        run_team(team([Member::new("ann").with_model(script.profile(profile))]).max_turns(9)).await;
    assert!(
        captured.stop() == "turns"
            && captured.requests.iter().all(|request| lines(request).concat().len() < 1600)
    );
}
