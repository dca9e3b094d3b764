//! The Rust bindings that are generated from the `folkmoot:plugin` WIT.

wasmtime::component::bindgen!({
    path: "wit",
    inline: "package folkmoot:host;
        world everything {
            include folkmoot:plugin/plugin@1.0.0;
            include folkmoot:plugin/hook-plugin@1.0.0;
        }",
    imports: {
        "folkmoot:plugin/log": async | trappable,
        "folkmoot:plugin/shared": async | trappable,
        "folkmoot:plugin/host.[method]chat.get-state": async | trappable,
        "folkmoot:plugin/host.[method]chat.set-state": async | trappable,
        "folkmoot:plugin/host.[method]selection.explain": async | trappable,
        "folkmoot:plugin/host.[method]selection.ask": async | trappable,
        "folkmoot:plugin/host.[method]model-request.set-instructions": async | trappable,
        "folkmoot:plugin/host.[method]model-request.add-transcript": async | trappable,
        "folkmoot:plugin/host.[method]model-request.add-user": async | trappable,
        "folkmoot:plugin/host.[method]model-request.add-assistant": async | trappable,
        "folkmoot:plugin/host.[method]model-request.offer-tools": async | trappable,
        "folkmoot:plugin/host.[method]turn.ask": async | trappable,
        "folkmoot:plugin/host.[method]turn.call-tool": async | trappable,
        default: trappable,
    },
    exports: { default: async },
    with: { "folkmoot:plugin/host.model-request": super::imports::RequestBuilder },
});

pub(crate) use exports::folkmoot::plugin::{agent, hook, selector, tools};
pub(crate) use folkmoot::plugin::{host, log, moments, settings, shared, types};
