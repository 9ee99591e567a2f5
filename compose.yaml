# Copy .env.example to .env, put a key in it, and run: docker compose up
name: biont

services:
  biont:
    build:
      context: .
      args:
        BASE: ${BIONT_BASE:-docker.io/library/python:3.11-slim}
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    labels:
      biont.role: host
    env_file:
      - path: .env
        required: false
    environment:
      BIONT_SANDBOX__BACKEND: docker
      BIONT_CONTAINERS__INSIDE: "true"
      BIONT_CONTAINERS__SOCKET: /var/run/docker.sock
      # Every address of the container. Of the machine's, only loopback leads there.
      BIONT_HOST__BIND: 0.0.0.0
      BIONT_HOST__PUBLIC_NAMES: ${BIONT_HOST__PUBLIC_NAMES:-localhost}
      BIONT_HOST__PORT: ${BIONT_HOST__PORT:-7770}
    ports:
      - 127.0.0.1:${BIONT_HOST__PORT:-7770}:${BIONT_HOST__PORT:-7770}
    volumes:
      # The store and the runs' sockets, which do not work in a folder that is shared with macOS.
      - home:/biont
      - ${BIONT_CREATURES:-./creatures}:/biont/creatures
      - cache:/cache
      # For starting creatures as siblings. None of them gets it.
      - ${BIONT_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock

volumes:
  home:
  cache:
