//! An app that leaves programs for its steps, and revises its plan, is held to the rules.

use super::Standing;
use crate::support::Dir;

#[test]
fn a_revised_plan_gets_the_draft_and_a_task_can_change_neither() {
    let dir = Dir::new();
    for fault in ["", "declare-in-task", "schema"] {
        let args = format!("--param fault={fault} --catalog catalog.toml");
        dir.write("in", "a\n").write("catalog.toml", "[secret]\npath = 'in'");
        assert_eq!(dir.run("reviser", &args).ok().text(), "4\trevised\n");
    }
}

#[test]
fn operations_past_the_limit_and_wild_counts_harm_no_job() {
    let dir = Dir::new();
    assert_eq!(dir.run("reviser", "--param fault=operations").ok().text(), "4\trevised\n");
    let report = dir.report();
    let listed = report["operations"].as_array().unwrap();
    assert_eq!(listed.iter().filter(|it| it["name"] == "pass").count(), 10_000);
    assert_eq!([&listed[1]["rows_in"], &listed[1]["rows_out"]], [u64::MAX, 2]);
}

#[test]
fn each_broken_rule_is_named_and_harms_no_worker() {
    let mut standing = Standing::start("");
    standing.dir.write("in", "a\n").write("catalog.toml", "[secret]\npath = 'in'");
    for (fault, kind, says) in [
        ("no-such-step", "protocol", "a step that it does not have"),
        ("no-such-source", "protocol", "a source that it does not have"),
        ("revise-last", "protocol", "a plan that has ended"),
        ("program", "protocol", "outside a task"),
        ("partitions", "protocol", "outside a task"),
        ("skip-input", "protocol", "outside a task"),
        ("many-steps", "quota", "steps"),
        ("many-sources", "quota", "sources in a step"),
        ("large", "quota", "bytes in the programs"),
        ("large-draft", "quota", "a limit of the sandbox"),
        ("long-name", "quota", "bytes in a name"),
        ("watch-nothing", "protocol", "its running operation"),
        ("short", "protocol", "while revising its plan"),
        ("output", "protocol", "it changed its outputs"),
        ("input", "protocol", "it reads more than before"),
        ("gone", "protocol", "whose output is gone"),
        ("endless", "quota", "its revised plans take over"),
    ] {
        let args = format!("--param fault={fault} --catalog catalog.toml");
        standing.run("reviser", &args).exits(3).says(says);
        assert_eq!(standing.dir.report()["error"]["kind"], kind, "{fault}");
    }
    standing.is_healthy();
}
