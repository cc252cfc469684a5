//! The page in a real browser.

use super::operations::{JOINS, TABLES, shop};
use super::{HTML, Stalled, count};
use crate::support::{Dir, Process, app, prose, root, run, wait_for};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{ChildStdout, Stdio};
use std::time::Duration;

struct Browser {
    process: Process,
    answers: BufReader<ChildStdout>,
}

impl Browser {
    fn start(dir: &Dir) -> Browser {
        let mut command = dir.command("python3");
        command.arg(root().join("tests/e2e/status/browser.py"));
        let mut process = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let answers = BufReader::new(process.0.stdout.take().unwrap());
        Browser { process, answers }
    }

    fn ask(&mut self, verb: &str, argument: &str) -> Value {
        writeln!(self.process.0.stdin.as_ref().unwrap(), "{}", json!([verb, argument])).unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        serde_json::from_str(&answer).expect("the browser answers")
    }

    fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.ask("texts", selector)).unwrap()
    }

    #[track_caller]
    fn wait_for(&mut self, selector: &str, text: &str) {
        let what = format!("{text:?} in {selector}");
        wait_for(&what, || self.texts(selector).into_iter().find(|shown| shown.contains(text)));
    }

    /// Runs `mr run` with `args`, and opens the page that it saved.
    fn open_saved(&mut self, dir: &Dir, args: &str) {
        run(&mut dir.mr(&format!("run --report page.html {args}"))).ok();
        self.ask("open", &format!("file://{}", dir.path("page.html").display()));
    }

    /// For a person to look at, under `target/tmp`.
    fn shoot(&mut self, name: &str) {
        self.ask("shoot", &format!("{}/{name}.png", env!("CARGO_TARGET_TMPDIR")));
    }

    /// Looks at the page on a desktop, a tablet and a phone, light and dark.
    #[track_caller]
    fn assert_readable(&mut self, name: &str) {
        for (width, scheme) in [
            ("1240", "dark"),
            ("1050", "light"),
            ("890", "dark"),
            ("710", "light"),
            ("390", "dark"),
            ("390", "light"),
            ("1240", "light"),
        ] {
            self.ask("width", width);
            self.ask("scheme", scheme);
            self.shoot(&format!("{name}-{width}-{scheme}"));
            assert_eq!(self.ask("flaws", ""), json!([]), "at {width} pixels, {scheme}");
        }
    }

    fn assert_markup_is_text(&mut self) {
        self.wait_for("#counters td", HTML);
        self.wait_for("#skipped pre", &format!("panicked on in/{HTML}:2\n  {HTML}"));
        assert_eq!(self.texts("img"), [""; 0]);
        assert_eq!(self.ask("complaints", ""), json!([]));
    }
}

