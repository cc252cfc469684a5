//! The tools: `describe`, `query`, `run`, and `guide`, which teaches `run`.

use super::child::{self, Bounds, Ended};
use super::result;
use crate::job::limits::{MCP_SCRIPT_BYTES, MCP_WAITING};
use crate::job::{Catalog, Report};
use crate::storage::CallerFolder;
use bytesize::ByteSize;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::process::Command;
use tokio::sync::{OnceCell, Semaphore};
use tokio_util::sync::CancellationToken;

/// A client may cut a tool's description at 2 KB, so the guide to scripts is a tool's answer.
const GUIDE: &str = include_str!("guide.md");
const ABOUT_QUERY: &str = include_str!("query.md");
const ABOUT_RUN: &str = include_str!("run.md");

const TOOLS: [&str; 4] = ["describe", "query", "run", "guide"];

/// How a line starts that the model may not see, but the server's log must have.
const FOR_OPERATOR: &str = "warning: for the operator: ";

/// Long enough to build the runtimes from source on a slow machine.
const SETUP_TIME: Duration = Duration::from_secs(3600);

pub struct Options {
    pub mr: PathBuf,
    /// It was read from a file.
    pub catalog: Catalog,
    /// For every `mr run`.
    pub flags: Vec<OsString>,
    pub timeout: Duration,
    pub result_rows: usize,
    pub result_bytes: usize,
    pub runs: usize,
}

