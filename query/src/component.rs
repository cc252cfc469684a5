//! The runtime as a component. The host appends the query to it, as a file, or makes it the
//! partner of a script.

use crate::host::wit::mr::app::partner;
use crate::host::wit::{self, Guest, Manifest, Step};
use crate::{app, script, sql, task};
use datafusion::common::Result;

const QUERY_FILE: &str = "/etc/query";

struct Runtime;

fn query() -> String {
    String::from_utf8_lossy(&std::fs::read(QUERY_FILE).unwrap_or_default()).into_owned()
}

fn explained<T>(result: Result<T>) -> Result<T, String> {
    result.map_err(|error| sql::explain(&query(), &error))
}

impl Guest for Runtime {
    fn describe() -> Manifest {
        app::describe(&query())
    }

    fn plan() -> Result<Vec<Step>, String> {
        explained(app::plan(&query()))
    }

    fn run_map(_step: u32, source: u32) -> Result<(), String> {
        explained(task::map(source))
    }

    fn run_reduce(_step: u32) -> Result<(), String> {
        explained(task::reduce())
    }

    fn show_key(_step: u32, _key: Vec<u8>) -> String {
        String::new()
    }

    fn serve() -> Result<(), String> {
        script::serve(&partner::request()).map(|answer| partner::reply(&answer))
    }
}

wit::export!(Runtime);
