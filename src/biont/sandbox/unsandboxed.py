"""No sandbox at all, for an owner who asks for it: the same layout, with the owner's own rights."""

import asyncio

from biont.home import Home
from biont.sandbox import kit
from biont.sandbox.process_tree import run_tree
from biont.sandbox.protocol import Exit, Job, Mount
from biont.sandbox.scratch import scratch_folder

# Without a namespace to end, what the job left behind is ended through its process group.
END_GROUP = '"$@"; code=$?; trap "" TERM; kill -TERM 0; exit $code'


class Unsandboxed:
    name = "none"

    def __init__(self, home: Home) -> None:
        self._home = home

    async def prepare(self) -> None:
        await asyncio.to_thread(kit.build_kit, self._home.kit)

    async def run(self, job: Job) -> Exit:
        async with scratch_folder(self._home.runs) as root:
            (root / "tmp").mkdir()
            for mount in (*job.mounts, Mount("biont/kit", self._home.kit), Mount("biont/lent/pip", kit.PIP)):
                (root / mount.name).parent.mkdir(parents=True, exist_ok=True)
                (root / mount.name).symlink_to(mount.source)
            env = kit.environment(str(root)) | dict(job.env)
            return await run_tree(["sh", "-c", END_GROUP, "sh", *job.argv], job, root, env, root / job.directory)
