# docs/deployment.md explains both set-ups. They publish on loopback; put TLS in front before you open them further.

x-dlos: &dlos
  build: .
  restart: unless-stopped
  stop_grace_period: 2m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  DLOS_API_KEY: ${DLOS_API_KEY:?set DLOS_API_KEY to a long random string}
  DLOS_UPSTREAM: ${DLOS_UPSTREAM:-}
  DLOS_UPSTREAM_KEY: ${DLOS_UPSTREAM_KEY:-}

services:
  # One server on SQLite: docker compose up
  dlos:
    <<: *dlos
    environment: *settings
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["audit:/var/lib/dlos"]

  # Replicas on PostgreSQL: docker compose --profile replicas up gateway
  gateway:
    profiles: [replicas]
    image: caddy:2
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    configs:
      - source: caddyfile
        target: /etc/caddy/Caddyfile
    depends_on:
      replica: {condition: service_healthy}

  replica:
    <<: *dlos
    profiles: [replicas]
    deploy:
      replicas: ${REPLICAS:-2}
    environment:
      <<: *settings
      DLOS_DATABASE_URL: postgresql://dlos@postgres/dlos
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    profiles: [replicas]
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: dlos
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # PostgreSQL refuses to start without one
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dlos]
      interval: 5s
      retries: 12

configs:
  caddyfile:
    content: |
      {
        admin off
        # Its error lines quote request headers, and x-api-key is not among those that it hides.
        log {
          exclude http.log.error http.handlers.reverse_proxy
        }
      }
      :8080 {
        reverse_proxy {
          dynamic a replica 8000 {
            refresh 5s
          }
          lb_policy round_robin
          lb_try_duration 10s
          transport http {
            keepalive 60s
          }
        }
      }

volumes:
  audit:
  postgres:
