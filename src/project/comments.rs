//! Comments that silence warnings: `# render: ignore CODE[,CODE]`.

use foldhash::HashMap;

use super::Run;
use super::charts::findings::is_fetched;
use crate::kustomize;
use crate::text::yaml::{self, Dialect, Node, Value};
use crate::text::{Catalog, Diagnostic, Rule, Source, Span, declare_rules};

declare_rules! {
    /// A `# render: ignore` comment has no code, an unknown code, or the code of an error.
    ///
    /// It silences nothing. Write `# render: ignore CODE`, with commas between several codes, and any reason
    /// after them. Errors cannot be ignored.
    IGNORE_COMMENT = Advice("ignore-comment");
}

const MARK: &str = "render:";
const VERB: &str = "ignore";

/// The comments of the files that have a warning, each read once.
pub struct Comments<'r> {
    run: &'r Run<'r>,
    /// By the span of the whole file.
    files: HashMap<Span, Silenced>,
}

impl<'r> Comments<'r> {
    pub fn new(run: &'r Run) -> Self {
        Self { run, files: HashMap::default() }
    }

    /// Whether a comment covers either end of the diagnostic, or the object that it is about.
    pub fn silence(&mut self, diagnostic: &Diagnostic) -> bool {
        let (run, code) = (self.run, diagnostic.problem.rule.code);
        let mut covers = |span: Span, as_object: bool| {
            let source = run.sources.of(span);
            let silenced =
                self.files.entry(source.whole()).or_insert_with(|| Silenced::of(&source, run.catalog));
            silenced.covers(code, span, as_object)
        };
        covers(diagnostic.span, false)
            || diagnostic.context().rendered.is_some_and(|span| covers(run.sources.written(span), false))
            || diagnostic.other.as_ref().is_some_and(|(other, _)| covers(*other, false))
            || diagnostic.context().object_span.is_some_and(|object| covers(object, true))
    }
}

/// What is wrong with the comments in all files that the run has parsed.
pub fn check(run: &Run) -> Vec<Diagnostic> {
    let mut own = run.sources.all();
    own.retain(|source| source.derivation.is_none() && !is_fetched(run, source.whole()));
    let found = crate::parallel::each(&own, |source| Silenced::of(source, run.catalog).diagnostics);
    found.into_iter().flatten().collect()
}

/// Whether a code may follow this start of a line.
pub fn expects_code(line: &str) -> bool {
    candidates(line).last().is_some_and(|(_, words)| {
        let (listed, last) = words.rsplit_once(',').unwrap_or(("", words));
        !words.is_empty()
            && last.trim().is_empty()
            && listed.split(',').all(|item| item.split_whitespace().count() < 2)
    })
}

/// The text to put at a place of `source` so that the warning at `span` is silenced, and as little else as can be.
/// `None` if no comment can stand there.
pub fn silencing(source: &Source, span: Span, rule: &Rule, catalog: Catalog) -> Option<(Span, String)> {
    let (text, start) = (&source.text, source.range(span).start);
    let (_, line) = source.line_at(start);
    let comment = format!("# {MARK} {VERB} {}", rule.code);
    let among_codes = candidates(&text[line.clone()]).next().map(|(_, words)| {
        let codes = words.trim_start();
        (codes.as_ptr().addr() - text.as_ptr().addr(), format!("{},", rule.code))
    });
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let above = |block: &Span| {
        let (_, line) = source.line_at(source.range(*block).start);
        let indent = text[line.clone()].len() - text[line.clone()].trim_start_matches(' ').len();
        (line.start, format!("{}{comment}{line_break}", " ".repeat(indent)))
    };
    // Inside text of several lines, a comment would become part of the text.
    let outline = Outline::of(source);
    let around = outline.blocks.iter().rev().filter(|block| block.contains(span)).take(2).map(above);
    let mut places = among_codes.into_iter().chain([(line.end, format!(" {comment}"))]).chain(around);
    let (at, inserted) = places.find(|(at, inserted)| {
        let tried = Source::detached([&text[..*at], inserted, &text[*at..]].concat());
        let moved = if *at <= start { start + inserted.len() } else { start };
        Outline::of(&tried).scalars.len() == outline.scalars.len()
            && Silenced::of(&tried, catalog).covers(rule.code, tried.span(moved..moved), false)
    })?;
    Some((source.span(at..at), inserted))
}

#[derive(Default)]
struct Silenced {
    /// For each code, stretches in order that do not overlap.
    stretches: HashMap<&'static str, Vec<Span>>,
    /// The starts of the objects and components that a comment stands above.
    objects: foldhash::HashSet<(&'static str, u32)>,
    diagnostics: Vec<Diagnostic>,
}

impl Silenced {
    fn covers(&self, code: &'static str, span: Span, as_object: bool) -> bool {
        if as_object {
            return self.objects.contains(&(code, span.start));
        }
        let stretches = self.stretches.get(code).map_or(&[][..], Vec::as_slice);
        let after = stretches.partition_point(|stretch| stretch.start <= span.start);
        after > 0 && stretches[after - 1].contains(span)
    }

