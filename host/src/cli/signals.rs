//! Ctrl-C and its kin.

use tokio::signal::unix::{SignalKind, signal};

/// Takes over SIGINT, SIGTERM and SIGHUP at once; the future ends when one arrives.
pub fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    let [interrupt, terminate, hang_up] = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ]
    .map(signal);
    let (mut interrupt, mut terminate, mut hang_up) = (interrupt?, terminate?, hang_up?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}
