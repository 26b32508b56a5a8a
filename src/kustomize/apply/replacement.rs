//! `replacements`: copies a value from one object into fields of others.

use super::Run;
use super::field_path::FieldPath;
use crate::kustomize::fields::Kinds;
use crate::kustomize::log::{Obstacle, Outcome, refusal, unknown};
use crate::kustomize::object::{Object, or_default};
use crate::kustomize::select::Selector;
use crate::kustomize::tree::{self, first_key, items_at};
use crate::text::yaml::scalar::{self, Reading};
use crate::text::yaml::{Node, Style, Text, Value};
use crate::text::{Span, quoted};

const UNKNOWN_SOURCE: &str = "the source of this replacement is not known";

pub struct Replacement {
    source: Source,
    targets: Vec<Target>,
}

enum Source {
    Constant(Node),
    Field { written: Node, path: FieldPath, part: Option<Part> },
}

struct Target {
    select: Selector,
    reject: Vec<Selector>,
    paths: Vec<FieldPath>,
    part: Option<Part>,
    creates: bool,
}

/// One piece of a string that is cut at a delimiter.
struct Part {
    delimiter: Text,
    index: isize,
}

impl Part {
    fn read(settings: &Node) -> Option<Self> {
        let options = settings.get("options")?;
        let delimiter = tree::setting(options, "delimiter")?.text()?.into();
        Some(Self { delimiter, index: tree::text_at(options, &["index"]).parse().unwrap_or(0) })
    }

    fn of<'t>(&self, text: &'t str) -> Option<&'t str> {
        text.split(self.delimiter.as_str()).nth(self.index.try_into().ok()?)
    }

    /// An index before the first piece or past the last adds a piece there.
    fn replaced(&self, text: &str, new: &str) -> String {
        let mut pieces = Vec::from_iter(text.split(self.delimiter.as_str()));
        match usize::try_from(self.index) {
            Err(_) => pieces.insert(0, new),
            Ok(index) if index >= pieces.len() => pieces.push(new),
            Ok(index) => pieces[index] = new,
        }
        pieces.join(&self.delimiter)
    }
}

fn path_or_name(written: Option<&Node>, settings: &Node) -> FieldPath {
    match written {
        Some(path) => FieldPath::parse(path.text().unwrap_or_default(), path.span),
        None => FieldPath::parse("metadata.name", first_key(settings)),
    }
}

impl Replacement {
    pub fn read(node: &Node) -> Outcome<Self> {
        let constant = node.get("sourceValue").and_then(|value| Some((value.span, value.text()?)));
        let source = match (node.get("source").filter(|source| source.is_map()), constant) {
            (Some(source), None) => {
                let path = path_or_name(tree::setting(source, "fieldPath"), source);
                Source::Field { written: source.clone(), path, part: Part::read(source) }
            }
            (None, Some((span, text))) => Source::Constant(tree::string(span, text)),
            _ => {
                return Err(refusal(
                    first_key(node),
                    "a replacement needs exactly one of `source` and `sourceValue`",
                    "keep or add one",
                ));
            }
        };
        let Some(targets) = node.get("targets").filter(|targets| tree::is_list(targets)) else {
            return Err(refusal(
                first_key(node),
                "this replacement has no `targets`",
                "add them, or remove it",
            ));
        };
        Ok(Self { source, targets: targets.items().iter().map(Target::read).collect::<Outcome<_>>()? })
    }
}

impl Target {
    fn read(node: &Node) -> Outcome<Self> {
        let Some(select) = node.get("select").filter(|select| select.is_map()) else {
            return Err(refusal(
                first_key(node),
                "this target has no `select`",
                "add one with the object's kind and name",
            ));
        };
        let mut paths =
            Vec::from_iter(items_at(node, "fieldPaths").iter().map(|path| path_or_name(Some(path), node)));
        if paths.is_empty() {
            paths.push(path_or_name(None, node));
        }
        Ok(Self {
            select: Selector::read(select)?,
            reject: items_at(node, "reject").iter().map(Selector::read).collect::<Outcome<_>>()?,
            paths,
            part: Part::read(node),
            creates: node.get("options").is_some_and(|options| tree::is_true(options, "create")),
        })
    }

    fn write(&self, root: &mut Node, value: &Node) -> Outcome<()> {
        for path in &self.paths {
            let blank = match value.value {
                Value::Scalar(..) => Node::new(value.span, Value::Absent),
                _ => value.clone(),
            };
            // An annotation ends as a string, whatever it was.
            let is_annotation = path.is_in_annotations();
            let blank = if self.creates { Some(&blank) } else { None };
            if path.visit(root, blank, &mut |field, is_untyped| {
                self.set(field, is_untyped || is_annotation, value, path.span)
            })? == 0
            {
                let help = path.help("correct the path, or write `options: {create: true}`");
                return Err(refusal(
                    path.span,
                    format!("the target has no field {}", quoted(&path.text)),
                    help,
                ));
            }
            if value.text().is_none() || self.part.is_some() {
                tree::check_growth(root, path.span)?;
            }
        }
        Ok(())
    }

