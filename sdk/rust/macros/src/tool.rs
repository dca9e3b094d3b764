//! `#[tool]`: gathers a function's parameters into a struct, for serde and schemars to describe.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    Attribute, Error, Expr, ExprLit, ExprRange, FnArg, ItemFn, Lit, Pat, PatType, RangeLimits,
    Result, Type, ext::IdentExt as _,
};

pub(crate) fn expand(mut function: ItemFn) -> Result<TokenStream> {
    let signature = &mut function.sig;
    let description = doc_comment(&function.attrs);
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
    let ident = signature.ident.clone();
    let name = ident.unraw().to_string();
    Ok(quote! {
        #function
        const _: () = {
            use ::folkmoot_sdk::__private as __sdk;

            #[derive(__sdk::serde::Deserialize, __sdk::schemars::JsonSchema)]
            #[serde(crate = "__sdk::serde")]
            #[schemars(crate = "__sdk::schemars")]
            struct __Arguments { #(#fields,)* }
            #(#defaults)*

            __sdk::inventory::submit!(__sdk::RegisteredTool {
                name: #name,
                description: #description,
                schema: __sdk::schema::<__Arguments>,
                run: |__call, __json| {
                    use __sdk::{ReturnsContent as _, ReturnsJson as _};
                    use __sdk::{ReturnsResult as _, ReturnsValue as _};
                    let __arguments: __Arguments = __sdk::parse_arguments(__json)?;
                    let __output = #ident(#(#arguments),*);
                    let __value = (&__output).kind().into_result(__output)?;
                    (&__value).output_format().into_content(__value)
                },
            });
        };
    })
}

/// The code that is generated for a function's parameters.
#[derive(Default)]
struct Parameters {
    /// The fields of the struct that the JSON arguments are parsed into.
    fields: Vec<TokenStream>,
    /// A function for each default value, since serde takes a default only as a function.
    defaults: Vec<TokenStream>,
    /// The expressions that are passed to the tool's function.
    arguments: Vec<TokenStream>,
}

impl Parameters {
    /// Adds a parameter, and removes its attributes, which the compiler does not allow there.
    fn add(&mut self, parameter: &mut PatType) -> Result<()> {
        let Pat::Ident(pattern) = &*parameter.pat else {
            return Err(Error::new_spanned(
                &parameter.pat,
                "a tool's parameter needs a plain name",
            ));
        };
        let name = &pattern.ident;
        let field_type = match &*parameter.ty {
            Type::Reference(reference) if is_tool_call(&reference.elem) => {
                self.arguments.push(quote!(__call));
                return Ok(());
            }
            Type::Reference(syn::TypeReference { elem, .. }) => {
                self.arguments.push(quote!(&__arguments.#name));
                quote!(<#elem as ToOwned>::Owned)
            }
            owned => {
                self.arguments.push(quote!(__arguments.#name));
                quote!(#owned)
            }
        };
        let mut attributes = Vec::new();
        for attribute in std::mem::take(&mut parameter.attrs) {
            if !attribute.path().is_ident("param") {
                attributes.push(quote!(#attribute));
                continue;
            }
            attribute.parse_nested_meta(|option| {
                if option.path.is_ident("range") {
                    attributes.push(range_attribute(&option.value()?.parse()?)?);
                } else if option.path.is_ident("default") {
                    let value = match option.value()?.parse()? {
                        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => quote!(#text.into()),
                        value => quote!(#value),
                    };
                    let function = format_ident!("__default_{name}");
                    let path = function.to_string();
                    self.defaults.push(quote!(fn #function() -> #field_type { #value }));
                    attributes.push(quote!(#[serde(default = #path)]));
                } else {
                    return Err(option.error("expected `default = VALUE` or `range = MIN..=MAX`"));
                }
                Ok(())
            })?;
        }
        self.fields.push(quote!(#(#attributes)* #name: #field_type));
        Ok(())
    }
}

fn range_attribute(range: &ExprRange) -> Result<TokenStream> {
    if range.end.is_some() && matches!(range.limits, RangeLimits::HalfOpen(_)) {
        return Err(Error::new_spanned(
            range,
            "write the range with its last value, as in `1..=10`",
        ));
    }
    let min = range.start.as_ref().map(|start| quote!(min = #start,));
    let max = range.end.as_ref().map(|end| quote!(max = #end));
    Ok(quote!(#[schemars(range(#min #max))]))
}

fn is_tool_call(ty: &Type) -> bool {
    let Type::Path(type_path) = ty else { return false };
    type_path.path.segments.last().is_some_and(|last| last.ident == "ToolCall")
}

fn doc_comment(attributes: &[Attribute]) -> String {
    let mut lines = Vec::new();
    for attribute in attributes {
        if attribute.path().is_ident("doc")
            && let Ok(doc) = attribute.meta.require_name_value()
            && let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) = &doc.value
        {
            lines.push(line.value().trim().to_owned());
        }
    }
    lines.join("\n").trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_cannot_be_a_tool_is_refused_with_the_reason() -> Result<()> {
        for (source, reason) in [
            ("fn add() {}", "needs a doc comment"),
            ("/** Adds. */ async fn add() {}", "cannot be async"),
            ("/** Adds. */ fn add((a, b): (u8, u8)) {}", "plain name"),
            ("/** Adds. */ fn add(#[param(range = 1..9)] a: u8) {}", "1..=10"),
            ("/** Adds. */ fn add(#[param(max = 9)] a: u8) {}", "expected `default"),
        ] {
            let expanded = expand(syn::parse_str(source)?);
            assert!(expanded.is_err_and(|error| error.to_string().contains(reason)), "{reason}");
        }
        Ok(())
    }
}
