//! Where the finished Services of one batch go, each with its companions.

use crate::deploy::object::{Object, Origin};
use crate::project::output::writer::{Json, Yaml};
use crate::project::output::{companions, json, stream, tree_traps};
use crate::rules::service::ServiceObject;
use crate::text::Diagnostic;

/// A Service with a few labels and ports, as YAML.
const USUAL_BYTES: usize = 400;

/// Text is set aside in pieces of this size, since a string that grows by doubling can take twice its length.
const PIECE_BYTES: usize = 256 * 1024;

/// What is kept of each Service that a spec gives. Keeping only text lets the Service be freed at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Objects,
    /// The Services without their definitions, once it is checked that kustomize will take them.
    ForTree,
    Nothing,
    Yaml,
    /// Items of a JSON `List`.
    Json,
}

pub struct Sink {
    keep: Keep,
    pub objects: Vec<Object>,
    pub full_pieces: Vec<String>,
    /// What follows `full_pieces`.
    pub text: String,
    pub diagnostics: Vec<Diagnostic>,
}

impl Sink {
    pub fn new(keep: Keep, services: usize) -> Self {
        // Growing by doubling would touch twice the memory, and fresh pages are what a run waits for.
        let bytes = if keep == Keep::Yaml { services * USUAL_BYTES } else { 0 };
        Self {
            keep,
            objects: Vec::new(),
            full_pieces: Vec::new(),
            text: String::with_capacity(bytes),
            diagnostics: Vec::new(),
        }
    }

    /// Takes the Services out of `objects`.
    pub fn put(&mut self, objects: &mut Vec<ServiceObject>) {
        match self.keep {
            Keep::Objects | Keep::ForTree => objects.drain(..).for_each(|object| self.keep(object)),
            Keep::Nothing => {}
            Keep::Yaml | Keep::Json => objects.iter().for_each(|object| self.write(object)),
        }
        objects.clear();
    }

    fn write(&mut self, object: &ServiceObject) {
        if self.keep == Keep::Json {
            json::push_item(&mut self.text, &object.service);
            companions::write(&mut Json::new(&mut self.text), object);
        } else {
            stream::push(&mut self.text, &object.service);
            companions::write(&mut Yaml::new(&mut self.text), object);
        }
        if self.text.len() >= PIECE_BYTES {
            self.full_pieces.push(self.text.clone());
            self.text.clear();
        }
    }

    fn keep(&mut self, mut object: ServiceObject) {
        let companions = companions::objects(&object);
        if self.keep == Keep::ForTree {
            self.diagnostics.extend(tree_traps::in_annotations(&object));
            self.diagnostics.extend(tree_traps::in_route_annotations(&object));
            object = object.without_definition();
        }
        self.objects.push(Object::of_service(object, Origin::default()));
        self.objects.extend(companions);
    }
}
