//! The habits that models bring from notebooks, in the blocks that `run_code` runs.

use std::fs;

use super::{defaults, run_blocks};
use crate::support::*;

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_blocks_last_value_is_shown_and_its_magics_work() {
    const NOTHING: &str = "[It ran, and printed nothing. Use print() to see a value.]";
    let cases = [
        ("1 + 1\n'é' * 2  # twice", "'éé'"),
        ("print(1)", "1"),
        ("'é' * 2 ;", NOTHING),
        ("if True:\n    5", NOTHING),
        ("import asyncio\nawait asyncio.sleep(0, 7)", "7"),
        ("%matplotlib inline\nif True:\n    %config A.b = 1\n(7\n% 4)", "3"),
        ("'''\n%matplotlib inline\n'''.split()", "['%matplotlib', 'inline']"),
        (
            "%pip install Pandas sklearn",
            "Requirement already satisfied: Pandas\nRequirement already satisfied: sklearn",
        ),
        ("pip install -q requests\n5", "5"),
        ("!false\n5", "5"),
        ("n = 2\n!echo {n + 1} $n $HOME {a..b} | awk '{print}'", "3 2 /tmp a b"),
        ("lines = !printf 'a\\nb'\nlines", "['a', 'b']"),
        ("!echo {max(1, 2)} \\\n  b\n5", "2 b\n5"),
        (
            "import io, sys; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); sys.stdout.close()",
            NOTHING,
        ),
        ("%%time\n%time 1 + 1", "2"),
        ("%%writefile a.py\n!not python", "[Files written: a.py]"),
        ("%%bash\ncat a.py", "!not python"),
    ];
    let captured = run_blocks(defaults(), &Project::new(), &cases.map(|(code, _)| code)).await;
    assert_eq!(captured.results(), cases.map(|(_, result)| result));
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_chart_that_is_shown_is_saved_once() {
    let blocks = [
        "import matplotlib.pyplot as plt\nplt.plot([1]); plt.show(); plt.plot([2]); plt.show(); plt.show()",
        "import matplotlib.pyplot as plt\nplt.plot([1]); plt.savefig('mine.png'); plt.show()",
        "import matplotlib.pyplot as plt\nplt.plot([1]); plt.savefig('mine.pdf'); plt.show()",
        "import pandas\npandas.Series([1]).plot()",
        "plt.plot([1]); plt.savefig('early.png'); plt.title('Later'); plt.show()",
        "figure, axes = plt.subplots(); figure.savefig('kept.png')",
        "figure",
    ];
    let captured = run_blocks(defaults(), &Project::new(), &blocks).await;
    let files = [
        "figure-1.png, figure-2.png",
        "mine.png",
        "figure-3.png, mine.pdf",
        "figure-4.png",
        "early.png, figure-5.png",
        "kept.png",
        "figure-6.png",
    ];
    assert_eq!(captured.results(), files.map(|files| format!("[Files written: {files}]")));
    assert_eq!(captured.all("tool_result")[0]["images"].as_array().map(Vec::len), Some(2));
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_block_that_names_its_file_is_saved_there_and_run() -> anyhow::Result<()> {
    let project = Project::new();
    let named = "# filename: tools/app.py\nNAME = 'é'\nprint(__file__)\n";
    let blocks = [named, "from tools.app import NAME\nNAME", "# filename: ../out.py\nprint(1)"];
    let captured = run_blocks(defaults(), &project, &blocks).await;
    let results = captured.results();
    assert_eq!(
        results[..2],
        ["tools/app.py\n[Files written: tools/app.py]", "/work/tools/app.py\n'é'"]
    );
    assert_has(results[2], "outside the working folder");
    assert_eq!(fs::read_to_string(project.path("work/tools/app.py"))?, named);
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_chart_can_be_saved_after_it_is_shown() {
    let code = "import matplotlib.pyplot as plt
plt.plot([1, 2]); plt.savefig('before.png'); plt.show(); plt.savefig('after.png')
print(open('before.png', 'rb').read() == open('after.png', 'rb').read())";
    assert_eq!(super::run(defaults(), code).await.stdout, "True\n");
}
