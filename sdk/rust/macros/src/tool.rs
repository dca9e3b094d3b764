//! `#[tool]`: gathers a function's parameters into a struct, for serde and schemars to describe.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    Attribute, Error, Expr, ExprLit, ExprRange, FnArg, ItemFn, Lit, Pat, PatType, RangeLimits,
    Result, Type, ext::IdentExt as _,
};

pub(crate) fn expand(mut function: ItemFn) -> Result<TokenStream> {
    let signature = &mut function.sig;
    let description = documentation(&function.attrs);
    if description.is_empty() {
        return Err(Error::new_spanned(
            &signature.ident,
            "a tool needs a doc comment: it is what the model reads",
        ));
    }
    if signature.asyncness.is_some() || !signature.generics.params.is_empty() {
        return Err(Error::new_spanned(&signature.ident, "a tool cannot be async or generic"));
    }
    let mut parameters = Parameters::default();
    for input in &mut signature.inputs {
        match input {
            FnArg::Typed(parameter) => parameters.add(parameter)?,
            FnArg::Receiver(_) => {
                return Err(Error::new_spanned(input, "a tool is a free function"));
            }
        }
    }

    let Parameters { fields, defaults, arguments } = parameters;
    let (ident, name) = (&signature.ident.clone(), signature.ident.unraw().to_string());
    Ok(quote! {
        #function
        const _: () = {
            use ::folkmoot_sdk::__private as __sdk;

            #[derive(__sdk::serde::Deserialize, __sdk::schemars::JsonSchema)]
            #[serde(crate = "__sdk::serde")]
            #[schemars(crate = "__sdk::schemars")]
            struct __Arguments { #(#fields,)* }
            #(#defaults)*

            __sdk::inventory::submit!(__sdk::Tool {
                name: #name,
                description: #description,
                schema: __sdk::schema::<__Arguments>,
                run: |__call, __json| {
                    use __sdk::{Fallible as _, Infallible as _};
                    let __given: __Arguments = __sdk::arguments(__json)?;
                    let __output = #ident(#(#arguments),*);
                    __sdk::output((&__output).kind().into_result(__output)?)
                },
            });
        };
    })
}

#[derive(Default)]
struct Parameters {
    fields: Vec<TokenStream>,
    /// Serde takes a default only as a function.
    defaults: Vec<TokenStream>,
    arguments: Vec<TokenStream>,
}

impl Parameters {
    /// Takes the parameter's attributes off it, since the compiler allows none of them there.
    fn add(&mut self, parameter: &mut PatType) -> Result<()> {
        let Pat::Ident(pattern) = &*parameter.pat else {
            return Err(Error::new_spanned(
                &parameter.pat,
                "a tool's parameter needs a plain name",
            ));
        };
        let name = &pattern.ident;
        let (owned, borrow) = match &*parameter.ty {
            Type::Reference(reference) if is_named(&reference.elem, "ToolCall") => {
                self.arguments.push(quote!(__call));
                return Ok(());
            }
            Type::Reference(syn::TypeReference { elem, .. }) => {
                (quote!(<#elem as ToOwned>::Owned), quote!(&))
            }
            owned => (quote!(#owned), quote!()),
        };
        let mut attributes = Vec::new();
        for attribute in std::mem::take(&mut parameter.attrs) {
            if !attribute.path().is_ident("param") {
                attributes.push(quote!(#attribute));
                continue;
            }
            attribute.parse_nested_meta(|option| {
                if option.path.is_ident("range") {
                    attributes.push(range(&option.value()?.parse()?)?);
                } else if option.path.is_ident("default") {
                    let value = match option.value()?.parse()? {
                        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => quote!(#text.into()),
                        value => quote!(#value),
                    };
                    let function = format_ident!("__default_{name}");
                    let path = function.to_string();
                    self.defaults.push(quote!(fn #function() -> #owned { #value }));
                    attributes.push(quote!(#[serde(default = #path)]));
                } else {
                    return Err(option.error("expected `default = VALUE` or `range = MIN..=MAX`"));
                }
                Ok(())
            })?;
        }
        self.fields.push(quote!(#(#attributes)* #name: #owned));
        self.arguments.push(quote!(#borrow __given.#name));
        Ok(())
    }
}

fn range(range: &ExprRange) -> Result<TokenStream> {
    if range.end.is_some() && matches!(range.limits, RangeLimits::HalfOpen(_)) {
        return Err(Error::new_spanned(
            range,
            "write the range with its last value, as in `1..=10`",
        ));
    }
    let (min, max) = (range.start.iter(), range.end.iter());
    Ok(quote!(#[schemars(range(#(min = #min,)* #(max = #max)*))]))
}

fn is_named(of: &Type, name: &str) -> bool {
    matches!(of, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}

fn documentation(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(
        |attribute| {
            let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) =
                &attribute.meta.require_name_value().ok()?.value
            else {
                return None;
            };
            Some(line.value().trim().to_owned())
        },
    );
    lines.collect::<Vec<_>>().join("\n").trim().into()
}

#[cfg(test)]
mod tests {
    use syn::parse_quote;

    use super::*;

    #[test]
    fn a_function_that_cannot_be_a_tool_is_told_why() {
        for (function, reason) in [
            (
                parse_quote!(
                    fn add() {}
                ),
                "needs a doc comment",
            ),
            (
                parse_quote!(
                    #[doc = "x"]
                    async fn add() {}
                ),
                "cannot be async",
            ),
            (
                parse_quote!(
                    #[doc = "x"]
                    fn add((a, b): (u8, u8)) {}
                ),
                "plain name",
            ),
            (
                parse_quote!(
                    #[doc = "x"]
                    fn add(#[param(range = 1..9)] a: u8) {}
                ),
                "1..=10",
            ),
            (
                parse_quote!(
                    #[doc = "x"]
                    fn add(#[param(max = 9)] a: u8) {}
                ),
                "expected `default",
            ),
        ] {
            assert!(
                expand(function).is_err_and(|error| error.to_string().contains(reason)),
                "{reason}"
            );
        }
    }
}
