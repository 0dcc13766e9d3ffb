def test_text_deep_in_an_output_is_found_and_opens_on_its_line(home):
    output = "passed\n" * 8999 + "E   KeyError: 'sku'\n" + "passed\n" * 50
    home.claude().user("run the tests").run("pytest -q", output, error=True)

    [hit] = home.api.search("keyerror: 'sku'")["hits"]
    assert (hit["line"], hit["call"], hit["error"]) == (9000, "pytest -q", True)
    opened = home.cli("read", hit["id"], "--line", hit["line"])
    assert ">  9000  E   KeyError: 'sku'" in opened.out
    assert "run the tests" in opened.out
