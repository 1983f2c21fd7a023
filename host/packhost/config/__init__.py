"""Finds, reads and checks mcp.toml."""

from packhost.calls import HOST_NAMESPACE
from packhost.config.config import Config, PackTable, default_config, parse_config
from packhost.config.locate import FILE_NAME, load_config, read_config_file, user_config_file
from packhost.config.lock import LockedPack, format_lock, lock_beside, read_lock
from packhost.config.model import ConfigFile, HttpConfig, OAuthConfig
from packhost.config.rules import Rules, is_read_only
from packhost.config.trust import trust
from packhost.config.watch import ConfigWatcher, deciding_paths

__all__ = [
    "FILE_NAME",
    "HOST_NAMESPACE",
    "Config",
    "ConfigFile",
    "ConfigWatcher",
    "HttpConfig",
    "LockedPack",
    "OAuthConfig",
    "PackTable",
    "Rules",
    "deciding_paths",
    "default_config",
    "format_lock",
    "is_read_only",
    "load_config",
    "lock_beside",
    "parse_config",
    "read_config_file",
    "read_lock",
    "trust",
    "user_config_file",
]
