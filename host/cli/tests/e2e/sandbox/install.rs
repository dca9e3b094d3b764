//! `pip install` in a script, and the packages that a file declares.

use serde_json::json;

use super::{defaults, run_blocks};
use crate::support::*;

const DECLARING: &str = "# /// script\n# dependencies = ['cowsay==6.1']\n# ///\nimport cowsay\n";

#[tokio::test]
#[ignore = "downloads Python, and needs pip or uv"]
async fn only_what_the_team_allows_is_installed_and_it_lasts_for_the_run() -> anyhow::Result<()> {
    let project = Project::new();
    project.write("work/requirements.txt", "\u{feff}numpy  # built in\r\nCowSay==6.1\r\n");
    let blocks = [
        "%%sh\npip install humanize || pip install ./here || pip install 'pandas<2'",
        "%%sh\npip install -q -r requirements.txt && cowsay -t moo | grep -c moo",
        "import cowsay; cowsay.__version__",
    ];
    let options = defaults().install("cowsay")?.keep_variables(false);
    let captured = run_blocks(options, &project, &blocks).await;
    let results = captured.results();
    assert_has(
        results[0],
        r#"humanize is not here, and may not be installed. To allow it, the team file needs `packages = ["humanize"]` under [code]"#,
    );
    assert_has(results[0], "Paths and URLs cannot be installed");
    assert_has(results[0], "pandas<2 is not here");
    assert_eq!(results[1..], ["1", "'6.1'"]);
    assert_has(captured.log(), "installed cowsay==6.1");

    // Neither another run nor another team gets it, although it is in the cache.
    let look = "import glob, importlib.util; importlib.util.find_spec('cowsay'), len(glob.glob('/usr/local/packages/*/cowsay')) > 0";
    let next = run_blocks(defaults().install("cowsay")?, &project, &[look]).await;
    assert_eq!(next.results(), ["(None, True)"]);
    assert_eq!(run_blocks(defaults(), &project, &[look]).await.results(), ["(None, False)"]);
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python, and needs pip or uv"]
async fn a_block_can_use_what_it_has_just_installed_or_declared() {
    let project = Project::new();
    let installing = "%pip install -q cowsay==6.1\nimport cowsay\n";
    for start in [installing, DECLARING] {
        let code = format!("{start}cowsay.__version__");
        assert_eq!(
            run_blocks(defaults().install_any(), &project, &[&code]).await.results(),
            ["'6.1'"]
        );
        assert_has(
            run_blocks(defaults(), &project, &[&code]).await.results()[0],
            "may not be installed",
        );
    }
}

#[tokio::test]
#[ignore = "downloads Python, and needs pip or uv"]
async fn a_later_install_keeps_the_version_of_what_is_there() -> anyhow::Result<()> {
    let blocks =
        ["%pip install -q mdx-truly-sane-lists==1.3", "import markdown; markdown.__version__"];
    let options = defaults().package("markdown==3.6")?.install_any();
    assert_eq!(run_blocks(options, &Project::new(), &blocks).await.results()[1], "'3.6'");
    Ok(())
}

#[test]
#[ignore = "downloads Python, and needs pip or uv"]
fn an_added_packages_command_runs_in_the_shell() {
    let script =
        "echo 'def test_a(tmp_path): assert 1' > test_a.py; pytest -q && python -m pytest -q";
    let project = Project::new();
    let mut command = project.command_with_own_env(&[
        "exec",
        "--package",
        "pytest",
        "--lang",
        "sh",
        "-c",
        script,
    ]);
    let output = Project::output(&mut command);
    assert_eq!(output.stdout.matches("1 passed").count(), 2, "{output:?}");
}

#[test]
#[ignore = "downloads Python, and needs pip or uv"]
fn the_users_own_files_get_the_packages_that_they_declare() {
    let project = Project::with_team("");
    project.write("a.py", format!("{DECLARING}print(cowsay.__version__)"));
    project.write(
        "plugins/cow.py",
        format!("{DECLARING}def version() -> str: return cowsay.__version__"),
    );
    let output = Project::output(&mut project.command_with_own_env(&["exec", "a.py"]));
    assert_eq!(output.stdout, "6.1\n", "{output:?}");
    assert_eq!(project.call("version", json!({})), Ok("6.1".into()));

    project.write("a.py", DECLARING.replace("]\n", "\n"));
    project.cli(&["exec", "a.py"]).assert_fails(2, "its `# /// script` block cannot be read");
}

/// This package has had no pure wheel since version 0.8.7.
#[test]
#[ignore = "downloads Python, and needs pip or uv"]
fn a_package_that_resolves_to_an_old_major_version_says_so() {
    let project = Project::new();
    for _ in 0..2 {
        let mut command =
            project.command_with_own_env(&["exec", "-c", "", "--package", "jellyfish"]);
        assert_has(Project::output(&mut command).stderr, "jellyfish 0.8.7 was installed, and not");
    }
}
