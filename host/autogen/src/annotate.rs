//! Writes each diagnostic into the team files, as a comment above the line that it concerns.

use std::collections::{BTreeMap, HashMap};

use crate::{diagnostic::Diagnostic, file::File, writer::comment};

#[derive(Clone, Copy)]
struct Position {
    /// An index into the list of files.
    file: usize,
    line: usize,
}

pub(crate) fn annotate<'a>(files: &mut [File], diagnostics: impl Iterator<Item = &'a Diagnostic>) {
    // If two tables came from one place, the later one is the more specific, so it wins.
    let mut positions = HashMap::new();
    for (index, file) in files.iter().enumerate() {
        for section in &file.sections {
            let position = Position { file: index, line: section.first_line };
            positions.insert(section.place.as_str(), position);
        }
    }
    let mut comments = vec![BTreeMap::<usize, String>::new(); files.len()];
    for diagnostic in diagnostics {
        let nearest = place_and_parents(&diagnostic.place).find_map(|place| positions.get(place));
        let Position { file, line } = nearest.copied().unwrap_or(Position { file: 0, line: 1 });
        let mut text = sentence(&diagnostic.message);
        if let Some(hint) = &diagnostic.hint {
            text = format!("{text} {}", sentence(hint));
        }
        comments[file].entry(line).or_default().push_str(&comment(&text));
    }
    for (file, comments) in files.iter_mut().zip(comments) {
        insert_comments(file, &comments);
    }
}

/// Returns a place, and then each place that contains it, ending with the whole file.
fn place_and_parents(place: &str) -> impl Iterator<Item = &str> {
    let parents = place.rmatch_indices(['.', '[']).map(|(end, _)| &place[..end]);
    [place].into_iter().chain(parents).chain([""])
}

fn sentence(text: &str) -> String {
    let mut sentence = format!("{text}.");
    if let Some(first_letter) = sentence.get_mut(..1) {
        first_letter.make_ascii_uppercase();
    }
    sentence
}

/// `comments` maps a line's number to the text that goes above that line.
fn insert_comments(file: &mut File, comments: &BTreeMap<usize, String>) {
    let lines = file.text.split_inclusive('\n').zip(1..);
    let above = |number| comments.get(&number).map_or("", String::as_str);
    file.text = lines.flat_map(|(line, number)| [above(number), line]).collect();
    let mut added = 0;
    for section in &mut file.sections {
        added += above(section.first_line).lines().count();
        section.first_line += added;
    }
}
