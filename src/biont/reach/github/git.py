"""The host's git. It works only in the host's own folders, runs no hooks and reads no user configuration."""

import asyncio
import base64
import contextlib
import os
import signal
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from biont.errors import BiontError
from biont.reach.github.rest import Repository
from biont.reach.github.server import Refused, endpoint
from biont.sandbox.scratch import scratch_folder

MAX_MB, MAX_OUTPUT, SECONDS = 100, 200_000, 300
MEMORY_MB = 1024
OPTIONS = {
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "fetch.unpackLimit": "1",  # one file, which the bound then holds for
    "gc.auto": "0",
    "maintenance.auto": "false",
    "pack.threads": "1",
    "http.followRedirects": "false",
}
TOO_LARGE = f"A repository may take {MAX_MB} MB."


class TooMuchOutput(BiontError):
    pass


class Git:
    """A bare repository of the host's, with `repository` as its remote."""

    def __init__(self, repository: Repository, folder: Path) -> None:
        self._repository = repository
        self._url = f"{repository.server.git_url}/{repository.name}.git"
        self._folder = folder

    async def fetch(self) -> None:
        advice = f"GITHUB_TOKEN must be able to read the repository's contents. {TOO_LARGE}"
        await self._with_remote("fetch", "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*", advice=advice)

    async def push(self, *refspecs: str, advice: str) -> None:
        await self._with_remote("push", "--atomic", *refspecs, advice=advice)

    async def has_branch(self, name: str) -> bool:
        ref = f"refs/heads/{name}"  # as a pattern, it also matches whatever lies below
        return ref in (await self.run("for-each-ref", "--format=%(refname)", ref)).split("\n")

    async def bundle(self, *revisions: str) -> bytes:
        await self.run("bundle", "create", "-q", "out.bundle", *revisions, advice=TOO_LARGE)
        return await asyncio.to_thread((self._folder / "out.bundle").read_bytes)

    async def take(self, bundle: bytes) -> str:
        """Unpack a bundle of HEAD, make that the HEAD here, and return its commit."""
        if not bundle.startswith(b"# v2 git bundle\n"):  # another kind of file could name a repository of the host's
            raise BiontError("That is no git bundle.")
        await asyncio.to_thread((self._folder / "in.bundle").write_bytes, bundle)
        advice = "The clone is shallow or damaged, or the history on GitHub was rewritten. Run github_clone again."
        await self.run("fetch", "-q", "--no-tags", "./in.bundle", "HEAD", advice=advice)
        await self.run("update-ref", "--no-deref", "HEAD", "FETCH_HEAD^{commit}", advice=advice)
        return await self.run("rev-parse", "HEAD")

    async def run(self, *arguments: str, advice: str = "") -> str:
        # What git unpacks came from a creature or a stranger, so its memory (in KB) and files (in blocks) are bounded.
        bounded = f'ulimit -c 0; ulimit -d {MEMORY_MB << 10}; ulimit -f {MAX_MB << 11}; exec git "$@"'
        with tempfile.TemporaryFile() as errors:
            process = await asyncio.create_subprocess_exec(
                *("sh", "-c", bounded, "git", *arguments),
                env=self._environment(),
                cwd=self._folder,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=errors,
                process_group=0,
            )
            try:
                output = await asyncio.wait_for(_output_of(process), SECONDS)
            except TimeoutError:
                raise BiontError(f"git {arguments[0]} took more than {SECONDS} s. Try again later.") from None
            finally:
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    await process.communicate()
            if process.returncode:
                errors.seek(0)
                words = self._repository.server.services.config.scrub(errors.read(MAX_OUTPUT).decode(errors="replace"))
                raise Refused(f"git {arguments[0]} failed. {advice}".strip(), words)
        return output.decode(errors="backslashreplace").strip()

    async def _with_remote(self, verb: str, *arguments: str, advice: str) -> None:
        await self._repository.outlet.addresses(*endpoint(self._url))  # which journals the destination
        await self.run(verb, "-q", self._url, *arguments, advice=advice)

    def _environment(self) -> dict[str, str]:
        """The token is here and not among the arguments, which every user of the machine can read."""
        server, config = self._repository.server, self._repository.server.services.config
        signed = base64.b64encode(f"x-access-token:{server.token()}".encode()).decode()
        config.keep_secret(signed)
        options = OPTIONS | {"http.extraHeader": f"Authorization: Basic {signed}"}
        if server.authorities:
            options["http.sslCAInfo"] = server.authorities
        environment = {
            "PATH": config.env.get("PATH", os.defpath),
            "GIT_DIR": str(self._folder),
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": str(len(options)),
        }
        for n, (key, value) in enumerate(options.items()):
            environment |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        return environment


async def _output_of(process: asyncio.subprocess.Process) -> bytes:
    assert process.stdout
    output = b""
    while chunk := await process.stdout.read(1 << 16):
        if len(output := output + chunk) > MAX_OUTPUT:
            raise TooMuchOutput(f"git printed more than {MAX_OUTPUT:,} bytes.")
    await process.wait()
    return output


@contextlib.asynccontextmanager
async def copy_of(repository: Repository) -> AsyncIterator[Git]:
    """The repository's branches and tags as they are now, for as long as the block lasts."""
    async with scratch_folder(repository.server.services.home.runs) as folder:
        git = Git(repository, folder)
        await git.run("init", "-q", "--bare", "--template=", advice="git must be installed on the host.")
        await git.fetch()
        yield git
