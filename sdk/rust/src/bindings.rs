//! The generated bindings for the `folkmoot:plugin` WIT, which hold the SDK's only `unsafe` code.
//!
//! Every plugin exports `tools` from here, with an empty list if it has none. That way `#[tool]`
//! only registers a function, and the author needs no second macro to export the interface. Each of
//! the other roles is exported by its attribute.
#![allow(unsafe_code, reason = "the canonical ABI passes pointers")]
#![allow(missing_docs, reason = "public only for the attributes to reach")]

pub(crate) mod convert;

wit_bindgen::generate!({ world: "tool-plugin" });

pub(crate) use folkmoot::plugin::{host, log, settings, shared, types};

#[cfg(target_family = "wasm")]
export!(Tools);

struct Tools;

impl exports::folkmoot::plugin::tools::Guest for Tools {
    fn definitions() -> Vec<types::ToolDefinition> {
        convert::tool_definitions()
    }

    fn run(call: host::ToolCall) -> convert::ContentResult {
        convert::run_tool(&call)
    }
}

pub mod selector_world {
    wit_bindgen::generate!({
        world: "selector-plugin",
        pub_export_macro: true,
        export_macro_name: "export_selector",
        default_bindings_module: "::folkmoot_sdk::__private::selector_world",
        with: {
            "folkmoot:plugin/host@1.0.0": crate::bindings::host,
            "folkmoot:plugin/log@1.0.0": crate::bindings::log,
            "folkmoot:plugin/settings@1.0.0": crate::bindings::settings,
            "folkmoot:plugin/shared@1.0.0": crate::bindings::shared,
            "folkmoot:plugin/types@1.0.0": crate::bindings::types,
        },
    });
}

pub mod agent_world {
    wit_bindgen::generate!({
        world: "agent-plugin",
        pub_export_macro: true,
        export_macro_name: "export_agent",
        default_bindings_module: "::folkmoot_sdk::__private::agent_world",
        with: {
            "folkmoot:plugin/host@1.0.0": crate::bindings::host,
            "folkmoot:plugin/log@1.0.0": crate::bindings::log,
            "folkmoot:plugin/settings@1.0.0": crate::bindings::settings,
            "folkmoot:plugin/shared@1.0.0": crate::bindings::shared,
            "folkmoot:plugin/types@1.0.0": crate::bindings::types,
        },
    });
}

pub mod hook_world {
    wit_bindgen::generate!({
        world: "hook-plugin",
        pub_export_macro: true,
        export_macro_name: "export_hook",
        default_bindings_module: "::folkmoot_sdk::__private::hook_world",
        with: {
            "folkmoot:plugin/host@1.0.0": crate::bindings::host,
            "folkmoot:plugin/log@1.0.0": crate::bindings::log,
            "folkmoot:plugin/settings@1.0.0": crate::bindings::settings,
            "folkmoot:plugin/types@1.0.0": crate::bindings::types,
        },
    });
}

/// Exports a function as the selector. In a native build it only checks the function's type.
#[doc(hidden)]
#[macro_export]
macro_rules! __selector {
    ($function:ident) => {
        const _: () = {
            use $crate::__private::{
                ReturnsResult as _, ReturnsValue as _,
                selector_world::exports::folkmoot::plugin::selector as wit,
            };
            pub struct Export;
            impl wit::Guest for Export {
                fn select(selection: wit::Selection) -> ::std::result::Result<wit::Choice, String> {
                    let output = $function(&$crate::__private::selection(selection));
                    (&output).kind().into_result(output).map($crate::__private::choice)
                }
            }
            #[cfg(target_family = "wasm")]
            $crate::__private::selector_world::export_selector!(Export);
            _ = <Export as wit::Guest>::select;
        };
    };
}

/// Exports a function as the agent. In a native build it only checks the function's type.
#[doc(hidden)]
#[macro_export]
macro_rules! __agent {
    ($function:ident) => {
        const _: () = {
            use $crate::__private::{
                ReturnsResult as _, ReturnsValue as _,
                agent_world::exports::folkmoot::plugin::agent as wit,
            };
            pub struct Export;
            impl wit::Guest for Export {
                fn take_turn(turn: wit::Turn) -> $crate::__private::ContentResult {
                    let output = $function(&$crate::__private::turn(turn));
                    (&output).kind().into_result(output).map($crate::__private::parts)
                }
            }
            #[cfg(target_family = "wasm")]
            $crate::__private::agent_world::export_agent!(Export);
            _ = <Export as wit::Guest>::take_turn;
        };
    };
}

/// Exports a function as the hook. In a native build it only checks the function's type.
#[doc(hidden)]
#[macro_export]
macro_rules! __hook {
    ($function:ident: $($point:ident),+ $(,)?) => {
        const _: () = {
            use $crate::__private::{
                ReturnsResult as _, ReturnsValue as _,
                hook_world::exports::folkmoot::plugin::hook as wit,
            };
            pub struct Export;
            impl wit::Guest for Export {
                fn points() -> Vec<wit::Point> {
                    vec![$(wit::Point::$point),+]
                }

                fn intercept(
                    point: wit::Point,
                    moment: wit::Moment,
                ) -> ::std::result::Result<wit::Verdict, String> {
                    let output = $function(&$crate::__private::moment(point, &moment));
                    (&output).kind().into_result(output).map($crate::__private::verdict)
                }
            }
            #[cfg(target_family = "wasm")]
            $crate::__private::hook_world::export_hook!(Export);
            _ = <Export as wit::Guest>::intercept;
        };
    };
}
