# Secondkey behind nginx. docs/deployment.md says what .env and tls/ must hold.
name: secondkey

x-secondkey: &secondkey
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env # the connectors' secrets too
  environment:
    DATABASE_URL: postgresql://secondkey:${POSTGRES_PASSWORD:?}@postgres/secondkey
    REDIS_URL: redis://redis
    SECONDKEY_PUBLIC_URL: ${SECONDKEY_PUBLIC_URL:?}
    SECONDKEY_SECRET_KEY: ${SECONDKEY_SECRET_KEY:?}
    SECONDKEY_SIGNING_KEY: ${SECONDKEY_SIGNING_KEY:?}
    SECONDKEY_TRUSTED_PROXIES: "*" # only nginx has a published port
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 60s

services:
  web:
    <<: *secondkey
    command: [web, --host, 0.0.0.0]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8000/readyz", timeout=15)
      interval: 15s
      timeout: 20s
      start_period: 60s

  actions:
    <<: *secondkey
    command: [worker, --queue, actions]

  background:
    <<: *secondkey
    command: [worker, --queue, background]

  scheduler:
    <<: *secondkey
    command: [scheduler]

  proxy:
    image: nginx:1.28
    ports: ["443:443"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/nginx/tls:ro
    depends_on:
      web: { condition: service_healthy, restart: true }
    restart: unless-stopped

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=200, -c, jit=off, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_USER: secondkey
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, secondkey]
      interval: 5s
      retries: 20
    restart: unless-stopped

  redis:
    image: valkey/valkey:8
    command: [valkey-server, --save, ""]
    restart: unless-stopped

volumes:
  database:
