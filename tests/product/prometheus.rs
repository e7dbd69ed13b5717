//! A real Prometheus, and its `promtool`.

use std::io::Write;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::Stack;

/// The status and the text. None if nothing answers.
pub fn get(url: &str, query: &[(&str, &str)]) -> Option<(u16, String)> {
    let url = url::Url::parse_with_params(url, query).unwrap();
    let reply = reqwest::blocking::Client::builder().no_proxy().build().unwrap().get(url).send().ok()?;
    Some((reply.status().as_u16(), reply.text().ok()?))
}

#[track_caller]
pub fn assert_promtool_passes(arguments: &[&str], input: &str) {
    let mut command = Command::new(Stack::shared().prometheus().join("promtool"));
    command.args(arguments).current_dir(super::in_project(""));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{said}\n{input}");
}

/// It scrapes one target, and is killed when this is dropped.
pub struct Prometheus {
    child: Child,
    address: String,
    _folder: TempDir,
}

impl Prometheus {
    pub fn scraping(target: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let job =
            json!({ "job_name": "beekeep", "scrape_interval": "1s", "static_configs": [{ "targets": [target] }] });
        std::fs::write(folder.path().join("prometheus.yml"), json!({ "scrape_configs": [job] }).to_string()).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = Command::new(Stack::shared().prometheus().join("prometheus"));
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn"]);
        let child = command.arg(format!("--web.listen-address={address}")).current_dir(&folder).spawn().unwrap();
        Self { child, address, _folder: folder }
    }

    /// The values that `expression` has now. There are none until the server is up.
    pub fn values(&self, expression: &str) -> Vec<f64> {
        let reply = get(&format!("http://{}/api/v1/query", self.address), &[("query", expression)]);
        let Some((status, text)) = reply.filter(|(status, _)| *status != 503) else { return Vec::new() };
        assert_eq!(status, 200, "{expression}: {text}");
        let found: Value = serde_json::from_str(&text).unwrap();
        let series = found["data"]["result"].as_array().unwrap();
        series.iter().map(|it| it["value"][1].as_str().unwrap().parse().unwrap()).collect()
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