    fn of(source: &Source, catalog: Catalog) -> Self {
        let mut silenced = Self::default();
        let comments = Vec::from_iter(candidates(&source.text));
        if comments.is_empty() {
            return silenced;
        }
        let outline = Outline::of(source);
        for (start, words) in
            comments.into_iter().filter(|(start, _)| !outline.is_in_text(source.span(*start..*start)))
        {
            let (_, line) = source.line_at(start);
            let rules = match codes(words, catalog) {
                Ok(rules) => rules,
                Err(said) => {
                    let (message, help) =
                        said.split_once("; ").unwrap_or((&said, "remove it from the comment"));
                    silenced
                        .diagnostics
                        .push(IGNORE_COMMENT.says(message, help).at(source.span(start..line.end)));
                    continue;
                }
            };
            let stands_alone = source.text[line.start..start].trim().is_empty();
            let line = source.span(line);
            let below = if stands_alone { outline.block_after(line) } else { None };
            for rule in rules {
                silenced.stretches.entry(rule.code).or_default().push(below.unwrap_or(line));
                silenced.objects.extend(below.map(|block| (rule.code, block.start)));
            }
        }
        silenced.stretches.values_mut().for_each(join_overlapping);
        silenced
    }
}

fn join_overlapping(stretches: &mut Vec<Span>) {
    stretches.sort_by_key(|stretch| stretch.start);
    stretches.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
}

/// The offset of each `#` that starts an ignore comment if it is not inside a string, and what follows the verb.
fn candidates(text: &str) -> impl Iterator<Item = (usize, &str)> {
    memchr::memchr_iter(b'#', text.as_bytes()).filter_map(|at| {
        let rest = after_word(after_word(&text[at + 1..], MARK)?, VERB)?;
        let words = &rest[..rest.find(['\n', '\r', '#']).unwrap_or(rest.len())];
        (!words.starts_with(char::is_alphanumeric)).then_some((at, words))
    })
}

/// What follows `word` at the start of `text`, in any letter case and after any blanks.
fn after_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    let (start, rest) = text.trim_start_matches([' ', '\t']).split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then_some(rest)
}

/// The codes, with commas between them. What follows the last is the writer's reason.
fn codes(words: &str, catalog: Catalog) -> Result<Vec<&'static Rule>, String> {
    let mut rules = Vec::new();
    for item in words.split(',') {
        let mut parts = item.split_whitespace();
        let Some(code) = parts.next() else {
            return Err("the comment names no code; write `# render: ignore CODE`".into());
        };
        rules.push(catalog.find_warning(code.trim_end_matches([':', ';', '.']))?);
        if parts.next().is_some() {
            break;
        }
    }
    Ok(rules)
}

/// Where the parts of a file lie, each list in order.
#[derive(Default)]
struct Outline {
    scalars: Vec<Span>,
    /// Each document, list item, and key with its value.
    blocks: Vec<Span>,
    documents: Vec<Span>,
}

impl Outline {
    fn of(source: &Source) -> Self {
        let mut outline = Self::default();
        for document in yaml::parse(source, Dialect::Kubectl) {
            outline.documents.push(document.span);
            if let Some(root) = &document.root {
                outline.blocks.push(Span { end: document.span.end, ..root.span });
                outline.add(source, root, &mut { root.span.start });
            }
        }
        outline.blocks.sort_by_key(|block| (block.start, std::cmp::Reverse(block.end)));
        outline
    }

    /// `reached` is the end of the last scalar. What starts before it came by an alias, and has been added.
    fn add(&mut self, source: &Source, node: &Node, reached: &mut u32) {
        if node.span.start < *reached {
            return;
        }
        if matches!(node.value, Value::Scalar(..)) {
            self.scalars.push(node.span);
            *reached = node.span.end;
        }
        for item in node.items() {
            self.blocks.push(item.span);
            self.add(source, item, reached);
        }
        for entry in node.entries() {
            self.blocks.push(Span {
                start: entry.key_span.start,
                end: entry.key_span.end.max(entry.value.span.end),
            });
            if matches!(entry.key.as_str(), "patch" | "patchesStrategicMerge") {
                for patch in entry.value.one_or_many() {
                    self.add_inline_patch(source, patch, reached);
                }
            }
            self.add(source, &entry.value, reached);
        }
    }

    /// A patch in a kustomization is a string that holds YAML, and so comments.
    fn add_inline_patch(&mut self, source: &Source, patch: &Node, reached: &mut u32) {
        if patch.span.start < *reached || !patch.text().is_some_and(|text| text.contains('\n')) {
            return;
        }
        for root in kustomize::parse_inline(source, patch).all.iter().filter_map(|one| one.root.as_ref()) {
            // Folded or escaped text has no places of its own.
            if root.span != patch.span {
                self.blocks.push(root.span);
                self.add(source, root, reached);
            }
        }
    }

    fn is_in_text(&self, span: Span) -> bool {
        let after = self.scalars.partition_point(|scalar| scalar.start <= span.start);
        after > 0 && self.scalars[after - 1].contains(span)
    }

    /// The largest block that starts next, unless the line trails a document.
    fn block_after(&self, line: Span) -> Option<Span> {
        let block = *self.blocks.get(self.blocks.partition_point(|block| block.start < line.end))?;
        let document = self.documents.partition_point(|document| document.start <= line.start).checked_sub(1);
        let trails = document
            .map(|index| self.documents[index])
            .is_some_and(|own| own.contains(line) && !own.contains(block));
        (!trails).then_some(block)
    }
}