pub struct Tools {
    options: Options,
    stop: CancellationToken,
    /// A permit for each call that runs, and for each that runs or waits.
    running: Semaphore,
    admitted: Semaphore,
    prepared: OnceCell<()>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Describe {
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Run {
    script: String,
    first: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    sql: String,
    first: Option<u64>,
}

/// The texts of an answer, or of a failure.
type Answer = Result<Vec<String>, Vec<String>>;

impl Tools {
    pub fn new(options: Options, stop: CancellationToken) -> Tools {
        let (running, admitted) =
            (Semaphore::new(options.runs), Semaphore::new(options.runs + MCP_WAITING));
        Tools { options, stop, running, admitted, prepared: OnceCell::new() }
    }

    /// Compiles the runtimes, if they are new, so that no call's time goes on that.
    pub async fn prepare(&self) {
        let set_up = async || {
            let folder = CallerFolder::new()?;
            let mut command = Command::new(&self.options.mr);
            command.args(["setup"]);
            let bounds = Bounds { folder: folder.path(), stdout_bytes: 0, time: SETUP_TIME };
            child::run(command, bounds, self.stop.cancelled()).await
        };
        let show_failure = async || match set_up().await {
            Ok(ended) if !ended.is_success => eprint!("{}", ended.stderr),
            _ => {}
        };
        self.prepared.get_or_init(show_failure).await;
    }

    /// Once `stop` is cancelled, this is soon.
    pub async fn wait_until_idle(&self) {
        self.prepare().await;
        let _ = self.running.acquire_many(self.options.runs as u32).await;
    }

    async fn call(&self, tool: &str, arguments: Value, cancelled: &CancellationToken) -> Answer {
        if tool == "guide" {
            return Ok(vec![GUIDE.into()]);
        }
        let _admitted =
            self.admitted.try_acquire().or(fail("too many calls are waiting; try again later"))?;
        let turn = async {
            if tool != "describe" {
                self.prepare().await;
            }
            self.running.acquire().await
        };
        let _running = tokio::select! {
            permit = turn => permit,
            () = cancelled.cancelled() => return fail("the call was cancelled"),
        };
        let folder = CallerFolder::new().map_err(explain)?;
        match tool {
            "run" => {
                let Run { script, first } = parse(arguments)?;
                self.run(&folder.path().join("script.py"), script, first, cancelled).await
            }
            "query" => {
                let Query { sql, first } = parse(arguments)?;
                self.run(&folder.path().join("query.sql"), sql, first, cancelled).await
            }
            _ => self.describe(parse(arguments)?, folder.path(), cancelled).await,
        }
    }

    async fn describe(
        &self,
        call: Describe,
        folder: &Path,
        cancelled: &CancellationToken,
    ) -> Answer {
        let catalog = &self.options.catalog;
        if let Some(name) = call.name.as_ref().filter(|it| !catalog.data_sets.contains_key(*it)) {
            return fail(&catalog.missing(name).explain(false).to_string());
        }
        let mut texts = Vec::new();
        let mut room = self.options.result_bytes;
        for name in
            catalog.data_sets.keys().filter(|it| call.name.as_ref().is_none_or(|name| name == *it))
        {
            if room == 0 {
                texts.push("The rest is cut: describe the other data sets by name.".into());
                break;
            }
            let mut command = self.command("describe");
            command.args(["--", name]);
            let ended = self.child(command, folder, cancelled).await?;
            let mut text = String::from_utf8_lossy(&ended.stdout.start).into_owned();
            if !ended.is_success {
                eprint!("{}", ended.stderr);
                text = format!("{name}: it cannot be read; the server's log says why");
            } else if ended.stdout.is_cut {
                text += "\nThe list of fields is cut here.";
            }
            room = room.saturating_sub(text.len());
            texts.push(text);
        }
        Ok(vec![texts.join("\n")])
    }

    /// `app` is where the `code` is to be written, in the call's folder.
    async fn run(
        &self,
        app: &Path,
        code: String,
        first: Option<u64>,
        cancelled: &CancellationToken,
    ) -> Answer {
        if code.len() > MCP_SCRIPT_BYTES {
            return fail(&format!("the code is longer than {}", ByteSize(MCP_SCRIPT_BYTES as u64)));
        }
        let folder = app.parent().expect("it is in a folder");
        let report = folder.join("report.json");
        std::fs::write(app, code).map_err(explain)?;
        let mut command = self.command("run");
        command
            .args(["--for-author", "--quiet", "--output-format=jsonl"])
            .args(&self.options.flags);
        command.arg("--app").arg(app).arg("--report").arg(&report);
        command.args(first.map(|count| format!("--first={count}")));
        let ended = self.child(command, folder, cancelled).await?;
        let logs_all = std::env::var_os("MR_LOG").is_some();
        for line in ended.stderr.lines().filter(|it| logs_all || it.starts_with(FOR_OPERATOR)) {
            eprintln!("{line}");
        }
        let report =
            std::fs::read(report).and_then(|json| Ok(serde_json::from_slice::<Report>(&json)?));
        let report = report.map_err(explain)?;
        let texts = result::texts(&ended, &report, self.options.result_rows);
        if ended.is_success { Ok(texts) } else { Err(texts) }
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(&self.options.mr);
        command.args([verb, "--catalog"]).args(&self.options.catalog.file);
        command
    }

    async fn child(
        &self,
        command: Command,
        folder: &Path,
        cancelled: &CancellationToken,
    ) -> Result<Ended, Vec<String>> {
        let bounds =
            Bounds { folder, stdout_bytes: self.options.result_bytes, time: self.options.timeout };
        let stopped = async {
            tokio::select!(() = cancelled.cancelled() => (), () = self.stop.cancelled() => ())
        };
        child::run(command, bounds, stopped).await.map_err(explain)
    }

    fn list(&self) -> Vec<Tool> {
        let names: Vec<_> = self.options.catalog.data_sets.keys().collect();
        let Options { timeout, result_rows, result_bytes, .. } = self.options;
        let describe = "Lists each data set with its size, and its fields: a line for each, with its \
                        kind, its values in the first rows, and after # any note on its meaning. \
                        Call this before you write a query or a script.";
        let guide = "Teaches the scripts that `run` takes, with examples. Read it before your first script.";
        let limits = format!(
            "A call may take {}, and shows up to {result_rows} rows or {}.",
            humantime::format_duration(timeout),
            ByteSize(result_bytes as u64),
        );
        let sql = json!({"type": "string", "description": "One query, in PostgreSQL's dialect"});
        let name = json!({"type": "string", "enum": names, "description": "Only this data set"});
        let script = json!({"type": "string", "description": "Python source that defines `job`"});
        let first = json!({
            "type": "integer",
            "minimum": 0,
            "description": "For a quick trial: read only this many rows of each data set",
        });
        vec![
            tool("describe", describe.into(), json!({"name": name}), &[]),
            tool(
                "query",
                format!("{ABOUT_QUERY}\n{limits}"),
                json!({"sql": sql, "first": first}),
                &["sql"],
            ),
            tool(
                "run",
                format!("{ABOUT_RUN}\n{limits}"),
                json!({"script": script, "first": first}),
                &["script"],
            ),
            tool("guide", guide.into(), json!({}), &[]),
        ]
    }

    fn instructions(&self) -> String {
        let each =
            self.options.catalog.data_sets.iter().map(|(name, set)| match set.about.as_str() {
                "" => format!("\n- {name}"),
                about => format!("\n- {name}: {about}"),
            });
        let start = "Answer questions about these data sets: call `describe` for their fields, and \
                     then `query` with SQL. For what SQL cannot say, `run` takes a Python script.";
        start.to_owned() + &each.collect::<String>()
    }
}

fn tool(name: &'static str, about: String, properties: Value, required: &[&str]) -> Tool {
    let schema = [
        ("type", json!("object")),
        ("properties", properties),
        ("required", json!(required)),
        ("additionalProperties", json!(false)),
    ];
    let schema: serde_json::Map<_, _> =
        schema.into_iter().map(|(key, it)| (key.into(), it)).collect();
    Tool::new(name, about, schema)
        .annotate(ToolAnnotations::new().read_only(true).open_world(false))
}

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T, Vec<String>> {
    serde_json::from_value(arguments).or_else(|error| fail(&format!("bad arguments: {error}")))
}

fn fail<T>(why: &str) -> Result<T, Vec<String>> {
    Err(vec![format!("error: {why}")])
}

/// The cause may name a path, so only the server's log gets it.
fn explain(error: io::Error) -> Vec<String> {
    let why = match error.kind() {
        ErrorKind::TimedOut => "the call ran past its time limit",
        ErrorKind::Interrupted => "the call was cancelled",
        _ => {
            eprintln!("error: a call ended without a result: {error}");
            "the call ended without a result; it may have needed too much memory"
        }
    };
    vec![format!("error: {why}")]
}

pub struct Server(pub Arc<Tools>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("mr", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.0.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !TOOLS.contains(&&*request.name) {
            return Err(ErrorData::invalid_params(
                format!("the tools are `{}`", TOOLS.join("`, `")),
                None,
            ));
        }
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let blocks = |texts: Vec<String>| texts.into_iter().map(ContentBlock::text).collect();
        Ok(match self.0.call(&request.name, arguments, &context.ct).await {
            Ok(texts) => CallToolResult::success(blocks(texts)).into(),
            Err(texts) => CallToolResult::error(blocks(texts)).into(),
        })
    }
}
