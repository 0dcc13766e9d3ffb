def test_the_first_command_of_the_readme_does_not_find_itself(home):
    (home.path / ".bash_history").write_text("python3 dev backlore search needle\ngrep needle\n")
    assert home.snippets("needle") == ["grep needle"]
