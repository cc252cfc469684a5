//! Data sets from Rust.

use super::{MARKER, lake};
use crate::support::{MR, app};
use mr::{ErrorKind, Job, Table};

#[test]
fn a_program_gives_tables_or_a_catalog() {
    let dir = lake();
    let job = Job::new(app("spy")).compiler(MR).work_dir(dir.path("work")).param("input", "csv");
    let table = Table::new(dir.path("SECRET.parquet").to_str().unwrap()).fields(["id", "amount"]);
    let run = |job: Job| {
        let mut result = Vec::new();
        let report = job.for_author(true).run_into(&mut result);
        let result = String::from_utf8(result).unwrap();
        assert!(!format!("{report:?}{result}").contains(MARKER), "{report:?}");
        (result.lines().filter(|line| line.starts_with("record")).count(), report.error)
    };

    assert_eq!(run(job.clone().catalog(dir.path("catalog.toml"))), (2, None));
    assert_eq!(run(job.clone().table("csv", table.clone().equal("tenant", ["acme"]))), (2, None));
    assert_eq!(run(job.clone().table("csv", table.clone().equal("id", [4, 10]))), (1, None));
    assert_eq!(
        run(job.clone().table("csv", table.clone().equal("tenant", ["' or ''='"]))),
        (0, None)
    );
    let filters = ["id =", "", " "].map(|it| table.clone().filter(it));
    for refused in filters.into_iter().chain([table.hide(["emial"])]) {
        assert_eq!(run(job.clone().table("csv", refused)).1.unwrap().kind, ErrorKind::Usage);
    }
}
