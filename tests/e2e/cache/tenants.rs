//! Tenants that share a cache learn nothing of each other's results.

use super::ran;
use crate::support::Dir;

/// The tasks that acme's job runs after globex's, and why. `share` gives the flags for a tenant.
fn seen_by_acme(amount: u32, share: fn(&Dir, &str) -> String) -> (Vec<u64>, Vec<String>) {
    let dir = Dir::new();
    let rows = [("globex", 500), ("acme", amount)].map(|(tenant, amount)| {
        dir.write(&format!("{tenant}.csv"), format!("amount\n{amount}\n"));
        format!("{tenant},{amount}\n")
    });
    dir.write("all.csv", format!("tenant,amount\n{}", rows.concat()));
    let job = |tenant| {
        let flags = "--param key=amount --reducers 1 --cache c --cache-explain";
        dir.run("groupby", &format!("{} {flags}", share(&dir, tenant))).ok()
    };
    job("globex");
    let said = job("acme").says("holds no earlier run").stderr;
    let reasons = said.lines().filter(|line| line.contains("not in the cache"));
    let seen = (ran(&dir), reasons.map(String::from).collect());
    job("acme");
    assert!(ran(&dir).iter().all(|&tasks| tasks == 0), "a tenant finds its own results");
    seen
}

fn catalog(dir: &Dir, text: String) -> String {
    dir.write("catalog.toml", text);
    "--catalog catalog.toml".into()
}

#[test]
fn a_right_guess_at_another_tenants_result_looks_like_a_wrong_one() {
    let shares: [fn(&Dir, &str) -> String; 5] = [
        |dir, it| catalog(dir, format!("t = {{ path = 'all.csv', where.tenant = '{it}' }}")),
        |dir, it| catalog(dir, format!("t.path = '{it}.csv'")),
        |dir, it| {
            catalog(dir, "t.path = 'all.csv'".into()) + &format!(" --where \"tenant = '{it}'\"")
        },
        |dir, it| {
            catalog(dir, "acme.path = 'acme.csv'\nglobex.path = 'globex.csv'".into()) + " " + it
        },
        |_, it| format!("{it}.csv --for-author"),
    ];
    for share in shares {
        assert_eq!(seen_by_acme(500, share), seen_by_acme(499, share));
    }
}

#[test]
fn a_table_that_both_may_read_does_not_show_what_the_other_asked_of_it() {
    let dir = Dir::new();
    dir.write("public.csv", "k\na\n");
    for tenant in ["globex", "acme"] {
        let flags = catalog(&dir, format!("public.path = 'public.csv'\nown.path = '{tenant}'"));
        dir.run("groupby", &format!("public {flags} --param key=k --cache c")).ok();
        assert!(!ran(&dir).contains(&0));
    }
}
