//! `mr sql`: a job whose app is the query on the command line.

use super::run::{self, Code, JobArgs};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  mr sql 'select city, sum(amount) from input group by city' orders.csv
  mr sql 'select * from a join b using (id)' --input a=orders/ --input b=customers.csv
  mr sql 'select * from orders where day >= $since' --catalog lake.toml --param since=2026-01-01

The unnamed input is the table `input`. A query in a file runs with `mr run --app query.sql`.";

/// Run a SQL query over some input
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// One query that only reads, in PostgreSQL's dialect
    #[arg(value_name = "QUERY", allow_hyphen_values = true)]
    query: String,
    #[command(flatten)]
    job: JobArgs,
}

pub fn run(Args { query, job }: Args) -> ExitCode {
    run::run_code(&Code::Query(query), job)
}
