//! Generates the Go bindings of a world, inside a project's copy of the SDK.

use std::{path::Path, str};

use anyhow::Result;
use wit_bindgen_core::{
    Files,
    wit_parser::{Resolve, WorldId},
};
use wit_bindgen_go::{Format, Opts};

use crate::embedded;

/// The packages that the bindings import. The SDK's `abi` package stands in for them all.
const RUNTIME_IMPORTS: [(&str, &str); 3] = [
    (r#""runtime""#, r#"runtime "folkmoot/internal/abi""#),
    (r#""go.bytecodealliance.org/pkg/wit/runtime""#, r#""folkmoot/internal/abi""#),
    (r#""go.bytecodealliance.org/pkg/wit/types""#, r#""folkmoot/internal/abi""#),
];

pub(super) fn write(mut resolve: Resolve, world: WorldId, sdk: &Path) -> Result<()> {
    let options = Opts {
        format: Format::False,
        pkg_name: Some("folkmoot/internal/bindings".into()),
        export_pkg_name: Some("folkmoot/internal/component".into()),
        ..Opts::default()
    };
    let mut files = Files::default();
    options.build().generate(&mut resolve, world, &mut files)?;

    for (name, contents) in files.iter().filter(|(name, _)| name.ends_with(".go")) {
        let mut text = str::from_utf8(contents)?.to_owned();
        for (import, replacement) in RUNTIME_IMPORTS {
            text = text.replace(import, replacement);
        }
        let path = sdk.join("internal/bindings").join(name);
        embedded::write(&path, format!("//go:build wasip1\n\n{text}"))?;
    }
    Ok(())
}
