FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --locked --release && cp target/release/folkmoot /usr/local/bin

# The sandbox downloads its Python and scripts' packages with pip.
FROM python:3.13-slim-bookworm
COPY --from=build /usr/local/bin/folkmoot /usr/local/bin/
RUN useradd --create-home --uid 1000 folkmoot && install --directory --owner folkmoot /cache /data
USER 1000
ENV FOLKMOOT_CACHE=/cache FOLKMOOT_STORE=/data/runs.db FOLKMOOT_WORKSPACES=/data/workspaces
VOLUME ["/cache", "/data"]
EXPOSE 7878
ENTRYPOINT ["folkmoot"]
CMD ["serve", "/teams", "--listen", "0.0.0.0:7878"]
