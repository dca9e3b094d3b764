//! Stand-ins for the objects of a running program, which a team file names as it names plugins.
//!
//! No export holds one. The Python package puts them where a live team has code of its own.

use crate::json::{Node, Object, Result};

/// The class of a stand-in.
pub(crate) const CLASS: &str = "folkmoot.Part";

/// Returns the name under which the program supplies the part with this `config`.
pub(crate) fn name<'a>(config: &mut Object<'a>) -> Result<&'a str> {
    config.require("part")?.text()
}

/// Returns the name of the part that this component stands for.
pub(crate) fn name_of<'a>(node: &Node<'a>) -> Result<&'a str> {
    let (_, mut config) = node.component()?;
    name(&mut config)
}

/// Returns the name of the part under this key, if the key is set.
pub(crate) fn at<'a>(owner: &mut Object<'a>, key: &'static str) -> Result<Option<&'a str>> {
    owner.get(key).as_ref().map(name_of).transpose()
}
