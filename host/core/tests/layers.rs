//! Checks that the crate's imports go one way: a layer uses only itself and the layers before it.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

use std::{
    fs,
    path::{Path, PathBuf},
};

use syn::{
    ItemMod, ItemUse, Macro, UseTree, Visibility,
    visit::{self, Visit},
};

const LAYERS: [&str; 8] = ["types", "journal", "model", "role", "builtin", "team", "engine", "run"];

#[test]
fn each_layer_uses_only_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    let mut layers = Vec::new();
    for file in rust_files(&root) {
        let name = file.strip_prefix(&root).unwrap().to_str().unwrap();
        if name != "lib.rs" {
            found.extend(violations(name, &fs::read_to_string(&file).unwrap()));
            layers.push(module_of(name).remove(0));
        }
    }
    assert!(found.is_empty(), "\n{}", found.join("\n"));
    for layer in LAYERS {
        assert!(layers.iter().any(|seen| seen == layer), "no file of `{layer}` was read");
    }
}

#[test]
fn each_way_of_reaching_a_later_layer_is_found() {
    let sample = "
        use crate::{types::Event, team::{Team as Renamed}};
        use super::super::engine::Chat;
        use crate::ReExported;
        use crate::*;
        pub(crate) fn start(key: super::Key) -> crate::run::Run {
            assert!(crate::role::is_allowed());
        }
        mod tests {
            use super::super::Key;
            use super::super::super::model::Model;
        }";
    assert_eq!(
        violations("journal/sample.rs", sample),
        [
            "journal/sample.rs uses crate::team::Team, which is in a later layer",
            "journal/sample.rs uses crate::engine::Chat, which is in a later layer",
            "journal/sample.rs uses crate::ReExported, which is in no layer",
            "journal/sample.rs uses crate::*, which is in no layer",
            "journal/sample.rs uses crate::run::Run, which is in a later layer",
            "journal/sample.rs uses crate::role::is_allowed, which is in a later layer",
            "journal/sample.rs uses crate::model::Model, which is in a later layer",
        ]
    );
    assert_eq!(violations("stray.rs", ""), ["stray.rs is in no layer"]);
}

/// Describes each path in a file that breaks the order. `file` is relative to `src`.
fn violations(file: &str, source: &str) -> Vec<String> {
    let module = module_of(file);
    let Some(own_layer) = layer_of(&module) else { return vec![format!("{file} is in no layer")] };
    let mut collector = PathCollector { module, paths: Vec::new() };
    collector.visit_file(&syn::parse_file(source).unwrap());

    let mut found = Vec::new();
    for path in collector.paths {
        let place = match layer_of(&path) {
            Some(layer) if layer <= own_layer => continue,
            Some(_) => "a later layer",
            None => "no layer",
        };
        found.push(format!("{file} uses crate::{}, which is in {place}", path.join("::")));
    }
    found
}

fn module_of(file: &str) -> Vec<String> {
    Path::new(file).with_extension("").iter().map(|name| name.display().to_string()).collect()
}

fn layer_of(path: &[String]) -> Option<usize> {
    let first = path.first()?;
    LAYERS.iter().position(|layer| layer == first)
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// Collects the paths that start with `crate` or `super`, each as seen from the crate's root.
struct PathCollector {
    module: Vec<String>,
    paths: Vec<Vec<String>>,
}

impl PathCollector {
    fn add(&mut self, segments: &[String]) {
        let mut path = match segments.first().map(String::as_str) {
            Some("crate") => Vec::new(),
            Some("super") => self.module.clone(),
            _ => return,
        };
        for segment in segments {
            match segment.as_str() {
                "crate" | "self" => {}
                "super" => _ = path.pop(),
                _ => path.push(segment.clone()),
            }
        }
        self.paths.push(path);
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |last: String| [prefix, &[last]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(path.ident.to_string()), &path.tree),
            UseTree::Name(name) => self.add(&with(name.ident.to_string())),
            UseTree::Rename(rename) => self.add(&with(rename.ident.to_string())),
            UseTree::Glob(_) => self.add(&with("*".into())),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_tree(prefix, tree);
                }
            }
        }
    }
}

impl Visit<'_> for PathCollector {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments: Vec<_> =
            path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.add(&segments);
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        self.module.push(item.ident.to_string());
        visit::visit_item_mod(self, item);
        self.module.pop();
    }

    /// A macro's arguments need not be Rust, so they are searched as text.
    fn visit_macro(&mut self, call: &Macro) {
        let text = call.tokens.to_string().replace(" :: ", "::");
        let words = text.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter));
        for word in words.filter(|word| word.contains("::")) {
            self.add(&word.split("::").map(String::from).collect::<Vec<_>>());
        }
        visit::visit_macro(self, call);
    }

    /// `pub(crate)` and `pub(super)` hold paths, and import nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}
}
