//! The page's sign-in, with npm's oidc-provider as the provider.

use std::{collections::BTreeMap, env};

use reqwest::{Response, Url, header, redirect::Policy};

use super::*;

const NEIGHBOUR: &str = "http://127.0.0.1:1";

/// A server, and the real provider at which it is registered.
struct Deployment {
    server: ServeProcess,
    project: Project,
    issuer: String,
    _provider: Daemon,
}

impl Deployment {
    fn start() -> Self {
        let [provider_port, port] = free_ports();
        let path = env::var_os("PATH").unwrap();
        let tools = env::split_paths(&path).find(|folder| folder.ends_with("node_modules/.bin"));
        let tools = tools.expect("a node_modules/.bin on PATH");
        let mut node = Command::new("node");
        node.arg(repository().join("tests/oidc/provider.js"))
            .args([provider_port.to_string(), port.to_string()])
            .env("NODE_PATH", tools.parent().unwrap());
        let provider = Daemon::start(&mut node);
        provider.wait_for_output("Listening.");

        let mut project = approval_project();
        project.variables.push(("FOLKMOOT_OIDC_SECRET", "a secret: 100%".into()));
        project.variables.push(("FOLKMOOT_COOKIE_SECRET", KEY.repeat(2)));
        let issuer = format!("http://127.0.0.1:{provider_port}");
        let flags = format!(
            "--listen 127.0.0.1:{port} --oidc-group staff --oidc-admin-group admins --allow-origin {NEIGHBOUR}"
        );
        Self { server: serve_with(&project, &issuer, &flags), project, issuer, _provider: provider }
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server.url)
    }

    /// Signs in at the provider, and returns the URL to which it sends the browser back.
    async fn callback_for(&self, browser: &mut Browser, name: &str) -> String {
        let mut url = self.url("/auth/login");
        let mut prompts = ["login", "consent"].into_iter();
        while !url.starts_with(&self.url("/auth/callback")) {
            let mut response = browser.get(&url).await;
            if response.status() == 200 {
                let form = format!("prompt={}&login={name}&password=x", prompts.next().unwrap());
                let request = browser.request(Method::POST, &url).body(form);
                let kind = "application/x-www-form-urlencoded";
                response = browser.send(request.header(header::CONTENT_TYPE, kind)).await;
            }
            url = location(&response).into();
        }
        url
    }
}

/// An HTTP client that keeps cookies. As in a browser, all the ports of a host share them.
#[derive(Clone, Default)]
struct Browser {
    cookies: BTreeMap<String, String>,
}

impl Browser {
    fn request(&self, method: Method, url: &str) -> RequestBuilder {
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
        let pairs =
            Vec::from_iter(self.cookies.iter().map(|(name, value)| format!("{name}={value}")));
        client.build().unwrap().request(method, url).header(header::COOKIE, pairs.join("; "))
    }

    async fn send(&mut self, request: RequestBuilder) -> Response {
        let response = request.send().await.unwrap();
        for cookie in response.headers().get_all(header::SET_COOKIE) {
            let pair = cookie.to_str().unwrap().split(';').next().unwrap();
            let (name, value) = pair.split_once('=').unwrap();
            self.cookies.insert(name.into(), value.into());
        }
        response
    }

    async fn get(&mut self, url: &str) -> Response {
        self.send(self.request(Method::GET, url)).await
    }

    async fn me(&self, server: &ServeProcess) -> JsonResponse {
        send(self.request(Method::GET, &format!("{}/v1/me", server.url))).await
    }
}

fn location(response: &Response) -> Url {
    let target = response.headers().get(header::LOCATION);
    let target = target.unwrap_or_else(|| panic!("no redirect: {response:?}"));
    response.url().join(target.to_str().unwrap()).unwrap()
}

