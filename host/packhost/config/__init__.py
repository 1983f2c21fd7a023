"""Finds, reads and checks mcp.toml."""

from packhost.config.config import Config, PackTable, default_config, parse_config
from packhost.config.locate import FILE_NAME, load_config, read_config_file, user_config_file
from packhost.config.model import ConfigFile
from packhost.config.trust import trust

__all__ = [
    "FILE_NAME",
    "Config",
    "ConfigFile",
    "PackTable",
    "default_config",
    "load_config",
    "parse_config",
    "read_config_file",
    "trust",
    "user_config_file",
]
