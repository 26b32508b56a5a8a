//! Talks to `render lsp` as an editor would. The benchmark uses it too.

// Each user takes its own part of this.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

pub struct Editor {
    pub server: Child,
    input: ChildStdin,
    inbox: Receiver<Message>,
    folder: PathBuf,
    /// The last number given to a request or to a version of a file.
    counter: i32,
    /// The findings on show, by URI.
    shown: BTreeMap<String, Vec<Value>>,
    /// What the server wrote to the editor's log.
    pub log: Vec<String>,
}

impl Editor {
    /// Starts the server somewhere else than in `folder`, as many editors do, and does not yet greet it.
    pub fn spawn(program: &Path, folder: &Path) -> Self {
        Self::spawn_command(Command::new(program), folder)
    }

    pub fn spawn_command(mut command: Command, folder: &Path) -> Self {
        command.arg("lsp").current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let (mut output, (sender, inbox)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut output) {
                _ = sender.send(message);
            }
        });
        Self {
            input: server.stdin.take().unwrap(),
            inbox,
            server,
            folder: folder.canonicalize().unwrap(),
            counter: 0,
            shown: BTreeMap::new(),
            log: Vec::new(),
        }
    }

    pub fn start(program: &Path, folder: &Path) -> Self {
        Self::spawn(program, folder).greeted()
    }

    pub fn greeted(self) -> Self {
        let mut editor = self;
        let capabilities = json!({"textDocument": {
            "publishDiagnostics": {"versionSupport": true, "relatedInformation": true},
            "hover": {"contentFormat": ["markdown"]},
            "completion": {"completionItem": {"documentationFormat": ["markdown"]}, "completionItemKind": {"valueSet": []}},
            "codeAction": {"codeActionLiteralSupport": {}, "isPreferredSupport": true},
        }});
        editor
            .request("initialize", json!({"capabilities": capabilities, "rootUri": editor.uri("")}))
            .unwrap();
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, file: &str) -> String {
        format!("file://{}/{}", self.folder.display(), file.replace(' ', "%20").replace('é', "%C3%A9"))
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input).unwrap();
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.counter += 1;
        let request = Request::new(self.counter.into(), method.into(), params);
        Message::from(request).write(&mut self.input).unwrap();
        loop {
            if let Message::Response(response) = self.receive() {
                assert_eq!(response.id, self.counter.into());
                return response.response_result;
            }
        }
    }

    fn receive(&mut self) -> Message {
        let message = self.inbox.recv_timeout(Duration::from_secs(60)).expect("the server says nothing");
        if let Message::Notification(Notification { params, .. }) = &message {
            match (params["uri"].as_str(), params["diagnostics"].as_array()) {
                (Some(uri), Some(findings)) => _ = self.shown.insert(uri.into(), findings.clone()),
                _ => self.log.push(params["message"].as_str().unwrap().into()),
            }
        }
        message
    }

    /// Waits for the next findings of a file, of any version if `version` is `None`.
    pub fn next_findings(&mut self, file: &str, version: Option<i32>) -> Vec<Value> {
        let uri = self.uri(file);
        loop {
            if let Message::Notification(Notification { params, .. }) = self.receive()
                && params["uri"] == uri
                && version.is_none_or(|version| params["version"] == version)
            {
                return self.shown[&uri].clone();
            }
        }
    }

    /// Gives the file's findings.
    pub fn open(&mut self, file: &str, text: &str) -> Vec<Value> {
        self.counter += 1;
        let document =
            json!({"uri": self.uri(file), "languageId": "yaml", "version": self.counter, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
        self.next_findings(file, Some(self.counter))
    }

    /// Puts `text` in place of the range, or of everything if that is null. Gives the file's findings.
    pub fn edit(&mut self, file: &str, range: Value, text: &str) -> Vec<Value> {
        self.counter += 1;
        let change =
            if range.is_null() { json!({"text": text}) } else { json!({"range": range, "text": text}) };
        let document = json!({"uri": self.uri(file), "version": self.counter});
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": [change]}));
        self.next_findings(file, Some(self.counter))
    }

    /// What is on show for a file, once the server has answered all that was sent.
    pub fn findings(&mut self, file: &str) -> Vec<Value> {
        self.request("render/nothing", Value::Null).unwrap_err();
        self.shown.get(&self.uri(file)).cloned().unwrap_or_default()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

/// Columns of one line, all from 0.
pub fn range(line: usize, start: usize, end: usize) -> Value {
    json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}})
}
