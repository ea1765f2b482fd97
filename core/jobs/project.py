"""Starting a project folder from the shipped configs, samples and pipeline."""

from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from structkit.core.base.errors import UsageError
from structkit.core.base.files import PathArg, atomic_path, check_outputs

_PIPELINE = "pipeline.mk"


@dataclass(frozen=True, slots=True)
class Project:
    """What `init_project` did. `kept` files were there already, with other contents."""

    written: list[Path] = field(default_factory=list)
    unchanged: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)


def init_project(folder: PathArg) -> Project:
    """Copy `configs/`, `data_samples/` and a Makefile into a folder. No file is ever replaced."""
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder}: this is a file.", "Name a folder, new or existing.")
    project, missing = Project(), {}
    for name, source in _shipped_files().items():
        target = folder / name
        if not target.exists() and not target.is_symlink():
            missing[target] = source
        elif target.is_file() and target.read_bytes() == source.read_bytes():
            project.unchanged.append(target)
        else:
            project.kept.append(target)
    check_outputs(missing, [])
    for target, source in missing.items():
        with atomic_path(target) as scratch:
            scratch.write_bytes(source.read_bytes())
        project.written.append(target)
    return project


def _shipped_files() -> dict[Path, Path]:
    shipped = {}
    for package in ("configs", "data_samples"):
        root = Path(str(files(f"structkit.{package}")))
        for source in sorted(root.rglob("*")):
            name = Path(package, source.relative_to(root))
            if source.is_file() and not any(part.startswith(("__", ".")) for part in name.parts):
                shipped[Path("Makefile") if source.name == _PIPELINE else name] = source
    return shipped
