//! Runs `render expose`.

use std::path::PathBuf;

use super::{Flags, expose, is_exposable, is_named};
use crate::commands::{Answer, import};
use crate::project::discover::{self, Input};
use crate::project::output::{Format, json, stream};
use crate::project::{Error, Run, manifest};
use crate::rules::collisions::{self, Claim};
use crate::rules::service::ServiceObject;
use crate::text::Diagnostic;
use crate::text::yaml::{self, Dialect, Node};

pub struct Request<'a> {
    pub paths: &'a [PathBuf],
    /// `TYPE/NAME`, or nothing for all objects.
    pub object: String,
    pub flags: Flags,
    /// `None` prints a spec.
    pub format: Option<Format>,
}

pub fn run(run: &Run, request: &Request) -> Result<Answer, Error> {
    let wanted = &request.object;
    let named = wanted.split_once('/');
    if named.is_none() && !wanted.is_empty() {
        return Err(Error(format!("write the object as TYPE/NAME, such as deployment/{wanted}")));
    }
    let (mut services, mut diagnostics, cluster) =
        (Vec::new(), Vec::new(), run.cluster_at(&request.paths[0]));
    for input in discover::inputs(run, request.paths)? {
        // As in kubectl, every object of a named file is meant. A folder holds much else.
        let is_meant = |object: &&Node| match named {
            Some((kind, name)) => is_named(object, kind, name),
            None => input.is_named() || is_exposable(object),
        };
        for object in objects_in(run, &input, &mut diagnostics)?.iter().filter(is_meant) {
            let (service, found) = expose(object, &request.flags, &cluster);
            services.extend(service);
            diagnostics.extend(found);
        }
    }
    if services.is_empty() && !diagnostics.iter().any(Diagnostic::is_error) {
        let missing = if named.is_some() { wanted } else { "object to expose" };
        return Ok(Answer::refusal(format!("{} holds no {missing}", request.paths[0].display())));
    }
    for mut collision in collisions::check(&[&Vec::from_iter(services.iter().map(Claim::of))], &[], &cluster)
    {
        collision.problem.help = "expose one object at a time, with TYPE/NAME".into();
        diagnostics.push(collision);
    }
    Ok(match request.format {
        Some(format) => Answer::of(run, diagnostics).or_print(|| as_text(&services, format)),
        None => import::command::as_spec(run, &Vec::from_iter(&services), diagnostics),
    })
}

fn objects_in(run: &Run, input: &Input, diagnostics: &mut Vec<Diagnostic>) -> Result<Vec<Node>, Error> {
    let mut objects = Vec::new();
    match run.load(&input.path)? {
        Ok(source) => {
            for document in yaml::parse(&source, Dialect::Kubectl) {
                document.root.iter().for_each(|root| manifest::flatten(root, &mut objects));
                diagnostics.extend(document.diagnostics);
            }
        }
        Err(unreadable) => diagnostics.push(unreadable),
    }
    Ok(objects)
}

fn as_text(services: &[ServiceObject], format: Format) -> Vec<String> {
    let mut text = String::new();
    match (format, services) {
        (Format::Json, [only]) => vec![json::pretty(&only.service)],
        (Format::Json, _) => {
            services.iter().for_each(|object| json::push_item(&mut text, &object.service));
            json::list([text])
        }
        (Format::Yaml, _) => {
            services.iter().for_each(|object| stream::push(&mut text, &object.service));
            vec![text]
        }
    }
}
