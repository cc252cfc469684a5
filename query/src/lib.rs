//! The query runtime: Apache DataFusion as an app.

pub mod functions;
pub mod session;
pub mod sql;
