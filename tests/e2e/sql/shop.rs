//! Small tables in the shape of TPC-H's, and a query like its ninth, whose answer is known.

use crate::support::Dir;
use std::collections::BTreeMap;
use std::fmt::Write;

pub const TABLES: [&str; 6] = ["part", "supplier", "partsupp", "orders", "lineitem", "nation"];

pub const PROFITS: &str = "
    select nation, year, sum(amount) as profit
    from (
        select n_name as nation, extract(year from o_orderdate)::int as year,
               l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity as amount
        from part, supplier, lineitem, partsupp, orders, nation
        where s_suppkey = l_suppkey and ps_suppkey = l_suppkey and ps_partkey = l_partkey
          and p_partkey = l_partkey and o_orderkey = l_orderkey and s_nationkey = n_nationkey
          and p_name like '%green%'
    ) as sales
    group by nation, year
    order by nation, year desc";

/// By nation and year.
pub struct Profits(BTreeMap<(u32, u32), f64>);

/// `FLAG NAME=NAME.csv` for each table.
pub fn flags(flag: &str) -> String {
    TABLES.map(|name| format!("{flag} {name}={name}.csv")).join(" ")
}

/// Writes the tables as CSV.
pub fn write(dir: &Dir) -> Profits {
    let table = |name: &str, header: &str, count: u32, row: &mut dyn FnMut(u32) -> String| {
        let mut text = format!("{header}\n");
        (0..count).for_each(|key| writeln!(text, "{}", row(key)).unwrap());
        dir.write(&format!("{name}.csv"), text);
    };
    let colour = |part: u32| ["dark green", "red", "greenish"][part as usize % 3];
    let supplier = |part: u32, choice: u32| (part + 7 * choice) % 40;
    let cost = |part: u32, supplier: u32| f64::from(part * 31 + supplier * 17) / 100.0;
    let year = |order: u32| 1992 + order % 7;
    table("nation", "n_nationkey,n_name", 5, &mut |key| format!("{key},nation {key}"));
    table("supplier", "s_suppkey,s_nationkey", 40, &mut |key| format!("{key},{}", key % 5));
    table("part", "p_partkey,p_name", 200, &mut |key| format!("{key},{}", colour(key)));
    table("partsupp", "ps_partkey,ps_suppkey,ps_supplycost", 800, &mut |row| {
        let (part, supplier) = (row / 4, supplier(row / 4, row % 4));
        format!("{part},{supplier},{:.2}", cost(part, supplier))
    });
    table("orders", "o_orderkey,o_orderdate", 1_500, &mut |key| {
        format!("{key},{}-03-{}", year(key), 10 + key % 19)
    });
    let (mut rng, mut profits) = (fastrand::Rng::with_seed(9), BTreeMap::new());
    let header = "l_orderkey,l_partkey,l_suppkey,l_quantity,l_extendedprice,l_discount";
    table("lineitem", header, 6_000, &mut |row| {
        let (order, part, quantity) = (row / 4, rng.u32(..200), rng.u32(1..50));
        let supplier = supplier(part, rng.u32(..4));
        let [price, discount] =
            [rng.u32(..9_000_000), rng.u32(..11)].map(|it| f64::from(it) / 100.0);
        if colour(part).contains("green") {
            *profits.entry((supplier % 5, year(order))).or_default() +=
                price * (1.0 - discount) - cost(part, supplier) * f64::from(quantity);
        }
        format!("{order},{part},{supplier},{quantity},{price:.2},{discount:.2}")
    });
    Profits(profits)
}

impl Profits {
    /// `csv` may be several parts, each with a header.
    #[track_caller]
    pub fn assert_in(&self, csv: &[u8]) {
        let mut expected = Vec::from_iter(&self.0);
        expected.sort_by_key(|&(&(nation, year), _)| (nation, std::cmp::Reverse(year)));
        let lines = str::from_utf8(csv).unwrap().lines();
        let rows: Vec<_> = lines.filter(|&line| line != "nation,year,profit").collect();
        assert_eq!(rows.len(), expected.len());
        for (row, ((nation, year), profit)) in rows.into_iter().zip(expected) {
            let (group, sum) = row.rsplit_once(',').unwrap();
            assert_eq!(group, format!("nation {nation},{year}"));
            assert!((sum.parse::<f64>().unwrap() - profit).abs() < 1e-3, "{row}, not {profit}");
        }
    }
}
