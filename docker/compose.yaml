# From the project's root: docker compose -f docker/compose.yaml up --build
name: hmax

services:
  hmax:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    image: hmax
    ports:
      # For this machine only. Set HMAX_API_KEY before you publish it further.
      - "127.0.0.1:8000:8000"
    environment:
      HMAX_API_KEY: ${HMAX_API_KEY:-}
    volumes:
      - models:/models
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 4g
    stop_grace_period: 60s
    restart: unless-stopped

volumes:
  models:
