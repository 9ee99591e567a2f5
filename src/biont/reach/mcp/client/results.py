"""A server's answer as text for a creature. Pictures and other files go into its workspace."""

import asyncio
import base64
import hashlib
import json
import mimetypes

from biont.files import put_inside
from biont.life.host_tools import Context
from biont.reach.mcp.wire import Json, field
from biont.recall.episodes import FROM_A_SERVER

MAX_TEXT, MAX_FILES, MAX_BLOCKS = 500_000, 10, 2000
FOLDER = "mcp"


def marked(context: Context, server: str, text: str, *, failed: bool = False) -> str:
    """Even its errors are results: a failure would count as the creature's own experience, not as outside text."""
    text = context.services.config.scrub(text)
    cut = f"\n[Cut after {MAX_TEXT:,} characters.]" * (len(text) > MAX_TEXT)
    return f"{FROM_A_SERVER} {server}{', which reports an error' * failed}]\n{text[:MAX_TEXT]}{cut}"


async def as_text(context: Context, result: Json) -> str:
    blocks = result["content"] if isinstance(result.get("content"), list) else []
    parts, files, has_text = [], 0, False
    for block in blocks[:MAX_BLOCKS]:
        source = field(block, "resource") or block
        if isinstance(text := field(source, "text"), str):
            parts.append(text)
            has_text = True
        elif isinstance(data := field(source, "data") or field(source, "blob"), str):
            files += 1
            kind = str(field(source, "mimeType"))
            parts.append(await _saved(context, data, kind) if files <= MAX_FILES else "(A further file is left out.)")
        else:
            parts.append(json.dumps(block, ensure_ascii=False))
    if not has_text and result.get("structuredContent") is not None:
        parts.append(json.dumps(result["structuredContent"], ensure_ascii=False))
    if len(blocks) > MAX_BLOCKS:
        parts.append(f"[Cut after {MAX_BLOCKS:,} parts.]")
    return "\n".join(parts) or "(It returned nothing.)"


async def _saved(context: Context, data: str, media_type: str) -> str:
    services = context.services
    try:
        content = services.config.scrub_bytes(base64.b64decode(data))
    except ValueError:
        return "(A file is left out, since it is not valid base64.)"
    path = f"{FOLDER}/{hashlib.sha256(content).hexdigest()[:12]}{mimetypes.guess_extension(media_type) or '.bin'}"
    try:
        await asyncio.to_thread(put_inside, services.home.creature(context.run.creature) / "workspace", path, content)
    except OSError:
        return f"(A file could not be saved. {FOLDER} must be a folder in your workspace, not a link or a file.)"
    return f"({len(content):,} bytes are saved as {path})"
