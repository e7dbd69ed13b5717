//! Serves the metrics, and the health and readiness checks.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use super::recorder::Recorder;
use crate::error::{Error, Result};
use crate::events::Events;

/// Clients cannot take the load's file descriptors, nor keep others out for long.
const MOST_CONNECTIONS: usize = 32;
const LONGEST_CONNECTION: Duration = Duration::from_secs(5);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// Serves until it is dropped. Its runtime is its own, so that busy storage clients cannot delay a check.
pub struct Server {
    _runtime: Runtime,
}

impl Server {
    pub fn start(address: &str, recorder: Arc<Recorder>, events: &Events) -> Result<Self> {
        let start = || -> io::Result<(Runtime, SocketAddr)> {
            let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
            let listener = runtime.block_on(TcpListener::bind(address))?;
            let bound = listener.local_addr()?;
            runtime.spawn(serve(listener, recorder));
            Ok((runtime, bound))
        };
        let (runtime, bound) = start().map_err(|error| {
            Error::usage(format!("cannot serve metrics at {address}"))
                .because(error)
                .next("give --metrics a free port, at an address of this machine")
        })?;
        events.notice(format!("serving metrics at http://{bound}/metrics"));
        Ok(Self { _runtime: runtime })
    }
}

async fn serve(listener: TcpListener, recorder: Arc<Recorder>) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            continue;
        };
        let recorder = recorder.clone();
        let service = service_fn(move |request: Request<_>| {
            std::future::ready(Ok::<_, Infallible>(answer(request.uri().path(), &recorder)))
        });
        let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        tokio::spawn(async move {
            // What goes wrong here is the client's to report.
            let _ = tokio::time::timeout(LONGEST_CONNECTION, connection).await;
            drop(place);
        });
    }
}

fn answer(path: &str, recorder: &Recorder) -> Response<String> {
    let check = |passes, otherwise: &str| match passes {
        true => (StatusCode::OK, "ok\n".to_owned()),
        false => (StatusCode::SERVICE_UNAVAILABLE, format!("{otherwise}\n")),
    };
    let (status, body) = match path {
        "/metrics" => (StatusCode::OK, recorder.samples().to_string()),
        "/health" => check(recorder.is_healthy(Instant::now()), "the load has long been silent"),
        "/ready" => check(recorder.is_ready(), "no table is being loaded"),
        _ => (StatusCode::NOT_FOUND, "there are /metrics, /health and /ready\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"));
    response
}
