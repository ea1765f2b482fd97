"""The settings that a resumed run takes from its checkpoint."""

from dataclasses import replace

from structkit.core.base.archive import read_manifest
from structkit.core.base.config import Setting, Settings, shipped_configs
from structkit.core.base.files import PathArg
from structkit.core.base.staging import partial_path

# What the first release did, in terms of the keys that its checkpoints lack.
_FIRST_RELEASE = {
    "predict": [],
    "learn_blanks": True,
    "held_out": 0,
    "graft_copies": 20,
    "vector_words": 0,
    "decay_word_vectors": True,
    "affix_length": 0,
    "rare_word_dropout": 0,
    "regularised_words": None,
}


def resumed_settings(settings: Settings, output: PathArg) -> Settings:
    """Keep what the run chose by its budget, and an earlier release's defaults."""
    if not (path := partial_path(output)).exists():
        return settings
    manifest = read_manifest(path)
    stored = manifest.get("config")
    if manifest["kind"] != "checkpoint" or not isinstance(stored, dict):
        return settings  # loading it will say what is wrong
    if not stored.get("learn_blanks", True):  # which also marks an old run that was resumed before
        return [Setting("graft_copies", stored.get("graft_copies"), str(path)), *settings]
    defaults, chosen = split_settings(settings)
    kept = [replace(usual, value=stored.get(usual.key, usual.value)) for usual in defaults]
    lacking = [Setting(key, stored.get(key, old), "default") for key, old in _FIRST_RELEASE.items()]
    return kept + lacking + chosen


def split_settings(settings: Settings) -> tuple[Settings, Settings]:
    """Return the settings of the shipped configs, and those that the user wrote."""
    shipped = {"default", *map(str, shipped_configs().values())}
    defaults = [setting for setting in settings if setting.path in shipped]
    return defaults, [setting for setting in settings if setting.path not in shipped]
