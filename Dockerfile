# The host. Its creatures run in other containers; see docs/deployment.md.
ARG BASE=docker.io/library/python:3.11-slim
FROM ${BASE}
RUN command -v git || { apt-get update -qq && apt-get install -y -qq --no-install-recommends git curl ripgrep; }

ARG EXTRAS=local
COPY pyproject.toml constraints.txt README.md LICENSE /tmp/biont/
COPY src /tmp/biont/src
COPY firmware /tmp/biont/firmware
RUN python3 -m venv /opt/biont \
    && /opt/biont/bin/pip install -q --no-cache-dir -c /tmp/biont/constraints.txt "/tmp/biont[${EXTRAS}]" \
    && rm -r /tmp/biont
COPY deploy/entrypoint /usr/local/bin/biont

ENV BIONT_HOME=/biont XDG_CACHE_HOME=/cache PYTHONUNBUFFERED=1 LANG=C.UTF-8
WORKDIR /opt/biont
ENTRYPOINT ["biont"]
CMD ["up", "--no-browser"]
