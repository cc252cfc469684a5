//! A batch or a declaration that breaks the rules is the app's fault.

use super::columnar;
use crate::support::Dir;
use serde_json::json;

#[test]
fn each_broken_rule_is_named() {
    let dir = Dir::new();
    dir.write("t.csv", "s\nab\n");
    for (param, kind, says) in [
        ("fault=rows", "protocol", "differ in length"),
        ("fault=offsets", "protocol", "`offsets` do not ascend"),
        ("fault=negative", "protocol", "`offsets` do not ascend"),
        ("fault=utf8", "protocol", "not UTF-8"),
        ("fault=validity", "protocol", "`validity` has fewer bits"),
        ("fault=fewer", "protocol", "fewer arrays"),
        ("fault=more", "protocol", "more arrays"),
        ("fault=index", "protocol", "outside its dictionary"),
        ("fault=undeclared", "protocol", "needs `next-rows`"),
        ("fault=huge", "quota", "bytes in a batch"),
        ("fault=repeats --app-output 20MB", "quota", "emitted more than"),
        ("'fields=s=decimal(99,0)'", "protocol", "over 76 digits"),
        ("'condition=1 null'", "protocol", "neither a field nor an earlier node"),
        ("'condition=all 0'", "protocol", "neither a field nor an earlier node"),
    ] {
        columnar(&dir, &format!("t.csv -o out --param {param}")).says(says);
        assert_eq!(dir.report()["error"]["kind"], json!(kind), "{param}");
        assert!(!dir.path("out").exists());
    }
    columnar(&dir, "t.csv --param 'fields=;' --param show=rows --param fault=undeclared")
        .says("it has no columns");
}
