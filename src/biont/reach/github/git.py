"""The host's git. It works only in the host's own folders, runs no hooks and reads no user configuration."""

import asyncio
import base64
import contextlib
import os
import signal
from collections.abc import AsyncIterator
from pathlib import Path

from biont.errors import BiontError
from biont.life.services import Services
from biont.sandbox.scratch import scratch_folder

MAX_BUNDLE, MAX_OUTPUT, SECONDS = 100 << 20, 200_000, 300


class Git:
    def __init__(self, services: Services, token: str, repo: str, folder: Path) -> None:
        self.url = f"{services.config.settings.github.git_url.rstrip('/')}/{repo}.git"
        self.folder = folder
        signed = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        services.config.keep_secret(signed)
        options = {"core.hooksPath": os.devnull, "transfer.fsckObjects": "true", "gc.auto": "0"}
        options |= {"http.followRedirects": "false", "http.extraHeader": f"Authorization: Basic {signed}"}
        self._env = {"PATH": services.config.env.get("PATH", os.defpath), "GIT_TERMINAL_PROMPT": "0"}
        self._env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(folder)}
        self._env["GIT_CONFIG_COUNT"] = str(len(options))
        for n, (key, value) in enumerate(options.items()):
            self._env |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}

    async def run(self, *arguments: str, advice: str = "Check the repository's name and GITHUB_TOKEN.") -> str:
        pipe, null = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        process = await asyncio.create_subprocess_exec(
            "git", *arguments, env=self._env, cwd=self.folder, stdin=null, stdout=pipe, stderr=null, process_group=0
        )
        assert process.stdout
        output = b""
        try:
            async with asyncio.timeout(SECONDS):
                while chunk := await process.stdout.read(1 << 16):
                    if len(output := output + chunk) > MAX_OUTPUT:
                        raise BiontError(f"That is over {MAX_OUTPUT:,} bytes to review. Push it in smaller steps.")
                if await process.wait():
                    raise BiontError(f"git {arguments[0]} failed. {advice}")
        except TimeoutError:
            raise BiontError(f"git {arguments[0]} took more than {SECONDS} s.") from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.communicate()
        return output.decode(errors="backslashreplace").strip()

    async def download(self) -> bytes:
        await self.run("fetch", "-q", self.url, "refs/heads/*:refs/heads/*")
        await self.run("bundle", "create", "-q", "out.bundle", "--branches", "--tags")
        if (self.folder / "out.bundle").stat().st_size > MAX_BUNDLE:
            raise BiontError(f"The repository is over {MAX_BUNDLE >> 20} MB. Read its files with github_read.")
        return await asyncio.to_thread((self.folder / "out.bundle").read_bytes)

    async def take(self, bundle: bytes) -> str:
        """Unpack a creature's bundle, and return its commit."""
        if not bundle.startswith((b"# v2 git bundle\n", b"# v3 git bundle\n")):  # else it could name another repository
            raise BiontError("That is no git bundle.")
        await asyncio.to_thread((self.folder / "in.bundle").write_bytes, bundle)
        await self.run("fetch", "-q", "--no-tags", "./in.bundle", "HEAD:refs/offered", advice="The bundle is damaged.")
        return await self.run("rev-parse", "refs/offered^{commit}")

    async def changes(self, branch: str) -> str:
        """Every commit that the branch would gain, with its diff."""
        known = f"refs/heads/{branch}"
        known = known if await self.run("ls-remote", self.url, known) else "HEAD"
        await self.run("fetch", "-q", "--no-tags", self.url, f"{known}:refs/known")
        return await self.run("log", "-p", "-m", "--text", "--no-ext-diff", "refs/known..refs/offered")


@contextlib.asynccontextmanager
async def scratch(services: Services, token: str, repo: str) -> AsyncIterator[Git]:
    async with scratch_folder(services.home.runs) as folder:
        git = Git(services, token, repo, folder)
        await git.run("init", "-q", "--bare", "--template=")
        yield git
