//! Holds every SDK to the same abilities. `tests/conformance/README.md` specifies the plugin.

mod roles;
mod sample;
mod tools;

/// Declares a test of each ability, for the sample in scope.
macro_rules! checks {
    ($attributes:tt $($module:ident::$check:ident),*) => {
        $(checks!(@one $attributes $module::$check);)*
    };
    (@one [$(#[$attribute:meta])*] $module:ident::$check:ident) => {
        #[test]
        $(#[$attribute])*
        fn $check() {
            super::$module::$check(&SAMPLE);
        }
    };
}

/// Declares a module whose tests share one build of a language's sample.
macro_rules! language {
    ($(#[$attribute:meta])* $name:ident = $sample:expr $(, $module:ident::$check:ident)*) => {
        mod $name {
            use std::sync::LazyLock;

            use super::sample::Sample;

            static SAMPLE: LazyLock<Sample> = LazyLock::new(|| $sample);

            checks!(
                [$(#[$attribute])*]
                tools::tools,
                tools::settings,
                tools::shared_state,
                tools::logs,
                tools::http,
                tools::images,
                tools::the_authors_line,
                roles::selector,
                roles::agent,
                roles::hook
                $(, $module::$check)*
            );
        }
    };
}

language!(rust = Sample::build("rust"), sample::test_kit);
language!(
    #[ignore = "needs python3 and PyPI"]
    python = Sample::build("python"),
    sample::test_kit
);
language!(
    #[ignore = "downloads Python"]
    py_file = Sample::py_file()
);
language!(
    #[ignore = "needs Node.js and npm's registry"]
    javascript = Sample::build("javascript"),
    sample::test_kit
);
language!(
    #[ignore = "needs Go"]
    go = Sample::build("go"),
    sample::test_kit
);
language!(
    #[ignore = "needs clang for WASI"]
    c = Sample::build("c"),
    sample::test_kit
);
