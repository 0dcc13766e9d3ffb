from contextlib import closing

from support import histories as h


def commands(home, query=None):
    return [(hit["snippet"], hit["time"]) for hit in home.api.search(query, source="shell")["hits"]]


def test_zsh_unescapes_bytes_and_joins_lines(home):
    h.write(home.path, h.zsh(), b": 1789377402:0;echo \xd1\x83\xa8\n")
    assert [text for _, text in home.texts("shell:zsh")] == ["make \ngizmo", "ls", "echo ш"]


def test_bash_joins_the_lines_of_a_quoted_text(home):
    path = h.append(home.path / ".bash_history", b"#1789377400\ngit commit -m 'one\n")
    home.api.build()
    h.append(path, b"  two'\nls\n#1789377401\npwd # don't\ndate\n")
    said = ["git commit -m 'one\n  two'", "ls", "pwd # don't", "date"]
    assert [text for _, text in home.texts("shell:bash")] == said


def test_fish_unescapes_its_commands(home):
    h.write(home.path, h.fish())
    assert home.texts("shell:fish") == [("command", "make\ngizmo \\n")]


def test_commands_with_no_time_come_after_everything_that_has_one(home):
    h.write(home.path, h.pi())
    h.append(home.path / ".bash_history", b"make gizmo\n" * 2)
    sessions = [hit["session"] for hit in home.api.search("gizmo")["hits"]]
    assert sessions == [f"pi:{h.uuid(0)}", "shell:bash", "shell:bash"]


def test_a_trimmed_history_loses_and_repeats_nothing(home):
    path = h.write(home.path, h.zsh())
    home.api.build()
    path.write_bytes(b": 1789377401:0;ls\n: 1789377409:0;ls\n")
    assert [text for _, text in home.texts("shell:zsh")] == ["make \ngizmo", "ls", "ls"]


def test_a_last_line_with_no_end_is_found_once_before_and_after_it_is_finished(home):
    path = h.append(home.path / ".bash_history", b"make giz")
    assert home.snippets("make") == ["make giz"]
    h.append(path, b"mo\n")
    assert home.snippets("make") == ["make gizmo"]


def test_searching_from_the_shell_does_not_find_the_search(home):
    h.append(home.path / ".bash_history", b"backlore search zorblatt\n")
    assert home.snippets("zorblatt") == []
    assert len(home.snippets("zorblatt", kind=["context"])) == 1


def test_atuin_replaces_the_shells_copy_and_learns_how_a_command_ended(home):
    h.append(home.path / ".zsh_history", b": 1789377400:0;make gizmo\n")
    with closing(h.connect(home.path / h.atuin()[0])) as atuin:
        h.insert(atuin, h.Row("history", ["a", h.MS * 10**6, -1, -1, h.COMMAND, h.PROJECT, None]))
        h.insert(atuin, h.Row("history", ["b", h.MS * 10**6, 1, 0, "deleted gizmo", h.PROJECT, 1]))
        assert (len(commands(home, "gizmo")), home.snippets(errors=True)) == (1, [])
        atuin.execute("UPDATE history SET exit = 2, duration = 9 WHERE id = 'a'")
        assert home.snippets(errors=True, project=h.PROJECT) == [h.COMMAND]
        assert commands(home, "gizmo") == [(h.COMMAND, "2026-09-14T09:16:40Z")]
