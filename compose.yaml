# A server and two workers, on PostgreSQL and Temporal. See docs/guides/deployment.md.
name: folkmoot

x-folkmoot: &folkmoot
  build: .
  restart: unless-stopped
  # Longer than the time that Folkmoot gives its runs to finish.
  stop_grace_period: 40s
  environment:
    # The database is reached only over this file's own network.
    FOLKMOOT_STORE: postgres://folkmoot@postgres/folkmoot?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    FOLKMOOT_TOKEN: ${FOLKMOOT_TOKEN:?set FOLKMOOT_TOKEN}
  volumes:
    - ${TEAMS:-./examples/patterns}:/teams:ro
    - cache:/cache
    - data:/data
  depends_on:
    postgres: { condition: service_healthy }
    temporal: { condition: service_healthy }

services:
  server:
    <<: *folkmoot
    command: serve /teams --listen 0.0.0.0:7878 --temporal temporal:7233
    ports: ["127.0.0.1:7878:7878"]

  worker:
    <<: *folkmoot
    command: worker /teams --temporal temporal:7233
    deploy: { replicas: 2 }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: folkmoot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username folkmoot
      interval: 2s
      retries: 30

  temporal:
    image: temporalio/temporal
    restart: unless-stopped
    command: server start-dev --headless --ip 0.0.0.0 --db-filename /home/temporal/temporal.db
    volumes: ["temporal:/home/temporal"]
    healthcheck:
      test: temporal operator cluster health
      interval: 2s
      retries: 30

volumes:
  cache:
  data:
  postgres:
  temporal:
