import json
import socket


def test_bad_input_to_user_add_changes_nothing(foreclick):
    add = ("user", "add", "--project", "Risk", "--role", "lead")
    assert "cannot be a user name" in foreclick.run(*add, "two words", succeeds=False)
    assert "no projects yet" in foreclick.run("agreement", "--project", "Risk", succeeds=False)
    made = json.loads(foreclick.run(*add, "lead", "--json"))
    assert (made["project"], made["token"]) == ("risk", None)
    assert made["password_link"].startswith("/password/")


def test_a_port_in_use_is_named(foreclick):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in foreclick.run("serve", "--port", port, succeeds=False)
