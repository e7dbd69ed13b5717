# From the repository's root: docker build --file docker/Dockerfile --tag beekeep .

# Both stages have one Debian release, since the binary links its glibc.
FROM rust:1.95-slim-bookworm AS build
# For librdkafka, OpenSSL, Cyrus SASL and Kerberos, which are built from source.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ make perl pkg-config \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/source/target,sharing=locked \
    cargo build --locked --release --bin beekeep \
    && install --strip target/release/beekeep /usr/local/bin/beekeep

FROM debian:bookworm-slim
# libgssapi is loaded only for Kerberos with HDFS or the metastore. The user has a name because those go by it otherwise.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libgssapi-krb5-2 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 beekeep \
    && useradd --uid 10001 --gid 10001 --create-home --no-log-init beekeep
COPY --from=build /usr/local/bin/beekeep /usr/local/bin/beekeep
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /home/beekeep
# Fails the build if the binary links a library that this stage lacks.
RUN ["beekeep", "--version"]
ENTRYPOINT ["beekeep"]
CMD ["--help"]
