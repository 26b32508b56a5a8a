//! The life of the server: which message leads to which answer, and when files are judged.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use gen_lsp_types::{
    CodeActionParams, DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    LogMessageParams, MessageType, PublishDiagnosticsParams, TextDocumentPositionParams,
};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::board::Board;
use super::client::Client;
use super::document::{Document, path_of};
use super::findings::{self, Findings};
use super::workspace::{OpenFolder, Workspace};
use super::{actions, completion, definition, hover};
use crate::project::Error;

/// How long the typing must pause before the other open files are judged again.
const PAUSE: Duration = Duration::from_millis(150);
const WATCHED: &str = "**/{*.yaml,*.yml,*.json,*.tpl,*.env,*.properties,Kustomization}";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    New,
    Running,
    ShutDown,
}

pub struct Server {
    stage: Stage,
    client: Client,
    workspace: Workspace,
    board: Board,
    /// The URIs of the files that changed since they were judged.
    edited: BTreeSet<String>,
    /// Those of the files whose surroundings did.
    affected: BTreeSet<String>,
    is_paused: bool,
    /// For the editor, in order.
    pub outbox: Vec<Message>,
}

struct Refusal(ErrorCode, String);

impl From<Error> for Refusal {
    fn from(Error(message): Error) -> Self {
        Self(ErrorCode::RequestFailed, message)
    }
}

fn parse<P: DeserializeOwned>(params: Value) -> Result<P, Refusal> {
    serde_json::from_value(params).map_err(|error| Refusal(ErrorCode::InvalidParams, error.to_string()))
}

/// A fault in one answer must not cost the user all the others.
fn guarded<T>(work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    let fault = || Refusal(ErrorCode::InternalError, "`render` has a fault here; please report it".into());
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(fault()))
}

impl Server {
    pub fn new(open_folder: OpenFolder) -> Self {
        Self {
            stage: Stage::New,
            client: Client::default(),
            workspace: Workspace::new(open_folder),
            board: Board::default(),
            edited: BTreeSet::new(),
            affected: BTreeSet::new(),
            is_paused: false,
            outbox: Vec::new(),
        }
    }

    /// Whether the editor has asked it to shut down, as it should before it leaves.
    pub fn is_shut_down(&self) -> bool {
        self.stage == Stage::ShutDown
    }

    /// How long to wait for a message before [`Server::judge_next`]. `None` if there is nothing to judge.
    ///
    /// Edits that have already arrived come first, so a burst of them costs one run.
    pub fn patience(&self) -> Option<Duration> {
        if !self.edited.is_empty() {
            Some(Duration::ZERO)
        } else if self.affected.is_empty() {
            None
        } else {
            Some(if self.is_paused { Duration::ZERO } else { PAUSE })
        }
    }

    pub fn judge_next(&mut self) {
        let was_edited = !self.edited.is_empty();
        let waiting = if was_edited { &mut self.edited } else { &mut self.affected };
        let batch = take_batch(waiting, &self.workspace);
        self.is_paused |= !was_edited;
        for (uri, findings) in judge(&self.workspace, &batch) {
            self.publish(&uri, Some(findings), was_edited);
        }
    }

    pub fn handle(&mut self, message: Message) {
        match message {
            Message::Request(request) => {
                let id = request.id.clone();
                let response = match guarded(|| self.answer(request)) {
                    Ok(result) => Response::new_ok(id, result),
                    Err(Refusal(code, message)) => Response::new_err(id, code as i32, message),
                };
                self.outbox.push(response.into());
            }
            Message::Notification(Notification { method, params }) if self.stage == Stage::Running => {
                if let Err(Refusal(_, reason)) = guarded(|| self.take_note(&method, params)) {
                    self.log(format!("skipped a `{method}`: {reason}"));
                }
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
    }

    /// Adds a line to the editor's log.
    fn log(&mut self, message: String) {
        self.notify("window/logMessage", LogMessageParams { kind: MessageType::Warning, message });
    }

    fn notify(&mut self, method: &str, params: impl Serialize) {
        self.outbox.push(Notification::new(method.into(), params).into());
    }

    fn answer(&mut self, Request { method, params, .. }: Request) -> Result<Value, Refusal> {
        match (self.stage, method.as_str()) {
            (Stage::New, "initialize") => Ok(self.initialize(&params)),
            (Stage::New, _) => {
                Err(Refusal(ErrorCode::ServerNotInitialized, "send `initialize` first".into()))
            }
            (Stage::ShutDown, _) | (_, "initialize") => {
                Err(Refusal(ErrorCode::InvalidRequest, format!("it is too late for `{method}`")))
            }
            (_, "shutdown") => {
                self.judge_edited();
                self.affected.clear();
                self.stage = Stage::ShutDown;
                Ok(Value::Null)
            }
            (_, "textDocument/completion") => {
                let items = self.at_position(params, completion::at)?;
                Ok(json!(
                    items.map(|all| Vec::from_iter(all.into_iter().map(|item| self.client.completion(item))))
                ))
            }
            (_, "textDocument/hover") => Ok(json!(
                self.at_position(params, hover::at)?.flatten().map(|hover| self.client.hover(hover))
            )),
            (_, "textDocument/definition") => Ok(json!(self.at_position(params, definition::at)?)),
            (_, "textDocument/codeAction") if self.client.takes_actions() => {
                let params: CodeActionParams = parse(params)?;
                self.judge_edited();
                let Some(document) = self.workspace.documents.get(&params.text_document.uri.0) else {
                    return Ok(Value::Null);
                };
                let actions =
                    actions::at(&self.workspace, document, self.board.shown(&document.uri), &params)?;
                Ok(json!(Vec::from_iter(actions.into_iter().map(|action| self.client.action(action)))))
            }
            _ => Err(Refusal(ErrorCode::MethodNotFound, format!("`render lsp` does not answer `{method}`"))),
        }
    }

    fn initialize(&mut self, params: &Value) -> Value {
        self.stage = Stage::Running;
        self.client = Client(params["capabilities"].clone());
        self.workspace.folders = folders(&params["workspaceFolders"]);
        self.workspace.folders.extend(params["rootUri"].as_str().and_then(path_of));
        const INCREMENTAL: u8 = 2;
        let actions = match self.client.takes_actions() {
            true => json!({"codeActionKinds": [actions::QUICK_FIX, actions::FIX_ALL]}),
            false => json!(false),
        };
        json!({
            "serverInfo": {"name": "render", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "textDocumentSync": {"openClose": true, "change": INCREMENTAL, "save": true},
                "completionProvider": {},
                "hoverProvider": true,
                "definitionProvider": true,
                "codeActionProvider": actions,
                "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
            },
        })
    }

    /// A file that is not open gets no answer.
    fn at_position<T>(
        &self,
        params: Value,
        answer: fn(&Workspace, &Document, usize) -> Result<T, Error>,
    ) -> Result<Option<T>, Refusal> {
        let TextDocumentPositionParams { text_document, position } = parse(params)?;
        let document = self.workspace.documents.get(&text_document.uri.0);
        Ok(document
            .map(|document| answer(&self.workspace, document, document.offset(position)))
            .transpose()?)
    }

    fn take_note(&mut self, method: &str, params: Value) -> Result<(), Refusal> {
        match method {
            "initialized" if self.client.watches_files() => {
                let watch = json!({
                    "id": "files",
                    "method": "workspace/didChangeWatchedFiles",
                    "registerOptions": {"watchers": [{"globPattern": WATCHED}]},
                });
                let params = json!({"registrations": [watch]});
                self.outbox.push(Request::new(0.into(), "client/registerCapability".into(), params).into());
                return Ok(());
            }
            "textDocument/didOpen" => {
                let opened = parse::<DidOpenTextDocumentParams>(params)?.text_document;
                let Some(document) = Document::new(opened.uri.0, opened.version, opened.text) else {
                    return Ok(());
                };
                self.edited.insert(document.uri.clone());
                self.workspace.documents.insert(document.uri.clone(), document);
            }
            "textDocument/didChange" => {
                let DidChangeTextDocumentParams { text_document, content_changes } = parse(params)?;
                let uri = text_document.text_document_identifier.uri.0;
                let Some(document) = self.workspace.documents.get_mut(&uri) else { return Ok(()) };
                content_changes.into_iter().for_each(|change| document.change(change));
                document.version = text_document.version;
                self.edited.insert(uri);
            }
            "textDocument/didClose" => {
                let uri = parse::<DidCloseTextDocumentParams>(params)?.text_document.uri.0;
                self.workspace.documents.remove(&uri);
                self.edited.remove(&uri);
                self.publish(&uri, None, true);
            }
            "workspace/didChangeWorkspaceFolders" => {
                let removed = folders(&params["event"]["removed"]);
                self.workspace.folders.retain(|folder| !removed.contains(folder));
                self.workspace.folders.extend(folders(&params["event"]["added"]));
            }
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {}
            _ => return Ok(()),
        }
        let others = self.workspace.documents.keys().filter(|uri| !self.edited.contains(*uri));
        (self.affected, self.is_paused) = (others.cloned().collect(), false);
        Ok(())
    }

    fn judge_edited(&mut self) {
        while !self.edited.is_empty() {
            self.judge_next();
        }
    }

    /// An edit is always answered, even if its findings are the same as before.
    fn publish(&mut self, uri: &str, findings: Option<Findings>, was_edited: bool) {
        let mut files = self.board.update(uri, findings);
        if was_edited {
            files.insert(uri.to_owned());
        }
        for file in files {
            let document = self.workspace.documents.get(&file);
            let params = PublishDiagnosticsParams {
                version: document.map(|document| document.version).filter(|_| self.client.takes_versions()),
                diagnostics: self
                    .board
                    .shown(&file)
                    .iter()
                    .map(|one| self.client.finding(one.clone()))
                    .collect(),
                uri: file.into(),
            };
            self.notify("textDocument/publishDiagnostics", params);
        }
    }
}

/// Takes the first of the `waiting` documents, with those that one run can judge along with it.
fn take_batch<'w>(waiting: &mut BTreeSet<String>, workspace: &'w Workspace) -> Vec<&'w Document> {
    let Some(first) = waiting.pop_first().and_then(|uri| workspace.documents.get(&uri)) else {
        return Vec::new();
    };
    let mut batch = vec![first];
    if findings::can_share_a_run(first) {
        let others = waiting.iter().filter_map(|uri| workspace.documents.get(uri));
        batch.extend(
            others.filter(|other| {
                other.path.parent() == first.path.parent() && findings::can_share_a_run(other)
            }),
        );
    }
    for document in &batch {
        waiting.remove(&document.uri);
    }
    batch
}

/// The findings of each document, with its URI.
fn judge(workspace: &Workspace, batch: &[&Document]) -> Vec<(String, Findings)> {
    let Some(first) = batch.first() else { return Vec::new() };
    match guarded(|| Ok(workspace.view(first, |view| findings::of(view, batch))?)) {
        Ok(found) => batch.iter().map(|document| document.uri.clone()).zip(found).collect(),
        // What stops the run for one document must not cost the others their findings.
        Err(_) if batch.len() > 1 => batch.chunks(1).flat_map(|alone| judge(workspace, alone)).collect(),
        Err(Refusal(_, reason)) => vec![(first.uri.clone(), findings::unjudged(first, &reason))],
    }
}

fn folders(list: &Value) -> Vec<std::path::PathBuf> {
    list.as_array().into_iter().flatten().filter_map(|folder| path_of(folder["uri"].as_str()?)).collect()
}