#[tokio::test]
#[ignore = "needs Node and the packages of .ci/package.json"]
async fn a_person_signs_in_once_for_all_servers_and_signs_out() {
    let deployment = Deployment::start();
    let Deployment { server, project, issuer, .. } = &deployment;
    let mut ada = Browser::default();
    assert_eq!(send(server.request(Method::GET, "/auth/methods")).await.body["oidc"], true);
    assert_eq!(ada.me(server).await.status, 401);

    let callback = deployment.callback_for(&mut ada, "ada").await;
    let mut replaying = ada.clone();
    let mut other = Browser::default();
    other.get(&deployment.url("/auth/login")).await;
    assert_eq!(other.get(&callback).await.status(), 401, "another browser finished the sign-in");
    let response = ada.get(&callback).await;
    assert_eq!(location(&response).as_str(), deployment.url("/"));
    assert_has(response.headers()[header::SET_COOKIE].to_str().unwrap(), "HttpOnly; SameSite=Lax");
    assert_eq!(replaying.get(&callback).await.status(), 401, "a code was used twice");
    assert_eq!(ada.me(server).await.body["user"], "oidc:ada@example.com");
    assert_eq!(ada.me(&serve_with(project, issuer, "")).await.body["admin"], false);
    assert_eq!(ada.me(&serve_with(project, issuer, "--oidc-name-claim sub")).await.status, 401);

    let body = json!({ "team": "team", "task": "Begin." });
    for (origin, status) in [(&*server.url, 201), (NEIGHBOUR, 401), ("http://127.0.0.1:2", 403)] {
        let request = ada.request(Method::POST, &deployment.url("/v1/runs"));
        assert_eq!(send(request.header(header::ORIGIN, origin).json(&body)).await.status, status);
    }
    let mut altered = ada.clone();
    let session = altered.cookies.get_mut("folkmoot-session").unwrap();
    let mut parts = Vec::from_iter(session.split('.').map(String::from));
    let claims = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(&parts[1]).unwrap()).unwrap();
    parts[1] = BASE64_URL_SAFE_NO_PAD.encode(claims.replace("staff", "admins"));
    *session = parts.join(".");
    assert_eq!(altered.me(server).await.status, 401);

    ada.send(ada.request(Method::POST, &deployment.url("/auth/logout"))).await;
    assert_eq!(ada.me(server).await.status, 401);

    for (name, status, is_admin) in
        [("root", 303, Some(true)), ("guest", 403, None), ("eve", 401, None)]
    {
        let mut browser = Browser::default();
        let callback = deployment.callback_for(&mut browser, name).await;
        assert_eq!(browser.get(&callback).await.status(), status, "{name}");
        assert_eq!(browser.me(server).await.body["admin"].as_bool(), is_admin, "{name}");
    }
}

#[test]
#[ignore = "needs Chromium, Python's playwright, Node and the packages of .ci/package.json"]
fn in_a_browser_a_person_signs_in_approves_a_call_and_signs_out() {
    let deployment = Deployment::start();
    // Under this name the page is another site than the provider, as it would be in a company.
    let url = deployment.server.url.replace("127.0.0.1", "localhost");
    let mut python = Command::new("python3");
    python.arg(repository().join("tests/oidc/with_chromium.py")).arg(url);
    assert_succeeds(python.env("NO_PROXY", "127.0.0.1,localhost"));
    assert_has(deployment.project.cli(&["audit"]).stdout, "oidc:ada@example.com");
}

#[tokio::test]
async fn a_sign_in_needs_its_own_nonce_and_behind_https_its_cookie_is_secure() {
    let issuer = Issuer::new();
    let signer = issuer.rotate("first");
    let project = approval_project();
    let server = serve_with(&project, &issuer.url, "--url https://teams.example");
    let mut browser = Browser::default();
    let target = location(&browser.get(&format!("{}/auth/login", server.url)).await);
    let query = BTreeMap::from_iter(target.query_pairs().into_owned());
    assert_eq!(query["redirect_uri"], "https://teams.example/auth/callback");

    let callback = format!("{}/auth/callback?state={}", server.url, query["state"]);
    let refusal = browser.get(&format!("{callback}&error=access_denied")).await;
    assert_has(refusal.text().await.unwrap(), "the provider refused: access_denied");
    let mut finish = async |nonce: &str| {
        let token = signer.sign(&issuer.claims(json!({ "nonce": nonce })));
        issuer.published.lock().unwrap().id_token = token;
        browser.get(&format!("{callback}&code=any")).await
    };
    assert_eq!(finish("another").await.status(), 401);
    let response = finish(&query["nonce"]).await;
    let cookie = response.headers()[header::SET_COOKIE].to_str().unwrap();
    assert!(
        cookie.starts_with("__Host-folkmoot-session=") && cookie.ends_with("Secure"),
        "{cookie}"
    );
}
