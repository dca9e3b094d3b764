//! JPEG and Parquet, compared with native Pillow and pyarrow.

use std::process::Command;

use super::{defaults, run_in};
use crate::support::*;

/// Runs `tests/parity/formats.py` natively, then in the sandbox, and then natively again. Each checks
/// the files that the one before has written.
#[tokio::test]
#[ignore = "downloads Python, and needs pandas, Pillow and pyarrow"]
async fn files_pass_between_the_sandbox_and_native_python_unchanged() {
    let project = Project::new();
    project.write("work/formats.py", include_str!("../../../../../tests/parity/formats.py"));
    let natively = |code: &str| {
        assert_succeeds(
            Command::new("python3").args(["-c", code]).current_dir(project.path("work")),
        );
    };
    natively("import formats; formats.write('native'); formats.write_arrow()");
    let code =
        "import formats; formats.check('native'); formats.check_arrow(); formats.check_bad_input()
formats.check_odd_columns(); formats.check_pdf(); formats.write('sandbox'); formats.check('sandbox')";
    let execution = run_in(&sandbox(defaults()).await, &project, code).await;
    assert!(execution.exit_code == 0 && execution.stderr.is_empty(), "{}", execution.stderr);
    natively("import formats; formats.check('sandbox')");
}
