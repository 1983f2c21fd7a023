"""Changing one pack's settings and rules, in the user's file or on top of it."""

from dataclasses import replace
from pathlib import Path

import pytest
import tomlkit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from packhost import Session
from packhost.config.locate import load_config, user_config_file
from packhost.errors import ConfigError, InvalidValues
from packhost.manage.config_file import open_scope
from packhost.manage.overview import written_tables
from packhost.manage.settings import HIDDEN, hide_secrets, plan_settings
from packhost.manage.tool_rules import plan_rule, rule_of

ONE, TWO = "tok-9f8e7d6c5b4a39281706", "tok-0a1b2c3d4e5f60718293"
TOOLS = [{"name": name} for name in ("get", "get_all", "put", "put[1]")]
PATTERNS = st.lists(st.sampled_from(["*", "get*", "get", "put", "p*"]), max_size=2, unique=True)


def open_with(table, project=None):
    user_config_file().parent.mkdir(parents=True, exist_ok=True)
    user_config_file().write_text(tomlkit.dumps({"packs": {"p": {"command": "server"} | table}}))
    config = load_config(replace(Session.of_this_process(), project=project))
    return open_scope(config), written_tables(config)["p"]


def test_hidden_arguments_keep_their_own_secrets():
    edit, current = open_with({"args": ["--token", ONE, "--api-key", TWO, f"--password={ONE}"]})
    shown = hide_secrets(current["args"], edit.session.secrets)
    assert shown == ["--token", HIDDEN, "--api-key", HIDDEN, f"--password={HIDDEN}"]
    plan = plan_settings(edit, "p", current, {"args": ["--verbose", *shown]})
    assert plan.secrets == {"P_TOKEN": ONE, "P_API_KEY": TWO, "P_PASSWORD": ONE}

    for args, problem in [(shown[2:], "which of the hidden values"), ([*shown[:4], f"--pw={HIDDEN}"], "in part")]:
        with pytest.raises(InvalidValues, match=problem):
            plan_settings(edit, "p", current, {"args": args})


def test_a_project_gets_only_what_differs_from_the_users_table():
    edit, current = open_with({"env": {"API_TOKEN": ONE, "MODE": "a"}, "timeout": 5}, Path.cwd())
    plan = plan_settings(edit, "p", current, {"env": {"API_TOKEN": HIDDEN, "MODE": "b"}})
    assert (plan.edit.document.file.parent, plan.edit.tables) == (Path.cwd(), {"p": {"env": {"MODE": "b"}}})
    for changes in ({"env": {"MODE": "a"}}, {"timeout": None}):
        with pytest.raises(InvalidValues, match="cannot take it out"):
            plan_settings(edit, "p", current, changes)


def test_settings_that_fail_their_check_leave_no_secret_behind(home):
    edit, current = open_with({})
    with pytest.raises(InvalidValues, match="era"):
        plan_settings(edit, "p", current, {"env": {"API_TOKEN": ONE}, "era": "stone"}).apply()
    assert list(home.glob("packhost/state/secrets/*")) == []


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.fixed_dictionaries({}, optional=dict.fromkeys(["allow", "ask", "deny"], PATTERNS)),
    st.sampled_from(TOOLS),
    st.sampled_from(["allow", "ask", "deny"]),
)
def test_setting_one_tools_rule_changes_no_other_tool(table, tool, rule):
    edit, _ = open_with(table)
    plan = plan_rule(edit, "p", TOOLS, tool, rule)
    before, after = (each.config().packs["p"].rules for each in (edit, plan.edit))
    assert [rule_of(after, each) for each in TOOLS] == [
        rule if each is tool else rule_of(before, each) for each in TOOLS
    ]


@pytest.mark.parametrize(("table", "problem"), [({"deny": ["put"]}, "Your own config"), ({"read_only": True}, "only")])
def test_a_rule_that_something_else_decides_is_refused(table, problem):
    edit, _ = open_with(table, Path.cwd())
    with pytest.raises(ConfigError, match=problem):
        plan_rule(edit, "p", TOOLS, TOOLS[2], "allow")
