"""From a setting to a model that is ready to load."""

import fcntl
import shutil
from collections.abc import Mapping
from pathlib import Path

from biont.speech import model_files


def whisper_folder(whisper: str, env: Mapping[str, str]) -> Path:
    folder = model_files.converted(whisper, env)
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with Path(f"{folder}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another host may be at it
            if not folder.is_dir():
                _prepare(whisper, folder)
    return folder


def voice_files(piper: str, env: Mapping[str, str]) -> tuple[Path, Path]:
    if not model_files.has_voice(piper, env):
        from huggingface_hub import hf_hub_download

        for ending in (".json", ""):
            name = model_files.voice_in_repository(piper) + ending
            hf_hub_download(model_files.VOICES, name, local_dir=model_files.cache(env) / "piper")
    return model_files.voice_files(piper, env)


def _prepare(whisper: str, folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    from biont.speech.convert import check_convertible, convert

    work = Path(f"{folder}.unfinished")
    source = Path(whisper).expanduser() if model_files.is_path(whisper) else work / "download"
    for name in model_files.WHISPER_FILES:
        if not model_files.is_path(whisper):
            hf_hub_download(whisper, name, local_dir=source)
        if name == "config.json":
            check_convertible(source)
    (work / "draft").mkdir(parents=True, exist_ok=True)
    convert(source, work / "draft")
    (work / "draft").rename(folder)
    shutil.rmtree(work)
