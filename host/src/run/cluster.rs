//! Wires a coordinator to its embedded worker and its local worker processes.

use crate::coordinator::{Coordinator, PlannedJob, memory_for_reducers};
use crate::job::{During, Fault, Notice, REJECTS_PATH, Result, Spec, limits};
use crate::net::{self, Endpoint, Keys, Role};
use crate::output;
use crate::worker::{Options, Worker, WorkerKind};
use futures_util::future::{join_all, join3};
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

/// Runs every step, commits the output, and only then lets the workers go. Blocks, on a runtime of
/// its own. `stop` makes it an `Interrupted` fault. If a step fails, `runs_again` says whether the
/// workers will be needed for another plan.
pub fn execute(
    job: Arc<PlannedJob>,
    stop: CancellationToken,
    stdout: &mut dyn Write,
    runs_again: impl FnOnce(&Fault) -> bool,
) -> Result<()> {
    let (spec, monitor, runtime) = (job.spec.clone(), job.monitor.clone(), net::runtime()?);
    let (keys, worker_keys) = match &spec.keys {
        Some(dir) => (Keys::read(dir, Role::Coordinator)?, Keys::read(dir, Role::Worker)?),
        None => Keys::generate()?,
    };
    let endpoint = {
        let _inside = runtime.enter();
        let address = spec.listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        Endpoint::bind(address, &keys, 2 * limits::FETCH_SOURCES, None)?
    };
    if spec.listen.is_some() {
        job.monitor.report().listen = Some(endpoint.address().to_string());
        monitor.post(Notice::Info(format!("workers can join at {}", endpoint.address())));
    }
    let held = |all: u64| {
        let for_reducers = memory_for_reducers(&job.config().plan).min(all / 4);
        for_reducers + job.inputs.key_bytes().min(all / 2)
    };
    let options = Options {
        join: endpoint.address().to_string(),
        listen: Some(SocketAddr::new(endpoint.address().ip(), 0)),
        threads: spec.threads,
        work_dir: Some(job.work.clone()),
        memory: spec.memory.map(|all| all - held(all)),
        sharers: spec.workers + usize::from(spec.threads != Some(0)),
        helper: spec.helper.clone(),
        ..Options::default()
    };
    let embedded = Worker {
        options,
        keys: worker_keys,
        kind: WorkerKind::Embedded(job.app.clone()),
        storage: job.storage.clone(),
    };
    let coordinator = Coordinator::new(job.clone(), &stop)?;

    let (parts, won) = mpsc::channel();
    let (over, dismissed) = (CancellationToken::new(), CancellationToken::new());
    let (coordinator, over, again) = (&coordinator, &over, &AtomicBool::new(false));
    let network = async move {
        let coordinate = async {
            let _ = parts.send(coordinator.run(&endpoint, &stop).await);
            over.cancelled().await;
            match again.load(SeqCst) {
                true => coordinator.release().await,
                false => coordinator.dismiss(&endpoint).await,
            }
            dismissed.cancel();
        };
        let children = run_children(&spec, &embedded, coordinator, over, &dismissed);
        join3(coordinate, run_embedded(&embedded, coordinator, over), children).await;
    };
    let result = std::thread::scope(|scope| {
        let _over = over.drop_guard_ref();
        let thread = std::thread::Builder::new().name("network".into());
        thread.spawn_scoped(scope, || runtime.block_on(network)).during(|| "start the network")?;
        let parts = won.recv().map_err(|_| Fault::engine("a bug in mr ended the job"))?;
        let parts = parts.inspect_err(|fault| again.store(runs_again(fault), SeqCst))?;
        let (rejects, parts): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|part| part.receipt.path.as_deref() == Some(REJECTS_PATH));
        if let Some(path) = &job.spec.rejects {
            output::write_rejects(path, &rejects, &job.storage)?;
        }
        job.destination.commit(job.config(), &parts, &job.storage, stdout)
    });
    runtime.shutdown_timeout(limits::GOODBYE_WAIT);
    coordinator.close(&result);
    result
}

async fn run_embedded(worker: &Worker, coordinator: &Coordinator, over: &CancellationToken) {
    if worker.options.threads != Some(0)
        && let Err(fault) = worker.work(over).await
    {
        coordinator.fail(fault);
    }
}

/// Keeps the processes of `--workers` running until the job is `over`, and kills any that is left
/// once the workers are `dismissed`. They are like `model`.
async fn run_children(
    spec: &Spec,
    model: &Worker,
    coordinator: &Coordinator,
    over: &CancellationToken,
    dismissed: &CancellationToken,
) {
    let keep_running = async || {
        let mut restarts = 0;
        while !over.is_cancelled() {
            let status =
                run_child(model, coordinator, dismissed).await.during(|| "run a worker process")?;
            // Only one that was killed may fare better the next time.
            if !matches!(status.code(), None | Some(0)) || restarts == limits::CHILD_RESTARTS {
                return Err(Fault::engine(format!("a worker process ended with {status}")));
            }
            restarts += 1;
        }
        Ok(())
    };
    let run_one =
        |_| async { keep_running().await.unwrap_or_else(|fault| coordinator.fail(fault)) };
    join_all((0..spec.workers).map(run_one)).await;
}

async fn run_child(
    model: &Worker,
    coordinator: &Coordinator,
    kill: &CancellationToken,
) -> io::Result<ExitStatus> {
    let Options { join, listen, work_dir, memory, sharers, helper, .. } = &model.options;
    let mut command = Command::new(helper.as_deref().unwrap_or("mr".as_ref()));
    command.args(["worker", "--child", &sharers.to_string(), "--join", join]);
    command.args(listen.map(|address| format!("--listen={address}")));
    command.args(memory.map(|bytes| format!("--memory={bytes}")));
    command.args(work_dir.iter().flat_map(|dir| ["--work-dir".as_ref(), dir.as_os_str()]));
    // In a group of its own, it leaves Ctrl-C to the coordinator.
    command.stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0).kill_on_drop(true);
    let mut child = command.spawn()?;
    let mut lifeline = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    // If it has died already, its status says more than this error would.
    let _ = lifeline.write_all((serde_json::to_string(&model.keys)? + "\n").as_bytes()).await;
    let pid = child.id().unwrap_or_default();
    tokio::select! {
        status = child.wait() => return status,
        () = kill.cancelled() => {}
        () = stays_away(coordinator, pid) => {}
    }
    // Its scratch folder goes with the job's.
    child.start_kill()?;
    child.wait().await
}

/// Ends once the process has not been among the job's workers for a while, as a frozen one is not.
async fn stays_away(coordinator: &Coordinator, pid: u32) {
    let mut away = Duration::ZERO;
    while away < limits::CHILD_ABSENCE {
        tokio::time::sleep(limits::HEARTBEAT).await;
        away = if coordinator.has_worker(pid) { Duration::ZERO } else { away + limits::HEARTBEAT };
    }
}
