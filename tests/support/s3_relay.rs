//! Stands between a client and the S3 server, to see each request and to spoil, delay or forge its answer.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

/// A whole HTTP reply. An empty one hangs up.
pub type Answer = Vec<u8>;

pub struct Call {
    /// The request line and the headers.
    pub head: String,
    pub body: Vec<u8>,
    server: String,
}

impl Call {
    /// Whether the request line has the method and `part`.
    pub fn is(&self, method: &str, part: &str) -> bool {
        self.head.lines().next().is_some_and(|line| line.starts_with(method) && line.contains(part))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.head, name)
    }

    /// Has the real server carry it out.
    pub fn pass_on(&self) -> Answer {
        let mut server = BufReader::new(TcpStream::connect(&self.server).unwrap());
        let request = [self.head.as_bytes(), b"connection: close\r\n\r\n", &self.body].concat();
        let _ = server.get_mut().write_all(&request);
        // SeaweedFS does not always hang up when it is asked to, so the answer's own end must be found.
        let Ok(Some(head)) = read_head(&mut server) else { return Answer::new() };
        let mut body = Vec::new();
        if self.is("HEAD", "") || head.starts_with("HTTP/1.1 204") {
            return head.into();
        } else if let Some(length) = header(&head.to_lowercase(), "content-length") {
            let _ = server.take(length.parse().unwrap()).read_to_end(&mut body);
        } else {
            while !body.ends_with(b"\r\n0\r\n\r\n") && server.read_until(b'\n', &mut body).is_ok_and(|read| read > 0) {}
        }
        [head.into_bytes(), body].concat()
    }
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

/// With the empty line that ends it. None if the peer hangs up first.
fn read_head(peer: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if peer.read_line(&mut head)? == 0 {
            return Ok(None);
        }
    }
    Ok(Some(head))
}

/// `status` may go on with header lines.
pub fn answer(status: &str, body: &str) -> Answer {
    format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}", body.len()).into()
}

pub fn refusal(status: &str, code: &str) -> Answer {
    answer(status, &format!("<?xml version=\"1.0\"?>\n  <Error><Code>{code}</Code><Message>No.</Message></Error>"))
}

/// The endpoint of a way to the server at `endpoint`.
pub fn s3_relay(endpoint: &str, relay: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> String {
    listen("http", endpoint, move |client, server| serve(client, server, &relay))
}

/// The same for a way with TLS that changes nothing, and its self-signed certificate in PEM.
pub fn s3_behind_tls(endpoint: &str, host: &str) -> (String, String) {
    let (tls, certificate) = super::tls::self_signed(host);
    let endpoint = listen("https", endpoint, move |client, server| {
        let mut socket = client.try_clone()?;
        let Ok(client) = tls.accept(client) else {
            // Servers answer plain HTTP with an alert or a page, where OpenSSL by itself only hangs up.
            const UNEXPECTED_MESSAGE: [u8; 7] = [21, 3, 3, 0, 2, 2, 10];
            socket.write_all(&UNEXPECTED_MESSAGE)?;
            return io::copy(&mut socket, &mut io::sink()).map(drop);
        };
        serve(client, server, &Call::pass_on)
    });
    (endpoint, certificate)
}

fn listen(
    scheme: &str,
    endpoint: &str,
    serve: impl Fn(TcpStream, String) -> io::Result<()> + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = format!("{scheme}://{}", listener.local_addr().unwrap());
    let (server, serve) = (endpoint.trim_start_matches("http://").to_owned(), Arc::new(serve));
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (server, serve) = (server.clone(), serve.clone());
            std::thread::spawn(move || serve(client, server));
        }
    });
    own
}

/// Answers one request.
fn serve(client: impl Read + Write, server: String, relay: &dyn Fn(&Call) -> Answer) -> io::Result<()> {
    let mut client = BufReader::new(client);
    let Some(mut head) = read_head(&mut client)? else { return Ok(()) };
    head.truncate(head.len() - 2);
    let mut call = Call { head, body: Vec::new(), server };
    call.body = vec![0; call.header("content-length").map_or(0, |length| length.parse().unwrap())];
    client.read_exact(&mut call.body)?;
    client.get_mut().write_all(&relay(&call)).and_then(|()| client.get_mut().flush())
}
