//! What becomes of YAML when kustomize turns it into JSON: for a JSON patch, and to print the build.

use crate::kustomize::log::{KUSTOMIZE_MISREADS, KUSTOMIZE_REFUSES};
use crate::kustomize::tree;
use crate::text::yaml::scalar::{self, Reading};
use crate::text::yaml::{Entry, Node, Style, Value};
use crate::text::{Action, Diagnostic, Help, Remedy, quoted};

/// The keys of the maps that hold labels.
const LABEL_MAPS: [&str; 3] = ["labels", "selector", "matchLabels"];

fn unquoted(node: &Node) -> Option<&str> {
    match &node.value {
        Value::Scalar(text, Style::Plain) => Some(text),
        _ => None,
    }
}

/// Reads the value of a JSON patch as YAML 1.1 does, where `yes` is true. Its dates and keys are strings.
pub fn read_value(value: &mut Node) {
    if let Some(text) = unquoted(value) {
        match scalar::read(text) {
            Reading::Bool(flag) => *value = Node::from_json(&flag.into(), value.span),
            Reading::Text => *value = tree::string(value.span, text),
            Reading::Int(_) | Reading::Float(_) => {}
        }
    }
    for entry in tree::entries_mut(value) {
        entry.key_style = Style::Quoted;
        read_value(&mut entry.value);
    }
    tree::items_mut(value).iter_mut().for_each(read_value);
}

/// JSON gives every scalar a type.
pub fn settle_types(node: &mut Node) {
    if tree::any(node, &|map| map.entries().iter().any(|entry| entry.key_style == tree::UNTYPED)) {
        for entry in tree::entries_mut(node) {
            entry.key_style = Style::Quoted;
            settle_types(&mut entry.value);
        }
        tree::items_mut(node).iter_mut().for_each(settle_types);
    }
}

/// An object that has been through JSON has quotes only where it needs them, no blank keys, and one spelling for
/// each number and boolean. That shows where the value later becomes a string: `1.10` gives the annotation `1.1`.
pub fn rewrite_scalars(root: &mut Node) {
    tree::replace_leaves(root, &|leaf| {
        let new = match &leaf.value {
            Value::Absent => Node::new(leaf.span, Value::Null),
            Value::Scalar(text, Style::Quoted) => tree::string(leaf.span, text.clone()),
            Value::Scalar(text, Style::Plain) => {
                Node::new(leaf.span, Value::Scalar(spelling(scalar::read(text))?.into(), Style::Plain))
            }
            _ => return None,
        };
        if new == *leaf { None } else { Some(new) }
    });
}

/// How Go writes a value.
fn spelling(reading: Reading) -> Option<String> {
    Some(match reading {
        Reading::Text => return None,
        Reading::Bool(flag) => flag.to_string(),
        Reading::Int(number) => number.to_string(),
        Reading::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            number.to_string()
        }
        Reading::Float(number) if (1e-4..1e6).contains(&number.abs()) => number.to_string(),
        Reading::Float(number) => {
            let scientific = format!("{number:e}");
            let (digits, exponent) = scientific.split_once('e')?;
            format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?)
        }
    })
}

/// How kustomize writes a scalar that it takes for a date. A date with a time is left alone, since it is no label
/// however it is spelt.
pub fn rewritten_date(node: &Node) -> Option<String> {
    let text = unquoted(node).filter(|text| text.len() <= 10 && text.find('-') == Some(4))?;
    let mut parts = text.split('-').enumerate().map(|(index, part)| {
        let is_number = part.bytes().all(|byte| byte.is_ascii_digit()) && (index == 0 || part.len() <= 2);
        part.parse::<u32>().ok().filter(|_| is_number)
    });
    let (year, month, day) = (parts.next()??, parts.next()??, parts.next()??);
    let days = match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    let is_date = (1..=days).contains(&day) && parts.next().is_none();
    is_date.then(|| format!("{year:04}-{month:02}-{day:02}T00:00:00Z"))
}

/// Writes each date in full. The warnings are for those in labels, which this makes invalid.
pub fn rewrite_dates(root: &mut Node) -> Vec<Diagnostic> {
    if !tree::any(root, &|node| rewritten_date(node).is_some()) {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    tree::each_entry(root, &mut |parent, entry| {
        if let (Some(text), Some(date)) = (entry.value.text(), rewritten_date(&entry.value))
            && LABEL_MAPS.contains(&parent)
        {
            let message = format!("kustomize takes this for a date, and writes {}", quoted(&date));
            let help = Help::new("put it in quotes", Remedy::of(Action::Quote(text.into())));
            warnings.push(KUSTOMIZE_MISREADS.says(message, help).at(entry.value.span));
        }
    });
    tree::replace_leaves(root, &|leaf| Some(tree::string(leaf.span, rewritten_date(leaf)?)));
    warnings
}

/// Refuses what JSON cannot hold: a key that is no string, and a number that is not finite.
pub fn refusals(root: &Node) -> Vec<Diagnostic> {
    let mut refusals = Vec::new();
    tree::each_entry(root, &mut |parent, entry| {
        // The steps that set labels and annotations may have made strings of those.
        if parent == "annotations" || LABEL_MAPS.contains(&parent) {
            return;
        }
        if has_typed_key(entry) {
            let message = format!("kustomize takes only strings as keys, and {} is none", quoted(&entry.key));
            refusals.push(KUSTOMIZE_REFUSES.says(message, "put the key in quotes").at(entry.key_span));
        }
        if matches!(unquoted(&entry.value).map(scalar::read), Some(Reading::Float(number)) if !number.is_finite())
        {
            let message = format!("kustomize cannot write the number {}", entry.value.describe());
            refusals.push(KUSTOMIZE_REFUSES.says(message, "put it in quotes").at(entry.value.span));
        }
    });
    refusals
}

fn has_typed_key(entry: &Entry) -> bool {
    entry.key_style == Style::Plain
        && match scalar::read(&entry.key) {
            Reading::Text => false,
            // To kustomize, `yes` and `on` are strings.
            Reading::Bool(_) => entry.key.len() > 3,
            Reading::Int(_) | Reading::Float(_) => true,
        }
}
