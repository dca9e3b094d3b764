//! The functions that the library is built on. `library/native.d.ts` describes them.

use std::{env, process, thread, time::Duration};

use md5::Md5;
use rquickjs::{Ctx, Exception, Object, Result, Value, prelude::Func};
use sha1::Sha1;
use sha2::{Digest as _, Sha224, Sha256, Sha384, Sha512};
use url::{Url, quirks};

use crate::{bytes::Bytes, files, host, modules};

pub(crate) fn functions<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let native = Object::new(ctx.clone())?;
    native.set("argument", env::args().nth(1).unwrap_or_default())?;
    native.set("callHost", Func::from(|Bytes(request)| Bytes(host::call(&request))))?;
    native.set("exit", Func::from(exit))?;
    native.set("sleep", Func::from(sleep))?;
    native.set("encode", Func::from(|text: String| Bytes(text.into_bytes())))?;
    native
        .set("decode", Func::from(|Bytes(bytes)| String::from_utf8_lossy(&bytes).into_owned()))?;
    native.set("random", Func::from(random))?;
    native.set("hash", Func::from(hash))?;
    native.set("parseUrl", Func::from(parse_url))?;
    native.set("changeUrl", Func::from(change_url))?;
    native.set("promiseState", Func::from(promise_state))?;
    native.set("runScript", Func::from(modules::run_script))?;
    native.set("runModule", Func::from(modules::run_module))?;
    native.set("importNow", Func::from(modules::import_now))?;
    files::add_to(&native)?;
    Ok(native)
}

fn exit(status: i32) {
    process::exit(status);
}

fn sleep(milliseconds: f64) {
    thread::sleep(Duration::try_from_secs_f64(milliseconds / 1000.0).unwrap_or_default());
}

fn random(ctx: Ctx<'_>, length: usize) -> Result<Bytes> {
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes)
        .map_err(|error| Exception::throw_message(&ctx, &error.to_string()))?;
    Ok(Bytes(bytes))
}

fn hash(algorithm: String, Bytes(bytes): Bytes) -> Option<Bytes> {
    Some(Bytes(match algorithm.as_str() {
        "md5" => Md5::digest(bytes).to_vec(),
        "sha1" => Sha1::digest(bytes).to_vec(),
        "sha224" => Sha224::digest(bytes).to_vec(),
        "sha256" => Sha256::digest(bytes).to_vec(),
        "sha384" => Sha384::digest(bytes).to_vec(),
        "sha512" => Sha512::digest(bytes).to_vec(),
        _ => return None,
    }))
}

/// Returns the parts of a valid URL, in the order of `PARTS` in `library/url.js`.
fn parse_url(text: String, base: Option<String>) -> Option<Vec<String>> {
    let base = base.map(|base| Url::parse(&base)).transpose().ok()?;
    let url = Url::options().base_url(base.as_ref()).parse(&text).ok()?;
    let parts = [
        quirks::href(&url),
        &quirks::origin(&url),
        quirks::protocol(&url),
        quirks::username(&url),
        quirks::password(&url),
        quirks::host(&url),
        quirks::hostname(&url),
        quirks::port(&url),
        quirks::pathname(&url),
        quirks::search(&url),
        quirks::hash(&url),
    ];
    Some(parts.map(String::from).into())
}

/// As the URL standard says, a value that does not fit leaves the URL as it was.
fn change_url(href: String, part: String, value: String) -> String {
    let Ok(mut url) = Url::parse(&href) else { return href };
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => {}
    }
    url.into()
}

/// Returns `{}`, `{ value }` or `{ reason }`.
fn promise_state<'js>(ctx: Ctx<'js>, promise: rquickjs::Promise<'js>) -> Result<Object<'js>> {
    let state = Object::new(ctx.clone())?;
    match promise.result::<Value>() {
        Some(Ok(value)) => state.set("value", value)?,
        Some(Err(_)) => state.set("reason", ctx.catch())?,
        None => {}
    }
    Ok(state)
}
