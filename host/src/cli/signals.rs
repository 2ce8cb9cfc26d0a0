//! Takes over the process's signals. Only the command line does this; the library leaves them alone.

use std::io;

use futures_util::{StreamExt, stream};
use tokio::signal::unix::SignalKind;

use crate::process::signals::{INTERRUPTING, Signal};
use crate::wrap::Signals;

/// Takes over these signals at once, and yields each as it arrives.
pub fn listen(signals: &[Signal]) -> io::Result<Signals> {
    let mut streams = Vec::new();
    for &signal in signals {
        let mut arrivals = tokio::signal::unix::signal(SignalKind::from_raw(signal.as_raw()))?;
        let arrivals = stream::poll_fn(move |context| arrivals.poll_recv(context));
        streams.push(arrivals.map(move |()| signal));
    }
    Ok(stream::select_all(streams).boxed())
}

/// Takes over SIGINT, SIGTERM and SIGHUP at once; the future ends when one arrives.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    let mut signals = listen(&INTERRUPTING)?;
    Ok(async move {
        signals.next().await;
    })
}
