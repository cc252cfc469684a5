//! Jobs against an S3 server that misbehaves, holds unusual keys or needs more settings.

use super::s3::job_at;
use super::s3_mock::{Action, Mock};
use crate::support::{Dir, Ran, free_address, run};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};

/// A job that copies the lines of its input.
fn copy(s3: &Mock, dir: &Dir, args: &str) -> Command {
    job_at(&s3.endpoint, dir, "grep", &format!("--param pattern=. {args}"))
}

fn read(s3: &Mock, url: &str) -> Ran {
    run(&mut copy(s3, &Dir::new(), &format!("'{url}'")))
}

/// Runs a job from `in` to the prefix `out`.
fn write(s3: &Mock, out: &str, env: &[(&str, &str)]) -> Ran {
    s3.put([("in", "line\n")]);
    let args = format!("s3://data/in -o s3://data/{out}");
    run(copy(s3, &Dir::new(), &args).envs(env.iter().copied()))
}

#[test]
fn a_commit_outlasts_more_refusals_than_a_few_retries_would() {
    let refused = AtomicU32::new(0);
    let s3 = Mock::start(move |request| match request.completes() {
        true if refused.fetch_add(1, Relaxed) < 8 => Action::Refuse(503, "SlowDown"),
        _ => Action::Serve,
    });
    write(&s3, "out", &[]).ok();
    assert_eq!(s3.text("out/part-00000"), "line\n");
}

#[test]
fn a_request_of_any_kind_that_gets_no_answer_is_sent_again() {
    let seen = Mutex::new(std::collections::HashSet::new());
    let s3 = Mock::start(move |request| {
        let kind = (request.method.clone(), request.query.keys().next().cloned());
        if seen.lock().unwrap().insert(kind) { Action::StaySilent } else { Action::Serve }
    });
    // With one attempt, nothing else would repeat a request.
    write(&s3, "out", &[("AWS_READ_TIMEOUT", "700ms"), ("AWS_MAX_ATTEMPTS", "1")]).ok();
    assert_eq!(s3.text("out/part-00000"), "line\n");
}

#[test]
fn a_prefix_may_look_like_an_error_but_a_real_one_is_retried() {
    let failed = AtomicBool::new(false);
    let s3 = Mock::start(move |request| match request.completes() && !failed.swap(true, Relaxed) {
        true => Action::Refuse(200, "InternalError"),
        false => Action::Serve,
    });
    write(&s3, "InternalError/SlowDown", &[]).ok();
    assert_eq!(s3.text("InternalError/SlowDown/part-00000"), "line\n");
}

#[test]
fn unusual_keys_are_read_and_folder_markers_are_not() {
    let s3 = Mock::start(|_| Action::Serve);
    s3.put([
        ("in/", ""),
        ("in//a & é", "1\n"),
        ("in/b//c", "2\n"),
        ("in/b/c", "3\n"),
        ("in/d\te", "4\n"),
    ]);
    s3.put([("in/../hidden", "5\n"), ("both", ""), ("both/a.txt", "6\n"), ("empty", "")]);
    assert_eq!(read(&s3, "s3://data/in").ok().text(), "1\n2\n3\n4\n");
    assert_eq!(read(&s3, "s3://data/in/b//c").ok().text(), "2\n");
    assert_eq!(read(&s3, "s3://data/both").ok().text(), "6\n");
    assert_eq!(read(&s3, "s3://data/empty").ok().text(), "");
}

#[test]
fn patterns_and_s3a_urls_name_objects_as_they_would_files() {
    let s3 = Mock::start(|_| Action::Serve);
    s3.put([
        ("l/1/a.txt", "a\n"),
        ("l/1/b.log", "b\n"),
        ("l/2/x/c.txt", "c\n"),
        ("l/2/_d.txt", "d\n"),
    ]);
    s3.put([("l[1]", "e\n"), ("cut/.mr-output-v1", ""), ("cut/part-00000", "f\n")]);
    for (url, lines) in [
        ("s3://data/l/*/*.txt", "a\n"),
        ("s3://data/l/**/*.txt", "a\nc\n"),
        ("s3://data/l/[2-9]", "c\n"),
        ("s3://data/l/?/_*", "d\n"),
        ("s3://data/l[1]", "e\n"),
        ("s3://data/cut/part-*", "f\n"),
        ("s3a://data/l", "a\nb\nc\n"),
    ] {
        assert_eq!(read(&s3, url).ok().text(), lines, "{url}");
    }
    read(&s3, "s3://data/l/*.csv").exits(4).says("s3://data/l/*.csv");
    read(&s3, "s3://data/cu*").exits(4).says("_SUCCESS");
    let job = |args| run(&mut copy(&s3, &Dir::new(), args));
    job("s3a://data/l -o s3://data/l/out").exits(2).says("inside the input");
    job("s3a://data/l/1 -o s3a://data/out").ok();
    assert_eq!(s3.text("out/part-00000"), "a\nb\n");
}

