def test_a_finished_task_makes_room(mount_pack):
    pack = mount_pack("todo", limit=1)
    pack.call("add", task="Write")
    assert "full" in pack.refused("add", task="Ship")
    assert 'Did you mean "Write"?' in pack.refused("finish", task="Wrote")
    pack.call("finish", task="Write")
    assert pack.call("add", task="Ship") == "Added. Open tasks: 1."


def test_each_client_has_its_own_list(mount_pack):
    pack = mount_pack("todo")
    pack.call("add", task="Write")
    assert pack.read("todo://open") == "Write"
    assert pack.another_caller().read("todo://open") == ""


def test_the_prompt_states_the_limit(mount_pack):
    assert "at most 4 tasks" in mount_pack("todo", limit=4).prompt("plan", goal="Move house")