    /// A scalar keeps its type and takes only the text.
    fn set(&self, field: &mut Node, is_untyped: bool, value: &Node, path: Span) -> Outcome<()> {
        let new = value.text().unwrap_or_default();
        if field.is_map() || tree::is_list(field) || field.value == Value::Broken {
            if self.part.is_some() {
                return Err(refusal(path, "`delimiter` needs a field that is a string", "correct the path"));
            }
            *field = value.clone();
            return Ok(());
        }
        let (span, text): (Span, Text) = match &self.part {
            Some(part) => (path, part.replaced(field.text().unwrap_or_default(), new).into()),
            None => (value.span, new.into()),
        };
        *field = match &field.value {
            Value::Scalar(_, Style::Quoted) => Node::new(span, Value::Scalar(text, Style::Quoted)),
            Value::Scalar(..) if !is_untyped && tree::is_string(field) => Node::computed(span, text),
            Value::Scalar(old, _) if !is_untyped && !fits_type(scalar::read(old), scalar::read(&text)) => {
                let message =
                    format!("{} cannot replace {}, since a field keeps its type", quoted(&text), quoted(old));
                return Err(refusal(path, message, "give the field a string as its first value"));
            }
            _ if text.is_empty() || scalar::is_null(&text) => Node::new(span, Value::Null),
            _ if text.len() <= 3 && matches!(scalar::read(&text), Reading::Bool(_)) => {
                tree::string(span, text)
            }
            _ => Node::new(span, Value::Scalar(text, Style::Plain)),
        };
        Ok(())
    }
}

fn fits_type(old: Reading, new: Reading) -> bool {
    matches!(
        (old, new),
        (Reading::Bool(_), Reading::Bool(_))
            | (Reading::Int(_) | Reading::Float(_), Reading::Int(_))
            | (Reading::Float(_), Reading::Float(_))
    )
}

impl Run<'_> {
    pub(super) fn replace<'r>(
        &mut self,
        replacement: &'r Replacement,
        missed: &mut Vec<&'r Selector>,
    ) -> Outcome<()> {
        // The object and field of a source that kustomize reads anew for each target.
        let mut live_source = None;
        let mut value = match &replacement.source {
            Source::Constant(value) => Ok(value.clone()),
            Source::Field { written, path, part } => self.source_object(written).and_then(|index| {
                if part.is_none() {
                    live_source = Some((index, path));
                }
                self.source_value(index, path, part.as_ref())
            }),
        };
        if let Err(obstacle) = &value
            && matches!(**obstacle, Obstacle::Refusal(_))
        {
            self.refuse((**obstacle).clone(), &[], false);
        }
        for target in &replacement.targets {
            let select = &target.select;
            let found = self.objects.find_selected(select, |object| {
                select.matches_an_identity(object) && select.matches_metadata(object)
            });
            if found.is_empty() && !select.kind.text.is_empty() {
                missed.push(select);
            }
            for index in found {
                if target.reject.iter().any(|reject| reject.rejects(&self.objects[index])) {
                    continue;
                }
                let mut root = self.objects[index].root.clone();
                self.store.fill(&mut root, |key| target.paths.iter().any(|path| path.mentions(key)));
                match value.clone().and_then(|value| target.write(&mut root, &value)) {
                    Ok(()) => self.objects.set_root_and_linked_labels(index, root),
                    // Nothing is judged in these, so the build is as complete as it was.
                    Err(obstacle)
                        if matches!(*obstacle, Obstacle::Unknown(_))
                            && self.objects[index].holds_only_data() =>
                    {
                        self.objects.doubt(index, obstacle.span());
                    }
                    Err(obstacle) => {
                        self.fail_on(index, obstacle, target.paths.iter().any(FieldPath::is_identity))?
                    }
                }
                if let Some((source, path)) = live_source
                    && source == index
                    && value.is_ok()
                {
                    value = self.source_value(index, path, None);
                }
            }
        }
        Ok(())
    }

    fn source_object(&mut self, source: &Node) -> Outcome<usize> {
        let (kinds, span) = (Kinds::read(source), first_key(source));
        let (name, namespace) = (tree::text_at(source, &["name"]), tree::text_at(source, &["namespace"]));
        let is_source = |object: &Object| {
            object.identities().any(|own| {
                (name.is_empty() || own.name == name)
                    && kinds.covers(object.group(), object.version(), &own.kind)
                    && (namespace.is_empty() || namespace == or_default(&own.namespace))
            })
        };
        let found = if name.is_empty() {
            self.objects.find(is_source)
        } else {
            self.objects.find_named(name, is_source)
        };
        match found[..] {
            [index] => Ok(index),
            [] if self.inherited.has_gaps => Err(unknown(span, UNKNOWN_SOURCE)),
            [] => Err(refusal(span, "no object matches this source", "correct its kind, name and namespace")),
            _ => Err(refusal(
                span,
                format!("{} objects match this source", found.len()),
                "add a name or a namespace",
            )),
        }
    }

    fn source_value(&self, index: usize, path: &FieldPath, part: Option<&Part>) -> Outcome<Node> {
        let object = &self.objects[index];
        if object.doubt.is_some() {
            return Err(unknown(path.span, UNKNOWN_SOURCE));
        }
        let mut root = object.root.clone();
        self.store.fill(&mut root, |key| path.mentions(key));
        let is_empty = |value: &Node| {
            value.is_nothing()
                || (value.text().is_none() && value.entries().is_empty() && value.items().is_empty())
        };
        let value = match path.lookup(&root) {
            Some(value) if tree::any(value, &|node| node.value == Value::Broken) => {
                return Err(unknown(path.span, UNKNOWN_SOURCE));
            }
            Some(value) if !is_empty(value) => value,
            _ => {
                return Err(refusal(
                    path.span,
                    format!("{} has no field {}", object.title(), quoted(&path.text)),
                    path.help("correct the path"),
                ));
            }
        };
        let Some(part) = part else { return Ok(value.clone()) };
        match value.text().and_then(|text| part.of(text)) {
            Some(piece) => Ok(tree::string(value.span, piece)),
            None => Err(refusal(
                path.span,
                format!("{} has no part {}", value.describe(), part.index),
                "correct `index`, which counts from 0",
            )),
        }
    }
}