#[test]
fn the_advice_fits_the_failure() {
    for (status, code, exit, advice) in [
        (403, "InvalidAccessKeyId", 4, "AWS_ACCESS_KEY_ID"),
        (403, "AccessDenied", 4, "policy"),
        (404, "NoSuchBucket", 4, "the bucket's name"),
        (403, "RequestTimeTooSkewed", 1, "clock"),
        (400, "ExpiredToken", 4, "expired"),
        (503, "SlowDown", 1, "busy"),
    ] {
        let s3 = Mock::start(move |_| Action::Refuse(status, code));
        let ran = run(copy(&s3, &Dir::new(), "s3://data/in").env("AWS_MAX_ATTEMPTS", "2"));
        let ran = ran.exits(exit).says(advice);
        assert_eq!(ran.stderr.contains("AWS_ACCESS_KEY_ID"), code == "InvalidAccessKeyId");
    }
    let (dir, nobody) = (Dir::new(), format!("http://{}", free_address()));
    let ran = run(job_at(&nobody, &dir, "wc", "s3://data/in").env("AWS_MAX_ATTEMPTS", "2"));
    assert!(!ran.exits(1).says("AWS_ENDPOINT_URL").stderr.contains("AWS_ACCESS_KEY_ID"));
    for (name, value) in
        [("AWS_MAX_ATTEMPTS", "0"), ("AWS_SESSION_TOKEN", "a\n"), ("AWS_REGION", "a\n")]
    {
        run(job_at(&nobody, &dir, "wc", "s3://data/in").env(name, value)).exits(2);
    }
}

#[test]
fn a_bucket_in_another_region_is_followed_there() {
    let s3 =
        Mock::start(|request| match request.headers["authorization"].contains("/eu-west-1/") {
            true => Action::Serve,
            false => Action::Refuse(301, "PermanentRedirect"),
        });
    write(&s3, "out", &[]).ok();
    assert_eq!(s3.text("out/part-00000"), "line\n");
}

#[test]
fn a_servers_own_certificate_authority_is_trusted_only_if_it_is_named() {
    let ((s3, certificate), dir) = (Mock::start_with_tls(), Dir::new());
    dir.write("ca.pem", certificate).write("empty.pem", "");
    let with = |name| write(&s3, "out", &[("AWS_CA_BUNDLE", dir.path(name).to_str().unwrap())]);
    write(&s3, "out", &[]).exits(1).says("AWS_CA_BUNDLE");
    with("empty.pem").exits(2).says("no certificates");
    with("absent.pem").exits(2).says("absent.pem");
    with("ca.pem").ok();
}

#[test]
fn a_profile_gives_what_the_variables_do_not() {
    let signed = Arc::new(Mutex::new(String::new()));
    let last = signed.clone();
    let s3 = Mock::start(move |request| {
        let token = request.headers.get("x-amz-security-token");
        *last.lock().unwrap() = format!("{} {token:?}", request.headers["authorization"]);
        Action::Serve
    });
    s3.put([("in", "line\n")]);
    let dir = Dir::new();
    dir.write(".aws/config", "# a comment\n[profile work]\nregion = ap-south-1\n");
    let keys = |id| format!("aws_access_key_id = {id}\naws_secret_access_key = secret\n");
    let (default, work) = (keys("HOME"), keys("WORK"));
    dir.write(
        ".aws/credentials",
        format!(
            "[default]\n{default}[work]\n{work}aws_session_token=a#b;c=\n[role]\n{work}role_arn=x\n"
        ),
    );
    let job = |profile: &str, key: &str| {
        let mut job = copy(&s3, &dir, "s3://data/in");
        job.envs([
            ("AWS_PROFILE", profile),
            ("AWS_ACCESS_KEY_ID", key),
            ("AWS_SECRET_ACCESS_KEY", key),
        ]);
        run(&mut job)
    };
    for (profile, key, parts) in [
        ("work", "", ["=WORK/", "/ap-south-1/", "a#b;c="]),
        ("work", "OWN", ["=OWN/", "/ap-south-1/", "None"]),
        ("", "", ["=HOME/", "/us-east-1/", "None"]),
    ] {
        job(profile, key).ok();
        let signed = signed.lock().unwrap();
        assert!(parts.iter().all(|part| signed.contains(part)), "{signed}");
    }
    job("role", "").exits(2).says("export-credentials");
}

#[test]
fn resume_refuses_another_jobs_output_before_any_task_and_accepts_its_own() {
    let (s3, dir) = (Mock::start(|_| Action::Serve), Dir::new());
    s3.put([("a", "one\n"), ("b", "two\n")]);
    let job =
        |input| run(&mut copy(&s3, &dir, &format!("s3://data/{input} -o s3://data/out --resume")));
    job("a").ok();
    job("b").exits(2).says("another job wrote it");
    assert_eq!(dir.report()["attempts"], serde_json::json!([]));
    job("a").ok();
}

