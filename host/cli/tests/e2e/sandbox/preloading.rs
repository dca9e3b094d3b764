//! Scripts that start with a large library already imported.

use std::collections::HashSet;

use super::{defaults, run, run_blocks};
use crate::support::*;

#[tokio::test]
#[ignore = "downloads Python"]
async fn each_library_works_and_takes_next_to_no_fuel_to_import() {
    for (code, expected) in [
        ("from scipy import stats; print(stats.norm.cdf(0))", "0.5\n"),
        ("import sympy as s; print(s.factor('x**2 - 1'))", "(x - 1)*(x + 1)\n"),
        (
            "from sklearn.cluster import KMeans; print(KMeans(1).fit([[1], [3]]).cluster_centers_)",
            "[[2.]]\n",
        ),
    ] {
        let execution = run(defaults(), code).await;
        assert_eq!(execution.stdout, expected, "{execution:?}");
        assert!(execution.fuel_used < 1_000_000_000, "{execution:?}");
    }
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn no_script_gets_the_random_numbers_or_the_changes_of_another() {
    let code = "import sympy
print(sympy.randprime(2, 10**15), sympy.Dummy().dummy_index, hasattr(sympy, 'mark') and 1 / 0 or '')
sympy.mark = 1";
    let outputs = [run(defaults(), code).await.stdout, run(defaults(), code).await.stdout];
    let numbers: HashSet<_> = outputs.iter().flat_map(|output| output.split_whitespace()).collect();
    assert_eq!(numbers.len(), 4, "{outputs:?}");
}

#[tokio::test]
#[ignore = "downloads Python, and needs pip or uv"]
async fn the_sandboxs_own_mounts_and_packages_are_there() -> anyhow::Result<()> {
    let project = Project::new();
    project.write("data/word", "mounted");
    let options =
        defaults().mount("/data", project.path("data"))?.package("requests-toolbelt==1.0.0")?;
    let code =
        "import sympy, requests_toolbelt as t; print(open('/data/word').read(), t.__version__)";
    assert_eq!(run(options, code).await.stdout, "mounted 1.0.0\n");
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn the_library_lasts_with_the_variables() {
    let blocks = ["import sympy; x = sympy.Symbol('x')", "print(sympy.diff(x**3))", "print(x + x)"];
    let captured = run_blocks(defaults(), &Project::new(), &blocks).await;
    assert_eq!(captured.results()[1..], ["3*x**2", "2*x"]);
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn the_users_own_modules_and_packages_hide_the_libraries() {
    let project = Project::new();
    for file in ["sympy/__init__.py", "requests/__init__.py", "requests/models.py", "lib/httpx.py"]
    {
        project.write(&format!("work/{file}"), format!("OWN = '{file}'"));
    }
    // A folder with no `__init__.py` is only a folder.
    project.write("work/json/data.py", "");
    let blocks = [
        "import sympy; sympy.OWN",
        "import requests.models; requests.OWN, requests.models.OWN",
        "import requests.models as models; models is requests.models",
        "import requests.adapters",
        "import json; json.dumps(1)",
        "!PYTHONPATH=absent:lib python -c 'import httpx; print(httpx.OWN)'",
    ];
    let captured = run_blocks(defaults(), &project, &blocks).await;
    let results = captured.results();
    assert_eq!(results[0], "'sympy/__init__.py'");
    assert_eq!(results[1], "('requests/__init__.py', 'requests/models.py')");
    assert_eq!(results[2], "True");
    assert!(results[3].contains("No module named 'requests.adapters'"), "{}", results[3]);
    assert_eq!(results[4..], ["'1'", "lib/httpx.py"]);
}
