//! The sources of Entra ID's chain.

use tokio::runtime::Runtime;

use super::*;

/// Serves the mock over TLS until the returned runtime is dropped. Azure's crate requires TLS for
/// Entra ID.
fn behind_tls(cloud: &Cloud, project: &mut Project) -> Runtime {
    let (runtime, url) = serve_over_tls(&cloud.site, project);
    project.variables.push(("AZURE_AUTHORITY_HOST", url));
    runtime
}

#[test]
fn a_service_principal_or_a_workload_comes_first_and_has_no_fallback() {
    for (variable, proof) in [
        (&*format!("AZURE_CLIENT_SECRET={CLIENT_SECRET}"), CLIENT_SECRET),
        ("AZURE_FEDERATED_TOKEN_FILE=federated", "client_assertion=from-kubernetes"),
    ] {
        let cloud = Cloud::new(Provider::Azure, round_trip());
        let mut project = cloud.project();
        let _server = behind_tls(&cloud, &mut project);
        project.write("federated", "from-kubernetes");
        project.write(".env", format!("AZURE_TENANT_ID=tenant\nAZURE_CLIENT_ID=id\n{variable}"));
        assert_answered(&run(&project, "azure/m"));
        for part in ["/tenant/oauth2/v2.0/token", "cognitiveservices.azure.com", proof] {
            assert_has(&cloud.fetches()[0], part);
        }

        cloud.state.lock().unwrap().lifetime = None;
        assert_has(run(&project, "azure/m").detail(), "not today");
        assert!(cloud.fetches().iter().all(|fetch| fetch.starts_with("/tenant/")));
    }
}

#[test]
fn the_azure_cli_is_used_when_there_is_no_managed_identity_or_it_is_chosen() {
    for (choice, fetches) in [("", 1), ("dev", 0), ("AzureCliCredential", 0)] {
        let cloud = Cloud::new(Provider::Azure, round_trip());
        cloud.state.lock().unwrap().lifetime = None;
        let mut project = cloud.project();
        project.variables.push(("AZURE_TOKEN_CREDENTIALS", choice.into()));
        let token = json!({ "accessToken": format!("{TOKEN}az"), "expires_on": 9_999_999_999_u64, "tokenType": "Bearer" });
        install(&project, "az", &token);
        assert_answered(&run(&project, "azure/m"));
        assert_eq!(callers(&cloud), ["token az"; 2]);
        assert_eq!(cloud.fetches().len(), fetches);
    }
}

#[test]
fn autogens_token_provider_is_used_on_azures_own_hosts() {
    let cloud = Cloud::new(Provider::Azure, [say("Hello.")]);
    let project = cloud.project();
    project.write(".env", format!("AZURE_OPENAI_API_KEY={KEY}"));
    let tokens = json!({ "provider": "autogen_ext.auth.azure.AzureTokenProvider", "config": { "provider_kind": "DefaultAzureCredential", "scopes": ["https://cognitiveservices.azure.com/.default"] } });
    let client = json!({ "provider": "autogen_ext.models.openai.AzureOpenAIChatCompletionClient", "config": { "model": "m", "azure_endpoint": cloud.url(), "azure_ad_token_provider": tokens } });
    let agent = json!({ "provider": "autogen_agentchat.agents.AssistantAgent", "config": { "name": "ann", "model_client": client } });
    project.write("ann.json", agent.to_string());

    // A team file alone must not send the user's token to a host that is not Azure's.
    let refused = project.cli(&["run", "ann.json", "Begin."]);
    assert_has(&refused.stderr, "cloud_credentials = true");
    assert_eq!(cloud.fetches(), [""; 0]);

    let own = agent.to_string().replace(&cloud.url(), "https://mine.openai.azure.com");
    project.write("ann.json", own);
    assert_eq!(project.cli(&["import", "ann.json", "--out", "new"]).code, Some(0));
    let team = fs::read_to_string(project.path("new/team.toml")).unwrap();
    assert_has(&team, "https://mine.openai.azure.com");
    project.write("new/team.toml", team.replace("https://mine.openai.azure.com", &cloud.url()));
    assert_eq!(project.events(&["run", "new", "Begin."]).said(), ["Hello."]);
    assert_eq!(callers(&cloud), ["token 1"]);
}