#[test]
fn of_two_jobs_that_find_a_prefix_empty_only_one_commits() {
    for (inputs, flags) in [(["a", "b"], ""), (["a", "a"], ""), (["a", "b"], "--resume")] {
        let both = Barrier::new(2);
        let s3 = Mock::start(move |request| {
            if request.method == "PUT" && request.key == "out/.mr-output-v1" {
                both.wait();
            }
            Action::Serve
        });
        s3.put([("a", "a\n"), ("b", "b\n")]);
        let dirs = [Dir::new(), Dir::new()];
        let jobs = [0, 1].map(|at| {
            let args = format!("s3://data/{} -o s3://data/out {flags}", inputs[at]);
            copy(&s3, &dirs[at], &args).stderr(Stdio::piped()).spawn().unwrap()
        });
        let [first, second] = jobs.map(|job| Ran::from(job.wait_with_output().unwrap()));
        let (at, won, lost) =
            if first.code == Some(0) { (0, first, second) } else { (1, second, first) };
        won.ok();
        lost.exits(2).says("another job wrote it");
        assert_eq!(s3.text("out/part-00000"), format!("{}\n", inputs[at]));
    }
}

#[test]
fn a_server_without_conditional_writes_is_used_only_on_request() {
    let s3 = Mock::start(|request| match request.headers.contains_key("if-none-match") {
        true => Action::Refuse(501, "NotImplemented"),
        false => Action::Serve,
    });
    write(&s3, "out", &[("AWS_MAX_ATTEMPTS", "1")]).exits(1).says("AWS_CONDITIONAL_PUT=disabled");
    write(&s3, "out", &[("AWS_CONDITIONAL_PUT", "disabled")]).ok();
    assert_eq!(s3.text("out/part-00000"), "line\n");
}

#[test]
fn nothing_is_written_below_a_table_whose_log_names_its_files() {
    let s3 = Mock::start(|_| Action::Serve);
    s3.put([("lake/d/_delta_log/0.json", "{}"), ("i/metadata/v1.metadata.json", "{}")]);
    write(&s3, "lake/d/day=1/hour=2", &[]).exits(2).says("s3://data/lake/d/").says("a Delta table");
    write(&s3, "i/data", &[]).exits(2).says("an Iceberg table");
    write(&s3, "lake/other", &[]).ok();
}

#[test]
fn the_default_profile_is_honoured_or_refused() {
    let (meant, other) = (Mock::start(|_| Action::Serve), Mock::start(|_| Action::Serve));
    meant.put([("in", "meant\n")]);
    other.put([("in", "other\n")]);
    let job = |config: &str, env: &[(&str, &str)]| {
        let dir = Dir::new();
        dir.write(
            ".aws/config",
            config.replace("MEANT", &meant.endpoint).replace("OTHER", &other.endpoint),
        );
        let mut job = copy(&other, &dir, "s3://data/in");
        // Whatever becomes of the profile, no request leaves this machine.
        job.env("HTTPS_PROXY", &other.endpoint).env("AWS_MAX_ATTEMPTS", "1");
        run(job.envs(env.iter().copied()))
    };
    let keys = "aws_access_key_id = a\naws_secret_access_key = b\n";
    let no_keys = [("AWS_ACCESS_KEY_ID", ""), ("AWS_SECRET_ACCESS_KEY", "")];
    for config in [
        "[default]\nrole_arn = x\nsource_profile = base\n".into(),
        "[profile default]\nsso_session = x\n".into(),
        "[default]\ncredential_process = x\n".into(),
        format!("[default]\n{keys}role_arn = x\n"),
        format!("[default]\n{keys}sso_start_url = x\n"),
    ] {
        job(&config, &no_keys).exits(2).says("profile `default`").says("export-credentials");
        job(&config, &[]).ok();
    }
    job("[default\n", &[]).exits(2).says(".aws/config");
    job("[default]\nservices = x\n", &[]).exits(2).says("[services x]");
    for variable in ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"] {
        job("", &[(variable, "work")]).exits(2).says("no AWS profile `work`");
    }
    for config in [
        "[default]\n  endpoint_url = MEANT\n  region = x\n",
        "[default]\nendpoint_url = MEANT\nsts =\n  endpoint_url = OTHER\n",
        "[default]\nendpoint_url = OTHER\nservices = own\n\
         [services own]\ns3 =\n  endpoint_url = MEANT\nsqs =\n  endpoint_url = OTHER\n",
    ] {
        assert_eq!(job(config, &[("AWS_ENDPOINT_URL", "")]).ok().text(), "meant\n", "{config}");
        assert_eq!(job(config, &[]).ok().text(), "other\n", "the variable comes first");
    }
}
