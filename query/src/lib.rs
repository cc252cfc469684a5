//! The query runtime: Apache DataFusion as an app.
//!
//! | When | What | Modules |
//! |---|---|---|
//! | Planning | From text to a logical plan | `sql`, `functions`, `session` |
//! | Planning | From a script's verbs to a logical plan | `script` |
//! | Planning | From that to a physical plan | `planner` |
//! | Planning | From that to steps, each with a program | `steps`, `program`, `codec` |
//! | In a task | Running a share of the plan | `task`, `input` |
//! | Both | Each operation's line, rows and time | `operations` |
//! | Both | The wall | `app`, `component`, `host`, `batches`, `types` |

pub mod app;
mod batches;
#[cfg(target_family = "wasm")]
mod clock;
mod codec;
#[cfg(target_family = "wasm")]
mod component;
pub mod functions;
#[cfg(target_family = "wasm")]
mod heap;
pub mod host;
mod input;
mod limits;
#[cfg(target_family = "wasm")]
mod no_zstd;
pub mod operations;
mod planner;
mod program;
pub mod script;
pub mod session;
pub mod sql;
mod steps;
mod task;
mod types;
