# Sourced after setup.sh: Biont under Compose, which is how it runs on macOS. Keep to what bash 3.2 has.
DOCKER_PATIENCE=120

find_docker() {
    PATH=$PATH:$HOME/.docker/bin:$HOME/.orbstack/bin:/Applications/Docker.app/Contents/Resources/bin:/opt/homebrew/bin
    command -v docker >/dev/null ||
        fail "On macOS Biont runs in Docker. Install Docker Desktop (brew install --cask docker), then try again."
}

start_docker() {
    docker compose version >/dev/null 2>&1 || fail "Docker lacks Compose. Install it (brew install docker-compose)."
    docker info >/dev/null 2>&1 && return
    open -a Docker 2>/dev/null || fail "Docker is not running. Start it, then try again."
    echo "Waiting for Docker to start" >&2
    until docker info >/dev/null 2>&1; do
        [ "$SECONDS" -lt "$DOCKER_PATIENCE" ] || fail "Docker has not started. Look at its window, then try again."
        sleep 1
    done
}

# Prints the id of the host's container, whether scripts/up or `docker compose up` started it.
running_host() {
    docker ps -q --filter label=biont.role=host --filter "label=com.docker.compose.project=${COMPOSE_PROJECT_NAME:-biont}"
}

open_browser_when_up() {
    local link
    while sleep 2 && kill -0 $$; do
        link=$("$root/scripts/biont" link </dev/null) && exec open "$link"
    done
}

# The arguments are those of `biont up`, and as there the host stays in the foreground.
up_in_docker() {
    local argument previous='' browser=yes
    for argument in "$@"; do
        case $previous=$argument in --port=*) export BIONT_HOST__PORT=$argument ;; esac
        case $argument in
            --port=*) export BIONT_HOST__PORT=${argument#*=} ;;
            --no-browser) browser= ;;
        esac
        previous=$argument
    done
    [ "${BIONT_HOST__PORT:-}" != 0 ] || fail "Docker must know the port beforehand. Choose one other than 0."
    find_docker
    start_docker
    [ -z "$(running_host)" ] || fail "A host is already running. To stop it: biont down"
    link_command "$root/scripts/biont"
    cd "$root"
    mkdir -p creatures
    echo "Building Biont's image. The first time takes a few minutes." >&2
    docker compose build --quiet
    [ -z "$browser" ] || open_browser_when_up >/dev/null 2>&1 &
    local terminal=--no-TTY
    if [ -t 0 ] && [ -t 1 ]; then terminal=--interactive; fi
    exec docker compose run --rm --service-ports "$terminal" biont up --no-browser "$@"
}
