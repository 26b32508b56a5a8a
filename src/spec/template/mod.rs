//! The template engine. minijinja parses templates and supplies their values, filters and tests. They are run
//! here, because minijinja's own evaluator does not count all the work that a template can cause.
//!
//! `tree` holds a parsed template, `run` evaluates it, `operators` and `library` make its calls into
//! minijinja, and `meter` charges for all of it, with the help of `costs`. `mixing` keeps text and numbers apart.
//! This file compiles each template of a spec once.

mod blanks;
mod costs;
mod library;
mod loops;
mod meter;
mod mixing;
mod operators;
mod panics;
mod run;
mod tree;

use foldhash::HashMap;

pub use blanks::{blank_keys, is_blank, with_blanks};
pub use meter::Failure;
pub use run::{Missing, run};
pub use tree::Program;

use crate::parallel;
use crate::text::limits;
use crate::text::yaml::{self, Entry, Node, Style, Text};
use crate::text::{Problem, declare_rules};

declare_rules! {
    /// A template cannot be parsed.
    ///
    /// Any value with `{{` or `{%` is a minijinja template. To keep the braces as text, write
    /// `{% raw %}…{% endraw %}` around them.
    TEMPLATE_SYNTAX = Error("template-syntax");
}

pub fn is_template(text: &str) -> bool {
    text.as_bytes().windows(2).any(|pair| matches!(pair, [b'{', b'{' | b'%']))
}

/// The scalar that gives exactly `text`.
pub fn escape_literal(text: &str) -> String {
    if !is_template(text) {
        text.to_owned()
    } else if text.contains("endraw") || text.ends_with('{') {
        text.replace('{', "{{ '{' }}")
    } else {
        format!("{{% raw %}}{text}{{% endraw %}}")
    }
}

/// The text of `node`, if it is a template.
#[inline]
pub fn source_of(node: &Node) -> Option<&str> {
    match &node.value {
        yaml::Value::Scalar(text, Style::Plain | Style::Quoted) if is_template(text) => Some(text),
        _ => None,
    }
}

pub enum Template {
    /// `{{ name }}` and its like, which are most of all evaluations and need no engine.
    Variable(&'static str),
    /// Evaluated for each Service.
    Varying(Program),
    /// Uses nothing of a component, so it is evaluated once in each environment. Such templates are numbered.
    Constant(Program, usize),
    Invalid(Box<Problem>),
}

#[derive(Default)]
pub struct Templates {
    /// How many are [`Template::Constant`].
    pub constants: usize,
    /// The memory that the compiled templates take, roughly.
    bytes: usize,
    by_source: HashMap<Text, Template>,
}

impl Templates {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn get(&self, source: &str) -> Option<&Template> {
        self.by_source.get(source)
    }

    /// If so, some templates were not compiled, and the spec must be refused.
    pub fn are_too_large(&self) -> bool {
        self.bytes > limits::WORK_BYTES
    }

    pub fn compile_all(&mut self, node: &Node) {
        let mut sources = Vec::new();
        collect_sources(node, &mut sources);
        for source in sources {
            if !self.are_too_large() && !self.by_source.contains_key(source) {
                let template =
                    self.compile(source).unwrap_or_else(|problem| Template::Invalid(problem.into()));
                self.bytes += 2 * size_of::<(Text, Template)>();
                self.by_source.insert(source.into(), template);
            }
        }
    }

    fn compile(&mut self, source: &str) -> Result<Template, Problem> {
        let bare = sole_expression(source).map(str::trim);
        if let Some(variable) =
            ["name", "component", "namespace", "env"].into_iter().find(|name| bare == Some(name))
        {
            return Ok(Template::Variable(variable));
        }
        super::tokens::check_length(source)?;
        let program = Program::parse(source).map_err(|reason| {
            let help = "mend it, or keep the braces as text with `{% raw %}…{% endraw %}`";
            TEMPLATE_SYNTAX.says(format!("invalid template: {reason}"), help)
        })?;
        self.bytes += program.bytes;
        if program.uses_component {
            return Ok(Template::Varying(program));
        }
        self.constants += 1;
        Ok(Template::Constant(program, self.constants - 1))
    }
}

/// Every template in `node`, in order.
fn collect_sources<'n>(node: &'n Node, sources: &mut Vec<&'n str>) {
    let in_entries = |entries: &'n [Entry], sources: &mut Vec<&'n str>| {
        entries.iter().for_each(|entry| collect_sources(&entry.value, sources))
    };
    match &node.value {
        yaml::Value::Map(entries) if entries.len() > parallel::BATCH => {
            let found = parallel::batches(entries, |batch| {
                let mut found = Vec::new();
                in_entries(batch, &mut found);
                found
            });
            sources.extend(found.into_iter().flatten());
        }
        yaml::Value::Map(entries) => in_entries(entries, sources),
        yaml::Value::List(items) => items.iter().for_each(|item| collect_sources(item, sources)),
        _ => sources.extend(source_of(node)),
    }
}

/// What stands between a leading `{{` and a final `}}`.
fn sole_expression(source: &str) -> Option<&str> {
    let inner = source.strip_prefix("{{")?.strip_suffix("}}")?;
    let inner = inner.strip_prefix(['-', '+']).unwrap_or(inner);
    Some(inner.strip_suffix(['-', '+']).unwrap_or(inner))
}

/// minijinja's reason, without the position that it counts within the scalar.
fn describe(error: &minijinja::Error) -> String {
    match error.detail() {
        Some(detail) => shortened(detail),
        None => error.kind().to_string(),
    }
}

/// A reason may quote a name from the template, and a name may be of any length.
fn shortened(reason: &str) -> String {
    match reason.char_indices().nth(200) {
        Some((end, _)) => format!("{}…", &reason[..end]),
        None => reason.to_owned(),
    }
}
