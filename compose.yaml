# See docs/deploying.md.
services:
  auricle:
    build: .
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      AURICLE_API_KEY_FILE: /run/secrets/api_key
      AURICLE_SERVE_LOG: json
    secrets:
      - api_key
    volumes:
      - models:/models
    restart: unless-stopped
    # Requests that were accepted may finish.
    stop_grace_period: 10m

secrets:
  api_key:
    file: secrets/api-key

volumes:
  models:
