"""Finds, reads and checks mcp.toml."""

from packhost.config.config import HOST_NAMESPACE, Config, PackTable, default_config, parse_config
from packhost.config.locate import FILE_NAME, load_config, read_config_file, user_config_file
from packhost.config.model import ConfigFile
from packhost.config.trust import trust
from packhost.config.watch import ConfigWatcher

__all__ = [
    "FILE_NAME",
    "HOST_NAMESPACE",
    "Config",
    "ConfigFile",
    "ConfigWatcher",
    "PackTable",
    "default_config",
    "load_config",
    "parse_config",
    "read_config_file",
    "trust",
    "user_config_file",
]
