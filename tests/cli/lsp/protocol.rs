//! The life of the server, and what must not stop it.

use super::*;

const BROKEN: &str = "components: {web: {ports: 70000}}";

#[test]
fn it_starts_and_ends_as_the_protocol_says() {
    let scratch = Scratch::new();
    let mut editor = Editor::spawn(RENDER.as_ref(), &scratch.path(""));
    assert_eq!(editor.request("shutdown", Value::Null).unwrap_err().code, -32002);
    let greeting = editor.request("initialize", json!({"capabilities": {}})).unwrap();
    assert_eq!(greeting["serverInfo"]["name"], "render");
    assert_eq!(editor.request("initialize", json!({})).unwrap_err().code, -32600);
    assert_eq!(editor.request("textDocument/rename", json!({})).unwrap_err().code, -32601);
    assert_eq!(editor.request("textDocument/hover", json!({"position": 1})).unwrap_err().code, -32602);
    assert_eq!(editor.request("shutdown", Value::Null).unwrap(), Value::Null);
    assert_eq!(editor.request("textDocument/hover", json!({})).unwrap_err().code, -32600);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.server.wait().unwrap().code(), Some(0));

    assert_eq!(pipe(&["lsp", "--stdio"], "").fails(1), "");
}

fn framed(body: impl ToString) -> Vec<u8> {
    let body = body.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

/// All that the server says to an editor that has these capabilities, opens `spec`, and then sends `bytes`.
fn conversation(capabilities: Value, spec: &str, bytes: impl FnOnce(&str) -> Vec<u8>) -> Vec<Value> {
    let scratch = Scratch::new();
    let uri = format!("file://{}", scratch.path("spec.yaml").display());
    let document = json!({"uri": uri, "languageId": "yaml", "version": 7, "text": spec});
    let input = [
        framed(json!({"id": "first", "method": "initialize", "params": {"capabilities": capabilities}})),
        framed(json!({"method": "initialized"})),
        framed(json!({"method": "textDocument/didOpen", "params": {"textDocument": document}})),
        bytes(&uri),
        framed(json!({"id": "last", "method": "shutdown"})),
    ];
    let said = scratch.pipe(&["lsp"], input.concat()).ok();
    let body = |message: &str| serde_json::from_str(message.split_once("\r\n\r\n").unwrap().1).unwrap();
    said.split("Content-Length: ").skip(1).map(body).collect()
}

#[test]
fn a_malformed_message_gets_an_error_and_does_not_stop_it() {
    const PARSE: i32 = -32700;
    const INVALID: i32 = -32600;
    for (bytes, expected) in [
        (framed("{not json"), json!([[null, PARSE]])),
        (framed(""), json!([[null, PARSE]])),
        (framed("[".repeat(100_000)), json!([[null, PARSE]])),
        (b"Content-Length: 2\r\n\r\n\xff\xfe".to_vec(), json!([[null, PARSE]])),
        (b"Content-Length: 4\r\n\r\n{\"a\": \"longer than it said\"}".to_vec(), json!([[null, PARSE]])),
        (b"Content-Length: 18446744073709551615\r\n\r\n".to_vec(), json!([[null, PARSE]])),
        (b"Content-Length: many\r\n\r\nstray \x00 bytes".to_vec(), json!([[null, PARSE]])),
        (b"content-length: 2\nno header\n\n{}".to_vec(), json!([[null, INVALID]])),
        (framed("[]"), json!([[null, INVALID]])),
        (framed(r#"["exit"]"#), json!([[null, INVALID]])),
        (framed(r#"{"id": 3}"#), json!([[3, INVALID]])),
        (framed(r#"{"id": "a", "method": 5}"#), json!([["a", INVALID]])),
        (framed(r#"{"id": 1.5, "method": "shutdown"}"#), json!([[1.5, INVALID]])),
        (framed(r#"{"id": {}, "method": "shutdown"}"#), json!([[null, INVALID]])),
        (framed(r#"{"id": 3, "method": "textDocument/hover"}"#), json!([[3, -32602]])),
        (framed(r#"{"id": 0, "result": null}"#), json!([])),
    ] {
        let said = conversation(json!({}), BROKEN, |_| bytes);
        let errors = said.iter().filter(|message| message["error"]["message"].is_string());
        assert_eq!(Value::from_iter(errors.map(|one| json!([one["id"], one["error"]["code"]]))), expected);
        assert!(
            said.iter().any(|one| one["params"]["diagnostics"][0]["code"] == "port-out-of-range"),
            "{said:?}"
        );
    }
}

#[test]
fn a_notification_with_wrong_parameters_is_logged() {
    let (_scratch, mut editor) = session(&[]);
    editor.notify("textDocument/didOpen", json!({"textDocument": 1}));
    editor.notify("textDocument/didChange", Value::Null);
    assert_eq!(brief(&editor.open("spec.yaml", BROKEN)), ["port-out-of-range:1"]);
    assert_eq!(editor.log.len(), 2, "{:?}", editor.log);
}

#[test]
fn an_editor_gets_only_what_it_says_that_it_can_take() {
    let spec = "components:\n  a: {expose: node, ports: {port: 80, nodePort: 30080}}\n  b: {expose: node, ports: {port: 80, nodePort: 30080}}\n  c: {expose: nod, ports: 80}\n";
    let questions = |uri: &str| {
        let ask = |(method, line, column): (&str, usize, usize)| {
            let range = range(line, column, column);
            let params = json!({"textDocument": {"uri": uri}, "position": range["start"], "range": range, "context": {"diagnostics": []}});
            framed(json!({"id": method, "method": format!("textDocument/{method}"), "params": params}))
        };
        [("hover", 1, 8), ("completion", 1, 15), ("codeAction", 3, 15)].map(ask).concat()
    };
    let forms = |capabilities: Value| {
        let said = conversation(capabilities, spec, questions);
        let answer = |id: &str| &said.iter().find(|message| message["id"] == id).unwrap()["result"];
        let published =
            &said.iter().find(|one| one["method"] == "textDocument/publishDiagnostics").unwrap()["params"];
        let clash =
            items(&published["diagnostics"]).iter().find(|one| one["code"] == "node-port-taken").unwrap();
        json!({
            "hover": answer("hover")["contents"]["kind"],
            "kind": answer("completion")[0]["kind"],
            "has actions": answer("first")["capabilities"]["codeActionProvider"] != false,
            "action": answer("codeAction")[0]["kind"],
            "marks preferred": answer("codeAction")[0].get("isPreferred").is_some(),
            "version": published["version"],
            "second place": [clash.get("relatedInformation").is_some(), clash["message"].as_str().unwrap().contains("spec.yaml:2: ")],
            "watches": said.iter().any(|one| one["method"] == "client/registerCapability"),
        })
    };
    let mut expected = json!({"hover": "plaintext", "kind": null, "has actions": false, "action": null,
        "marks preferred": false, "version": null, "second place": [false, true], "watches": false});
    for nothing in [
        json!({}),
        json!(null),
        json!({"textDocument": 1}),
        json!({"textDocument": {"hover": {"contentFormat": ["plaintext", "markdown"]}}}),
    ] {
        assert_eq!(forms(nothing), expected);
    }
    let mut capabilities = json!({});
    for (more, gained) in [
        (json!({"hover": {"contentFormat": ["markdown", "plaintext"]}}), json!({"hover": "markdown"})),
        (json!({"completion": {"completionItemKind": {"valueSet": [20]}}}), json!({"kind": 20})),
        (
            json!({"codeAction": {"codeActionLiteralSupport": {}}}),
            json!({"has actions": true, "action": "quickfix"}),
        ),
        (json!({"codeAction": {"isPreferredSupport": true}}), json!({"marks preferred": true})),
        (json!({"publishDiagnostics": {"versionSupport": true}}), json!({"version": 7})),
        (json!({"publishDiagnostics": {"relatedInformation": true}}), json!({"second place": [true, false]})),
    ] {
        json_patch::merge(&mut capabilities, &json!({"textDocument": more}));
        json_patch::merge(&mut expected, &gained);
        assert_eq!(forms(capabilities.clone()), expected);
    }
    assert_eq!(
        forms(json!({"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}}}))["watches"],
        true
    );
}

#[test]
fn plain_text_has_no_markdown_in_it() {
    let said = conversation(json!({}), "components:\n  web: {ports: 80, ignore: duplicate-key}\n", |uri| {
        let ask = |(method, column): (&str, usize)| {
            let params = json!({"textDocument": {"uri": uri}, "position": {"line": 1, "character": column}});
            framed(json!({"id": column, "method": format!("textDocument/{method}"), "params": params}))
        };
        [("hover", 3), ("hover", 30), ("completion", 9)].map(ask).concat()
    });
    let answer = |id: usize| &said.iter().find(|message| message["id"] == id).unwrap()["result"];
    for (id, start) in [(3, "apiVersion: v1\n"), (30, "duplicate-key\n")] {
        let text = answer(id)["contents"]["value"].as_str().unwrap();
        assert!(text.starts_with(start) && !text.contains("```") && !text.contains("**"), "{text}");
    }
    assert!(answer(9)[0]["documentation"].is_string());
}

#[test]
fn places_and_files_that_do_not_exist_get_an_empty_answer() {
    let (_scratch, mut editor) = session(&[]);
    editor.open("spec.yaml", BROKEN);
    let untitled = json!({"uri": "untitled:1", "languageId": "yaml", "version": 1, "text": BROKEN});
    editor.notify("textDocument/didOpen", json!({"textDocument": untitled}));
    for uri in [editor.uri("spec.yaml"), editor.uri("closed.yaml"), "untitled:1".into()] {
        let params = json!({"textDocument": {"uri": uri}, "position": {"line": 99, "character": 99}});
        assert_eq!(editor.request("textDocument/hover", params).unwrap(), Value::Null);
    }
    assert_eq!(brief(&editor.edit("spec.yaml", range(99, 7, 3), "\n# the end")), ["port-out-of-range:1"]);
}

#[test]
fn files_and_folders_that_vanish_do_not_stop_it() {
    let spec = format!("include: common.yaml\n{BROKEN}");
    let (scratch, mut editor) = session(&[("shop/common.yaml", "{}"), ("shop/spec.yaml", &spec)]);
    assert_eq!(brief(&editor.open("shop/spec.yaml", &spec)), ["port-out-of-range:2"]);
    std::fs::remove_dir_all(scratch.path("shop")).unwrap();
    editor.notify("workspace/didChangeWatchedFiles", json!({"changes": []}));
    assert_eq!(brief(&editor.next_findings("shop/spec.yaml", None)), ["invalid-include:1"]);
    std::fs::remove_dir_all(scratch.path("")).unwrap();
    assert_eq!(brief(&editor.edit("shop/spec.yaml", Value::Null, BROKEN)), ["port-out-of-range:1"]);
}

#[test]
fn every_question_is_answered_at_any_place_of_a_text_with_random_slips() {
    const SLIPS: [&str; 14] =
        ["", "\n", " ", ":", "- ", "[", "{", "}", "\"", "#", "é", "😀", "---\n", "# render: ignore "];
    let spec = "gateways: {edge: {ingress: nginx}}\ncomponents:\n  web:\n    ports: {http: 80}\n    route: [{host: a.example.com, via: edge}]\n";
    let (_scratch, mut editor) = session(&[("service.yaml", SERVICE), ("deployment.yaml", DEPLOYMENT)]);
    let mut random = seeded();
    for case in 0..case_count(90) {
        let (file, text) =
            [("spec.yaml", spec), ("service.yaml", SERVICE), ("ingress.yaml", INGRESS)][case % 3];
        let mut text = text.to_owned();
        for slip in [SLIPS[random.usize(..SLIPS.len())], SLIPS[random.usize(..SLIPS.len())], "¦"] {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            text.replace_range(start..text.floor_char_boundary(start + random.usize(..3)), slip);
        }
        for method in ["completion", "hover", "definition", "codeAction"] {
            ask(&mut editor, method, file, &text);
        }
        assert!(editor.findings(file).iter().all(|finding| finding["code"].is_string()), "{text}");
    }
}
