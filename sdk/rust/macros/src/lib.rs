//! The attribute macros of `folkmoot-sdk`. That crate exports and documents them.

mod tool;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Ident, ItemFn, Token, parse::Nothing, parse_macro_input, punctuated::Punctuated};

#[expect(missing_docs, reason = "documented where it is exported")]
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as Nothing);
    tool::expand(parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[expect(missing_docs, reason = "documented where it is exported")]
#[proc_macro_attribute]
pub fn selector(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as Nothing);
    let function = parse_macro_input!(item as ItemFn);
    let name = &function.sig.ident;
    quote! { #function ::folkmoot_sdk::__selector!(#name); }.into()
}

#[expect(missing_docs, reason = "documented where it is exported")]
#[proc_macro_attribute]
pub fn agent(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as Nothing);
    let function = parse_macro_input!(item as ItemFn);
    let name = &function.sig.ident;
    quote! { #function ::folkmoot_sdk::__agent!(#name); }.into()
}

#[expect(missing_docs, reason = "documented where it is exported")]
#[proc_macro_attribute]
pub fn hook(options: TokenStream, item: TokenStream) -> TokenStream {
    let points = parse_macro_input!(options with Punctuated::<Ident, Token![,]>::parse_terminated);
    let function = parse_macro_input!(item as ItemFn);
    let name = &function.sig.ident;
    if points.is_empty() {
        return syn::Error::new_spanned(
            name,
            "name its points, as in #[hook(BeforeTool, AfterTool)]",
        )
        .into_compile_error()
        .into();
    }
    quote! { #function ::folkmoot_sdk::__hook!(#name: #points); }.into()
}
