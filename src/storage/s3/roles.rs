//! Has object_store supply the keys: those that are stated, or those of a role, which it fetches and renews.

use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AwsCredentialProvider};
use object_store::client::{self, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService};
use object_store::{ClientOptions, RetryConfig};

use super::identity::SET_KEYS;
use super::settings::{DEFAULT_REGION, S3Settings};
use crate::error::{Error, Result};
use crate::net::{Body, HttpClient, Proxy, Timeout, Trust};

const LARGEST_REPLY: usize = 1 << 20;

pub fn key_provider(settings: &S3Settings, trust: &Trust) -> Result<AwsCredentialProvider> {
    // A container's agent and the machine's own are local, and speak plain HTTP.
    let proxy = if settings.identity.is_web_identity() { Proxy::FromEnvironment } else { Proxy::None };
    let client = RoleClient(HttpClient::new(trust, proxy, LARGEST_REPLY)?, settings.idle_timeout);
    let builder = AmazonS3Builder::new()
        .with_bucket_name(&settings.bucket)
        .with_region(settings.region.as_deref().unwrap_or(DEFAULT_REGION))
        .with_retry(RetryConfig { max_retries: 3, retry_timeout: settings.retry_timeout / 2, ..RetryConfig::default() })
        .with_http_connector(client);
    let builder = settings.identity.options.iter().fold(builder, |it, (key, value)| it.with_config(*key, value));
    let store = builder.build().map_err(|error| {
        Error::usage(format!("cannot use the bucket {}", settings.bucket))
            .because(error)
            .next(format!("set {SET_KEYS}"))
    })?;
    Ok(store.credentials().clone())
}

/// So that a role's keys are fetched under the same limits as objects.
#[derive(Clone, Debug)]
struct RoleClient(HttpClient, Duration);

impl HttpConnector for RoleClient {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<client::HttpClient> {
        Ok(client::HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for RoleClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let request = request.map(|body| Body::Memory(body.as_bytes().cloned().unwrap_or_default()));
        let reply = self.0.exchange(request, Timeout::Idle(self.1)).await;
        reply.map(|reply| reply.map(Into::into)).map_err(|fault| HttpError::new(HttpErrorKind::Connect, fault))
    }
}
