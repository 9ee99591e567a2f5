"""GitHub's tools, against a loopback stand-in with real git behind it."""

import base64
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from biont.gateway.scripted import call
from tests.dreamer.player import Player, use
from tests.world import eventually

TOKEN, REPO = "ghp_5f0c2a9e77b14c3d9e21", "acme/sums"
BASIC = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body, headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in [*dict(headers).items(), ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        hub, (path, _, query) = self.server, self.path.partition("?")
        body, signed = self.rfile.read(int(self.headers["Content-Length"] or 0)), self.headers["Authorization"]
        if path == "/blob":
            return self.answer(200, f"signed={signed} leaked={TOKEN}".encode())
        if signed not in (f"Bearer {TOKEN}", f"Basic {BASIC}"):
            return self.answer(404, {"message": "Not Found"})
        if ".git/" in path:
            env = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": hub.root, "GIT_HTTP_EXPORT_ALL": "1"}
            env |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command, "REMOTE_USER": "u"}
            env["CONTENT_TYPE"] = self.headers["Content-Type"] or ""
            output = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True).stdout
            head, _, body = output.partition(b"\r\n\r\n")
            return self.answer(200, body, (line.split(": ", 1) for line in head.decode().splitlines()))
        path = path.removeprefix(f"/repos/{REPO}")
        if (self.command, path) == ("POST", "/issues/1/comments"):
            hub.comments.append(json.loads(body) | {"user": {"login": "bot"}})
            return self.answer(201, {})
        if path == "/issues/1/comments":
            page = int(query.partition("&page=")[2] or 0)
            more = {"Link": f'<{hub.url}/repos/{REPO}{path}?per_page=1&page={page + 1}>; rel="next"'}
            return self.answer(200, hub.comments[page : page + 1], more if hub.comments[page + 1 :] else {})
        issue = {"number": 1, "state": "open", "title": "Fix", "body": None, "pull_request": {}}
        fixed = {
            "": (200, {"default_branch": "main"}),
            "/pulls": (201, issue),
            "/pulls/1": (200, {"merged": True}),
            "/issues/1": (200, issue),
            "/pulls/1/reviews": (200, []),
            "/pulls/1/comments": (200, []),
            "/actions/jobs/5/logs": (302, b"", {"Location": "/blob"}),
            "/commits": (429, {}, {"Retry-After": "90"}),
        }
        return self.answer(*fixed.get(path, (404, {"message": "Not Found"})))

    do_POST = do_GET


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root, server.comments = tmp_path / "hub", []
        server.url = f"http://127.0.0.1:{server.server_port}"
        seed = """git init -q -b main seed; cd seed; echo 3 > sum; echo 'grep 4 sum' > test.sh; git add .
        git -c user.name=a -c user.email=a@b.c commit -qm Start
        git clone -q --bare . ../hub/acme/sums.git; git init -q --bare ../hub/acme/mind.git"""
        subprocess.run(["sh", "-ec", seed], cwd=tmp_path, check=True)
        server.git = lambda repo, *words: subprocess.getoutput(f"git -C {server.root}/{repo}.git {' '.join(words)}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_contributor_fixes_a_private_repository_and_never_sees_the_token(cold_world, hub):
    world = cold_world
    world.home.env.write_text(f"GITHUB_TOKEN={TOKEN}\n")
    world.configure(github={"api_url": hub.url, "git_url": hub.url})
    world.start()
    ada = Player(world)
    assert REPO in world.cli("github", "ada", "Acme/Sums", "--standing").stdout
    ada.tell(
        "Fix the failing test.",
        use("github_clone", repo=REPO),
        call("bash", command=f"cd {REPO}; echo 4 > sum; sh test.sh && git commit -qam Fix; env; cat .git/config"),
        use("github_push", repo=REPO, branch="fix"),
        use("github_write", repo=REPO, action="open_pull_request", title="Fix", branch="fix"),
        use("github_watch", repo=REPO, what="thread", number=1),
    )
    assert hub.git(REPO, "show biont/ada/fix:sum") == "4", ada.results()
    assert "is set" in ada.results()[-1]

    def tool(name, **arguments):
        return world.tool(f"github_{name}", **{"repo": REPO} | arguments)["text"]

    hub.comments += [{"user": {"login": "bo"}, "body": text} for text in ("Nice.", "Why 4?")]
    thread = tool("read", what="thread", number=1)
    assert "bo: Why 4?" in thread
    assert tool("write", action="comment", number=1, text="Two and two.") == "Done."
    assert thread in world.bash(f"biont github_read --repo {REPO} --what thread --number 1 --ref ''")
    assert tool("read", what="thread", number=1) == thread
    assert "signed=None leaked=[secret]" in tool("read", what="log", number=5)
    assert "listed only" in tool("read", repo="acme/mind")
    assert world.get("creatures/ada/github/pulls") == {"opened": 1, "merged": 1}

    assert "waits for your owner" in tool("push", branch="heads/main")
    [review] = world.inside(lambda: world.host.services.reviews.waiting("ada", "github"))
    assert "-3\n+4" in review.subject
    world.bash(f"cd {REPO}; echo 5 > sum; git commit -qam Later")
    assert hub.git(REPO, "show main:sum") == "3"
    world.post(f"reviews/{review.id}/approve")
    eventually(lambda: any("approved. Pushed" in each["text"] for each in world.events("message")))
    assert hub.git(REPO, "show main:sum") == "4"

    world.post("creatures/ada/github/mirror", repo="acme/mind")
    assert "Born from" in hub.git("acme/mind", "log --all")
    assert "90 s" in tool("read", what="commits")
    assert "rate limit" in tool("read", what="thread", number=1)
    kept = [path.read_bytes() for path in world.all_files() if path != world.home.env and path.exists()]
    assert not any(secret.encode() in content for content in kept for secret in (TOKEN, BASIC))
