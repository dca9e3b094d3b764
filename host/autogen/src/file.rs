//! A generated file, which remembers where in the JSON each of its lines came from.

/// One file of a [`Translation`](crate::Translation).
#[derive(Debug)]
#[non_exhaustive]
pub struct File {
    /// The path in the team's folder, with `/` between its parts. It never leads out of the folder.
    pub path: String,
    /// The contents.
    pub text: String,
    /// These are sorted by line, and each lasts until the next begins.
    pub(crate) sections: Vec<Section>,
}

/// Consecutive lines that came from one place in the JSON.
#[derive(Debug)]
pub(crate) struct Section {
    pub(crate) first_line: usize,
    pub(crate) place: String,
}

impl File {
    /// Creates a file whose lines all came from one place.
    pub(crate) fn from_one_place(path: String, text: String, place: &str) -> Self {
        Self { path, text, sections: vec![Section { first_line: 1, place: place.into() }] }
    }

    /// Returns the place in the JSON that a line came from. Lines are counted from 1.
    pub fn place(&self, line: usize) -> &str {
        let begun = self.sections.partition_point(|section| section.first_line <= line);
        self.sections.get(begun.saturating_sub(1)).map_or("", |section| &section.place)
    }
}