impl Drop for Browser {
    /// The script closes Chromium when its input ends.
    fn drop(&mut self) {
        drop(self.process.0.stdin.take());
        let _ = self.process.0.wait();
    }
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn the_page_follows_a_job_that_loses_a_worker() {
    let job = Stalled::start("--report page.html");
    let mut browser = Browser::start(&job.dir);
    let url = format!("http://{}/", job.address);
    browser.ask("open", &url);
    browser.wait_for("#steps td", "0 / 3");
    browser.wait_for("#status", "waiting for workers");
    browser.wait_for("#notice", &job.listen);

    let worker = job.worker();
    browser.wait_for("#steps td", "2 / 3");
    browser.wait_for("#timeline rect.open", "map-0-2 running");
    browser.assert_markup_is_text();
    assert_eq!(browser.texts("rect.lost"), [""; 0]);

    drop(worker);
    browser.wait_for("#timeline rect.lost", "map-0-2 lost");
    browser.wait_for("#attempts tr", "map-0-2");
    assert_eq!(count(&job.report(), "lost"), 1);
    assert_eq!(browser.texts("#attempts .tag"), ["lost", "output lost", "output lost"]);
    browser.wait_for("#losses td", "it fell silent");
    browser.assert_readable("status-lost");

    // A refresh keeps the page's nodes, and so any text that the reader has selected.
    browser.ask("evaluate", "getSelection().selectAllChildren(document.querySelector('h1 small'))");
    let requests = browser.ask("requests", "");
    let requests = requests.as_array().unwrap();
    assert_eq!(requests[0], url);
    assert!(requests[1..].iter().all(|it| *it == format!("{url}sections")), "{requests:?}");

    let _workers = [job.worker(), job.worker()];
    browser.wait_for("#attempts .legend", "3 tasks ran again");
    assert_eq!(browser.ask("evaluate", "getSelection().toString()"), "mr");
    let dir = job.interrupt();
    browser.wait_for("#status", "failed");
    browser.ask("open", &format!("file://{}", dir.path("page.html").display()));
    browser.wait_for("#status", "failed");
    browser.assert_markup_is_text();
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn a_saved_page_shows_three_tasks_or_five_thousand() {
    let dir = Dir::new();
    dir.write("in", &prose(1, 10_000_000, 5_000)[..4_990 * 2_000]);
    let mut browser = Browser::start(&dir);
    for (tasks, args) in [("3", "4990kB --reducers 1"), ("5,000", "2kB --reducers 10 --workers 2")]
    {
        browser.open_saved(&dir, &format!("--app '{}' in --split-size {args}", app("wc")));
        assert_eq!(browser.texts("dd")[1], format!("{tasks} / {tasks}"));
        assert!(browser.texts("#timeline rect").len() >= 3);
        browser.assert_readable(&format!("status-{tasks}"));
    }
}

/// An address that leads to `server`, with 300 ms of delay each way.
fn slow_link(server: String) -> String {
    fn relay(mut from: TcpStream, mut to: TcpStream) {
        let mut bytes = vec![0; 1 << 20];
        while let Ok(len @ 1..) = from.read(&mut bytes) {
            std::thread::sleep(Duration::from_millis(300));
            let _ = to.write_all(&bytes[..len]);
        }
        let _ = to.shutdown(Shutdown::Write);
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for client in listener.incoming().map(Result::unwrap) {
            let Ok(server) = TcpStream::connect(&server) else { return };
            let back = (server.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(|| relay(client, server));
            std::thread::spawn(|| relay(back.0, back.1));
        }
    });
    address
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn a_distant_page_shows_a_frozen_coordinator_and_does_not_miss_the_end() {
    let job = Stalled::start("");
    let mut browser = Browser::start(&job.dir);
    browser.ask("open", &format!("http://{}/", slow_link(job.address.clone())));
    browser.wait_for("#status", "waiting for workers");
    job.signal(Signal::STOP);
    browser.wait_for("#status", "not answering");
    browser.wait_for("#notice", "No news from the coordinator since");
    job.signal(Signal::CONT);
    browser.wait_for("#status", "waiting for workers");
    job.interrupt();
    browser.wait_for("#status", "failed");

    // Each of these ends at another point of the page's cycle, the first before it has asked at all.
    for turn in 0..3 {
        let job = Stalled::start("");
        browser.ask("open", &format!("http://{}/", slow_link(job.address.clone())));
        std::thread::sleep(Duration::from_millis(700) * turn);
        job.interrupt();
        browser.wait_for("#error", "the job was interrupted");
    }

    let job = Stalled::start("");
    browser.ask("open", &format!("http://{}/", job.address));
    job.signal(Signal::KILL);
    browser.wait_for("#status", "ended or out of reach");
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn the_page_names_the_slow_line_of_a_script_with_two_joins() {
    let dir = shop();
    let mut browser = Browser::start(dir.write("job.py", JOINS));
    browser.open_saved(&dir, &format!("--app job.py {TABLES}"));
    browser.wait_for("#slowest", "Slowest line: job.py:5, with ");
    browser.wait_for("#operations tr", "filterjob.py:5kept = orders.filter(slow)not compiled");
    let rows = browser.texts("#operations tr:has-text('filter(slow)') td.n");
    assert_eq!(rows[..2], ["3,000", "1,000"]);
    for line in ["joinjob.py:6", "joinjob.py:7"] {
        browser.wait_for("#operations tr", line);
    }
    browser.assert_readable("status-operations");
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn the_page_says_what_a_job_was_given_and_what_it_really_did() {
    let dir = shop();
    let mut browser = Browser::start(&dir);
    dir.write("t/day=1/a.csv", "n\n1\n")
        .write("t/day=2/a.csv", "n\n".to_owned() + &"2\n".repeat(500));
    dir.write("catalog.toml", "[days]\npath = 't'\n[unused]\npath = 'orders.csv'");
    dir.write("q.sql", "select n, count(*) from days where day = $day group by n");
    let query = "--app q.sql --catalog catalog.toml --param day=1 --reducers 3";
    browser.open_saved(&dir, query);
    assert_eq!(browser.texts("dd")[2], "4 B", "the other day is skipped");
    assert_eq!(browser.texts("#trial, .skewed"), [""; 0]);
    assert_eq!(browser.texts("#partitions rect").len(), 1);
    browser.open_saved(&dir, &format!("{query} --first 5 --where 'n > 0'"));
    assert_eq!(browser.texts("#trial"), ["trial: the first 5 records"]);
    assert_eq!(
        browser.texts(".facts > span")[..3],
        ["Tables days", "Where n > 0", "Parameters day=1"]
    );

    dir.write("numbers", "12\n");
    browser.open_saved(&dir, &format!("--app '{}' numbers", app("countdown")));
    browser.wait_for("#steps td", "12 rounds");
    let count = |tasks: &String| tasks.split(' ').next().unwrap().parse::<u32>().unwrap();
    let of_steps: u32 = browser.texts("#steps [data-label=Tasks]").iter().map(count).sum();
    assert_eq!(of_steps, count(&browser.texts("dd")[1]));
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn a_live_page_shows_true_progress_and_stops_with_its_job() {
    let (home, dir) = (Dir::new(), Dir::new());
    let mut browser = Browser::start(&home);
    dir.write("in", "hot ".to_owned() + &prose(1, 2_000, 300));
    let fault = "--param fault=loop --param phase=reduce --param on=hot";
    let job = Stalled::watch(dir, "faulty", &format!("{fault} --reducers 2"));
    let _workers = [job.worker(), job.worker()];
    browser.ask("open", &format!("http://{}/", job.address));
    browser.wait_for("#steps td", "1 / 2");
    assert_eq!(browser.ask("evaluate", "document.querySelector('progress.reduce').value"), 0.5);
    assert_eq!(browser.texts("dd")[1], "2 / 3");

    job.interrupt();
    browser.wait_for("#notice", "The page no longer updates");
    assert_eq!(browser.texts("#status"), ["failed"]);

    let dir = Dir::new();
    dir.write("in", "5\n");
    let job = Stalled::watch(dir, "countdown", "--param stall=2");
    let _worker = job.worker();
    browser.ask("open", &format!("http://{}/", job.address));
    browser.wait_for("#steps td", "3 rounds");
    assert!(!browser.texts("dd")[1].contains('/'), "the total is not known yet");
}
