# Copy example.env to .env, fill it in, and run `docker compose up -d` in this folder.
name: foreclick

x-foreclick: &foreclick
  build:
    context: ..
    dockerfile: docker/Dockerfile
  env_file: .env
  environment:
    DATABASE_URL: postgres://foreclick@postgres/foreclick
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    REDIS_URL: redis://redis:6379/0
    FORECLICK_LOG: json
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-with-chromium: &with-chromium
  <<: *foreclick
  # Chromium's own sandbox needs user namespaces, which Docker's default filter forbids.
  security_opt: ["no-new-privileges:true", "seccomp=unconfined"]
  shm_size: 1gb

x-checked: &checked
  interval: 30s
  timeout: 15s
  retries: 3
  start_period: 2m

services:
  web:
    <<: *foreclick
    command: [foreclick, web, --host, 0.0.0.0, --port, "8000"]
    # For an HTTPS proxy on this machine, and nobody else.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *checked
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/healthz"]

  worker:
    # For surveys, and policies' JavaScript locators.
    <<: *with-chromium
    command: [foreclick, worker]
    # Time to finish a job. One that takes longer is run again.
    stop_grace_period: 1m
    healthcheck:
      <<: *checked
      test: [CMD, foreclick, doctor, --process, worker]

  scheduler:
    <<: *foreclick
    command: [foreclick, scheduler]
    healthcheck:
      <<: *checked
      test: [CMD, foreclick, doctor, --process, scheduler]

  browsers:
    <<: *with-chromium
    command: [foreclick, browsers]
    stop_grace_period: 30s
    healthcheck:
      <<: *checked
      test: [CMD, foreclick, doctor, --process, browsers]

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: foreclick
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # By TCP: while it sets itself up, the server answers on its socket and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, foreclick]
      interval: 5s
      retries: 20

  redis:
    image: redis:7
    # It holds nothing that must outlast it.
    command: [redis-server, --save, "", --appendonly, "no"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 20

volumes:
  data:
  database:

networks:
  default:
    ipam:
      config:
        # Fixed, so that FORECLICK_PROXIES can name the gateway, from which this machine connects.
        - subnet: 172.30.77.0/24
          gateway: 172.30.77.1
