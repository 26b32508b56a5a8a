//! Hover: what a key or a code means, and the objects that a component gives.

use gen_lsp_types::{Contents, Hover, MarkupContent, MarkupKind};
use indexmap::IndexMap;

use super::cursor::{self, Language, Part, Spot};
use super::document::Document;
use super::sketch;
use super::vocabulary::{Forms, annotation_meaning};
use super::workspace::{View, Workspace};
use crate::commands::CATALOG;
use crate::commands::explain;
use crate::commands::view::markdown;
use crate::platform::annotations;
use crate::project::generated::verify::STALE_OUTPUT;
use crate::project::output::writer::Yaml;
use crate::project::output::{companions, stream};
use crate::project::{Build, Error, Project, comments};
use crate::rules::service::ServiceObject;
use crate::text::{Diagnostic, Span, count};

/// A `perPod` component can give thousands.
const SERVICES_SHOWN: usize = 3;

pub fn at(workspace: &Workspace, document: &Document, offset: usize) -> Result<Option<Hover>, Error> {
    let text = &document.text;
    let word = cursor::word_at(text, offset);
    let rule_page = || CATALOG.find(&text[word.clone()]).ok().map(explain::markdown);
    let hover = |span: Span, value: String| Hover {
        contents: Contents::MarkupContent(MarkupContent { kind: MarkupKind::Markdown, value }),
        range: Some(document.ruler().range(span)),
    };
    if comments::expects_code(cursor::line_before(text, word.start)) {
        return Ok(
            rule_page().map(|page| hover(Span { start: word.start as u32, end: word.end as u32 }, page))
        );
    }
    let documents = sketch::documents(text);
    let Some(spot) = Spot::find(&document.path, &documents, offset) else { return Ok(None) };
    let (keys, is_key) = (spot.keys(), spot.part != Part::Value);
    let said = match (spot.language, cursor::in_overlay(&keys)) {
        (Language::Spec, ["components", name]) if is_key => {
            let environment = if keys.len() > 2 { Some(keys[1]) } else { None };
            workspace.view(document, |view| Ok(component(view, &view.builds()?, name, environment)))?
        }
        (Language::Spec | Language::Config, [.., "ignore" | "deny"]) if !is_key => rule_page(),
        _ => match spot.in_annotations(&keys) {
            Some([key]) => annotations::lookup(key).map(annotation_meaning),
            _ => Forms::at(spot.language, &spot.path).meaning().map(str::to_owned),
        },
    };
    Ok(said.map(|said| hover(spot.span, said)))
}

/// What the component gives in each environment, or in one. Environments that give the same are shown together.
fn component(view: &View, project: &Project, name: &str, environment: Option<&str>) -> Option<String> {
    let is_key = |span: Span| view.run.sources.of(span).slice(span).trim_matches(['"', '\'']) == name;
    let stops_it = |diagnostic: &Diagnostic, build: &Build| {
        let context = diagnostic.context();
        diagnostic.is_error()
            && *diagnostic.problem.rule != STALE_OUTPUT
            && context.object_span.is_none_or(is_key)
            && (context.builds.is_empty() || context.builds.contains(&build.name))
    };
    let mut by_text: IndexMap<String, Vec<String>> = IndexMap::new();
    for build in view.spec_builds(project) {
        if environment.is_some_and(|one| build.environment() != Some(one)) {
            continue;
        }
        // What is left after an error may lack the very setting that closes it, such as `allow`.
        let text = if project.diagnostics.iter().any(|diagnostic| stops_it(diagnostic, build)) {
            "It gives nothing until the errors are mended.".into()
        } else {
            objects(&Vec::from_iter(build.services().filter(|object| is_key(object.start()))))
        };
        by_text.entry(text).or_default().extend(build.environment().map(markdown::text));
    }
    let sections = by_text.iter().map(|(text, environments)| match environments.len() {
        0 => text.clone(),
        _ => format!("In {}:\n\n{text}", environments.join(", ")),
    });
    Some(Vec::from_iter(sections).join("\n\n")).filter(|said| !said.is_empty())
}

fn objects(services: &[&ServiceObject]) -> String {
    if services.is_empty() {
        return "It gives no Service.".into();
    }
    let mut yaml = String::new();
    for object in services.iter().take(SERVICES_SHOWN) {
        stream::push(&mut yaml, &object.service);
        companions::write(&mut Yaml::new(&mut yaml), object);
    }
    // No line of it starts with a backtick, so the user's text cannot end the block.
    let block = format!("```yaml\n{}```", yaml.trim_start_matches("---\n"));
    match services.len().saturating_sub(SERVICES_SHOWN) {
        0 => block,
        more => format!("{block}\n\nAnd {}.", count(more, "more Service")),
    }
}
