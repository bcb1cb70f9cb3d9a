"""The arguments that operations share, as the engine's options."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from fluvial._errors import refuse_if_given, warn
from fluvial.exceptions import DeltaError

if TYPE_CHECKING:
    from fluvial.transaction import CommitProperties, PostCommitHookProperties
    from fluvial.writer.properties import WriterProperties

Settings: TypeAlias = dict[str, Any]

# The numbers of the engine's enums.
WRITE_MODES = {"error": 3, "append": 0, "overwrite": 1, "ignore": 4}
SCHEMA_MODES = {None: 0, "merge": 1, "overwrite": 2}
IF_EXISTS = {"error": 0, "ignore": 1, "overwrite": 2}

_GENERATED_KEYS = ("timestamp", "operation", "engineInfo")


def _is_a(value: object, kind: str) -> bool:
    """By name, since the modules of these classes are built on this one."""
    return any(
        each.__name__ == kind and each.__module__.startswith("fluvial.")
        for each in type(value).__mro__
    )


def _require(value: object, kind: str, name: str) -> None:
    if value is not None and not _is_a(value, kind):
        raise TypeError(f"{name} is a {type(value)}. Give a fluvial.{kind}.")


def _commit_info(metadata: Mapping[str, Any]) -> dict[str, str]:
    info = {}
    for key, value in metadata.items():
        if not isinstance(key, str) or key in _GENERATED_KEYS:
            raise ValueError(f"custom_metadata cannot have the key {key!r}. Choose another string.")
        try:
            info[key] = json.dumps(value, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ValueError(f"custom_metadata[{key!r}] is not JSON: {error}.") from None
    return info


def commit_settings(
    commit: CommitProperties | None,
    hooks: PostCommitHookProperties | None,
    positional: tuple[Any, ...] = (),
    *,
    writer: WriterProperties | None = None,
) -> Settings:
    """`positional` may hold the first two, in either order, as `deltalake` once took them."""
    if positional:
        warn("pass commit_properties and what follows it by keyword.", DeprecationWarning)
    for index, value in enumerate(positional):
        if index < 2 and _is_a(value, "CommitProperties") and commit is None:
            commit = value
        elif index < 2 and _is_a(value, "PostCommitHookProperties") and hooks is None:
            hooks = value
        elif index >= 2 or value is not None:
            raise TypeError(f"the positional argument {value!r} is one too many. Give its keyword.")
    _require(commit, "CommitProperties", "commit_properties")
    _require(hooks, "PostCommitHookProperties", "post_commithook_properties")
    _require(writer, "WriterProperties", "writer_properties")

    settings: Settings = {}
    if commit is not None:
        apps = [
            {"app_id": each.app_id, "version": each.version, "updated": each.last_updated}
            for each in commit.app_transactions or []
        ]
        settings["app_version"] = apps[0] if apps else None
        settings["more_app_versions"] = apps[1:]
        settings["commit_info"] = _commit_info(commit.custom_metadata or {})
        settings["max_retries"] = commit.max_commit_retries
    if hooks is not None:
        settings["checkpoint"] = hooks.create_checkpoint
        settings["clean_log"] = hooks.cleanup_expired_logs
    if writer is not None:
        settings["parquet"] = writer._options()
    return settings


def resources(threads: int | None, memory_bytes: int | None, disk_bytes: int | None) -> Settings:
    refuse_if_given("Point TMPDIR at a disk with room.", max_temp_directory_size=disk_bytes)
    return {"resources": {"threads": threads, "memory_budget_bytes": memory_bytes}}


def table_properties(
    given: Mapping[str, str | None] | None, only_delta_keys: bool = False
) -> dict[str, str]:
    properties = {key: value for key, value in (given or {}).items() if value is not None}
    for key in properties if only_delta_keys else ():
        if not str(key).startswith(("delta.", "delta-rs.")):
            raise DeltaError(
                f"{key!r} is no property of Delta's. To store it all the same, set this call's "
                "raise_if_... argument to False."
            )
    return properties
