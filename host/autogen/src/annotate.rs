//! Writes each finding into the team files, as a comment above the line that it concerns.

use std::collections::{BTreeMap, HashMap};

use crate::{Diagnostic, File, writer::comment};

pub(crate) fn annotate<'a>(files: &mut [File], findings: impl Iterator<Item = &'a Diagnostic>) {
    // Where two tables come of one place, the later is the more particular.
    let mut starts = HashMap::new();
    for (index, file) in files.iter().enumerate() {
        starts.extend(file.places.iter().map(|(line, place)| (place.as_str(), (index, *line))));
    }
    let mut comments = vec![BTreeMap::<usize, String>::new(); files.len()];
    for finding in findings {
        let nearest = enclosing(&finding.place).find_map(|place| starts.get(place));
        let (index, line) = nearest.copied().unwrap_or((0, 1));
        let sentences = [Some(&finding.message), finding.hint.as_ref()].into_iter().flatten();
        let text = sentences.map(|text| sentence(text)).collect::<Vec<_>>().join(" ");
        comments[index].entry(line).or_default().push_str(&comment(&text));
    }
    files.iter_mut().zip(comments).for_each(|(file, comments)| insert(file, &comments));
}

/// A place, and then each that holds it.
fn enclosing(place: &str) -> impl Iterator<Item = &str> {
    let outer = place.rmatch_indices(['.', '[']).map(|(end, _)| &place[..end]);
    [place].into_iter().chain(outer).chain([""])
}

fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    letters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .chain(['.'])
        .collect()
}

fn insert(file: &mut File, comments: &BTreeMap<usize, String>) {
    let lines = file.text.split_inclusive('\n').zip(1..);
    let above = |number| comments.get(&number).map_or("", String::as_str);
    file.text = lines.flat_map(|(line, number)| [above(number), line]).collect();
    let mut added = 0;
    for (line, _) in &mut file.places {
        added += above(*line).lines().count();
        *line += added;
    }
}
